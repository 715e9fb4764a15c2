"""The tasks of any scene: those that its file lists, and those that follow from its things."""

import random
import re
from collections.abc import Sequence

from hivla_ros.contract.errors import BadInputError
from hivla_ros.sim.goals import Placement, Task
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.wordings import Speaker, Split, entries

MARKS = {'in': '@', 'on': '^'}


class SceneWriter:
    """Draws a scene's tasks at random, in the words of one split."""

    def __init__(
        self, scene: Scene, rng: random.Random, split: Split, speaker: Speaker | None = None
    ) -> None:
        self._scene, self._rng, self._split = scene, rng, split
        self._speaker = speaker or Speaker(rng, split)

    def listed(self, name: str) -> Task:
        entry = self._scene.tasks[name]
        steps = tuple(self._scene.placement(*step) for step in entry.steps)
        if entry.say is None:
            return Task(self.wording(*steps), steps, name)
        if not (sentences := getattr(entry.say, self._split, ())):
            raise BadInputError(
                f'The task {name!r} has no {self._split} wording. '
                f'Choose other --wordings, or add to tasks.{name}.say.'
            )
        text = self._speaker.expand(sentence := self._rng.choice(sentences))
        return Task(text if text == sentence else self._speaker.typed(text), steps, name)

    def pairing(self, unseen: bool = False) -> Task:
        """One item to one place."""
        scene = self._scene
        held_out = [scene.placement(*pair) for pair in scene.unseen_pairings]
        step = self._rng.choice(held_out if unseen else scene.trained_placements)
        return Task(self.wording(step), (step,), f'{step.item} {step.word} {step.container}')

    def impossible(self) -> Task:
        """Half need something that the scene lacks, and half are no request to put things away."""
        rng = self._rng
        if rng.random() < 0.5:
            return self.meaningless()
        step = rng.choice(self._scene.trained_placements)
        if rng.random() < 0.5:
            step = Placement(self._stranger('other_objects'), step.container, step.word)
        else:
            step = Placement(step.item, self._stranger('other_places'))
        return Task(self.wording(step), (step,), 'lacking')

    def meaningless(self) -> Task:
        general = [text for text in entries('refusals', self._split) if '{' not in text]
        text = self._speaker.expand(self._rng.choice(general))
        return Task(self._speaker.typed(text), (), 'meaningless')

    def wording(self, *steps: Placement) -> str:
        """A sentence that names each step outright."""
        first = steps[0]
        if len({step.container for step in steps}) == 1 and self._rng.random() < 0.7:
            text = self._clause([step.item for step in steps], first)
        else:
            joint = '(, then|, and| and then|;|. After that,) '
            text = joint.join(self._clause([step.item], step) for step in steps)
        return self._speaker.typed(self._speaker.expand(text))

    def _clause(self, items: Sequence[str], step: Placement) -> str:
        what = ' and '.join(map(self._name, items))
        return f'[{what} {MARKS[step.word]} {self._name(step.container)}]'

    def _name(self, name: str) -> str:
        thing = self._scene.things.get(name)
        return f'the {self._rng.choice([name, name, *(thing.called if thing else ())])}'

    def _stranger(self, key: str) -> str:
        """A thing whose noun is in none of the scene's names."""
        names = ' '.join(' '.join((n, *t.called)) for n, t in self._scene.things.items())
        taken = set(re.findall(r'\w+', names.lower()))
        absent = [name for name in entries(key, self._split) if name.split()[-1] not in taken]
        return self._rng.choice(absent or ['anvil'])
