"""What the planner is taught about a set of scenes, in wider words than their suites use.

It reads text alone, so a sentence must mean the same in every scene of the set.
"""

import random
import re
import string
from collections.abc import Sequence

from hivla_ros.sim.goals import Placement, Task
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.scene_tasks import MARKS, SceneWriter
from hivla_ros.sim.wordings import Split, WideSpeaker, entries, grammar, shared

_PLAIN = '[{a} {at_x}]'
_LIKE_A_REQUEST = re.compile(r'on top of|plate| cup\b|cups')
"""Refusals with these words hold for cubes, but not for every thing."""


def held_out_pairs(scenes: Sequence[Scene]) -> set[tuple[str, str]]:
    return {pair for scene in scenes for pair in scene.unseen_pairings}


class LessonWriter:
    """One method for each kind of lesson. It gives None if this draw has nothing to teach."""

    def __init__(self, scenes: Sequence[Scene], rng: random.Random, split: Split) -> None:
        self._scenes, self._rng, self._split = scenes, rng, split
        self._speaker, self._words = WideSpeaker(rng, split), grammar()['lessons']
        self._held_out = held_out_pairs(scenes)
        # The cups scene has a writer of its own.
        others = [scene for scene in scenes if not scene.is_like('cups')]
        self._taught, self.has_cups = others or scenes, len(others) < len(scenes)
        names = [(name, *t.called) for scene in scenes for name, t in scene.things.items()]
        self._nouns = {word for each in names for name in each for word in name.lower().split()}

    def listed(self) -> Task | None:
        scene = self._rng.choice(self._scenes)
        names = [n for n, t in scene.tasks.items() if not t.say or getattr(t.say, self._split)]
        writer = SceneWriter(scene, self._rng, self._split, self._speaker)
        return writer.listed(self._rng.choice(names)) if names else None

    def single(self) -> Task | None:
        return self._task('single', _PLAIN, [self._step()[1]])

    def with_aside(self) -> Task | None:
        scene, step = self._step()
        others = [s.item for s in scene.trained_placements if s.container == step.container]
        if (other := self._rng.choice(others)) == step.item:
            return None
        frame = self._rng.choice(self._words['asides'])
        return self._task('aside', frame, [step], b=self._name(other))

    def several(self) -> Task | None:
        """The steps keep the order that the sentence asks for."""
        rng, frames = self._rng, self._words['frames']
        [plan] = rng.choices(list(frames), [len(each) ** 2 for each in frames.values()])
        scene, places = rng.choice(self._taught), dict[str, str]()
        steps: list[Placement] = []
        for slot in (part[-1] for part in plan.split()):
            used = {step.item for step in steps}
            options = [
                step
                for step in scene.trained_placements
                if step.item not in used and places.get(slot, step.container) == step.container
            ]
            if not options:
                return None
            steps.append(rng.choice(options))
            places[slot] = steps[-1].container
        return self._task('several', rng.choice(frames[plan]), steps, plan, indirect=0.12)

    def described(self) -> Task | None:
        """Each description of the scenes has the same chance."""
        rng = self._rng
        options = [
            (scene, name, text)
            for scene in self._scenes
            for name, thing in scene.things.items()
            for text in shared(thing.described, self._split)
        ]
        if not options:
            return None
        scene, name, text = rng.choice(options)
        steps = [
            step
            for step in scene.trained_placements
            if name in (step.item, step.container) and self._descriptions(name, step)
        ]
        if not steps:
            return None
        step = rng.choice(steps)
        lead, phrase = self._speaker.description(text)
        if name == step.container:
            return self._task('described', lead + _PLAIN, [step], indirect=0.3, x=phrase)
        is_riddle = not lead and rng.random() < 0.15
        frame = rng.choice(self._words['riddles']) if is_riddle else lead + _PLAIN
        return self._task('described', frame, [step], indirect=0.08, a=phrase)

    def group(self) -> Task | None:
        """Everything that shares a phrase of `among`, in the scene's order."""
        options = [
            (scene, text)
            for scene in self._scenes
            for text in shared(
                list(dict.fromkeys(text for t in scene.things.values() for text in t.among)),
                self._split,
            )
        ]
        if not options:
            return None
        scene, text = self._rng.choice(options)
        items = [name for name, thing in scene.things.items() if text in thing.among]
        places = [
            scene.placement(items[0], place)
            for place in scene.places
            if place not in items and not any((item, place) in self._held_out for item in items)
        ]
        # A place that the scene lacks keeps a group from being tied to the one that it has.
        is_strange = not places or self._rng.random() < 0.15
        to = self._to_strange_place(items[0]) if is_strange else self._rng.choice(places)
        lead, phrase = self._speaker.description(text)
        steps = [Placement(item, to.container, to.word) for item in items]
        return self._task('group', lead + _PLAIN, steps, 'a>x', a=phrase)

    def strange(self) -> Task | None:
        """Steps that no scene has. Copying them teaches it to copy a new pairing too."""
        rng, (scene, step) = self._rng, self._step()
        way, names = rng.random(), {}
        if way < 0.4:
            step = self._to_strange_place(step.item)
        elif way < 0.58:
            objects = shared(self._words['objects'], self._split)
            item = self._stranger(objects + entries('other_objects', self._split))
            step = Placement(item, step.container, step.word)
        elif way < 0.75:
            item = self._stranger(shared(list(self._words['strangers']), self._split))
            names['a'] = self._speaker.description(self._words['strangers'].get(item, item))[1]
            step = Placement(item, step.container, step.word)
        elif way < 0.8:
            colour, thing = self._speaker.pick('other_colours'), scene.things[step.item]
            if colour in ' '.join((step.item, *thing.called, *thing.described)):
                return None
            step = Placement(f'{colour} {step.item.split()[-1]}', step.container, step.word)
        else:
            step = scene.placement(rng.choice(scene.places), step.container)
            if step.item == step.container:
                return None
        if not names and rng.random() < 0.2:
            first = rng.choice(scene.trained_placements)
            if first.item != step.item:
                frame = rng.choice(self._words['frames']['a>x b>y'])
                return self._task('lacking', frame, [first, step], 'a>x b>y')
        return self._task('lacking', _PLAIN, [step], indirect=0.15, **names)

    def meaningless(self) -> Task | None:
        """The cups scene's refusals, about another scene's things."""
        pattern, step = self._speaker.pick('refusals'), self._step()[1]
        slots = {slot for _, slot, _, _ in string.Formatter().parse(pattern) if slot}
        if not slots or slots - {'cube_a', 'cup_x'} or _LIKE_A_REQUEST.search(pattern):
            return None
        if step.word == 'on' and self._rng.random() < 0.7:
            pattern = re.sub(r'(in|\(in\|into\)) \{cup_x', 'on {cup_x', pattern)
        names = {'cube_a': self._name(step.item), 'cup_x': self._name(step.container)}
        return Task(self._speaker.say(pattern, names), (), 'meaningless')

    def _step(self) -> tuple[Scene, Placement]:
        """Each item of a scene has the same chance, however many places take it."""
        scene = self._rng.choice(self._taught)
        steps = scene.trained_placements
        item = self._rng.choice(list(dict.fromkeys(step.item for step in steps)))
        return scene, self._rng.choice([step for step in steps if step.item == item])

    def _to_strange_place(self, item: str) -> Placement:
        if self._rng.random() < 0.5:
            surfaces = shared(self._words['surfaces'], self._split)
            return Placement(item, self._stranger(surfaces), 'on')
        return Placement(item, self._stranger(entries('other_places', self._split)))

    def _stranger(self, names: Sequence[str]) -> str:
        absent = [name for name in names if name.split()[-1] not in self._nouns]
        return self._rng.choice(absent or ['anvil'])

    def _name(self, name: str) -> str:
        things = [scene.things[name] for scene in self._scenes if name in scene.things]
        called = [other for thing in things for other in thing.called]
        noun = self._rng.choice(called) if called and self._rng.random() < 0.35 else name
        return noun if self._rng.random() < 0.06 else f'the {noun}'

    def _descriptions(self, name: str, step: Placement) -> list[str]:
        """None if the step is also one of a scene that does not describe the thing.

        "The largest cup" must not name a cup where all are of one size.
        """
        having = [scene for scene in self._scenes if name in scene.things]
        if any(step.command in s.placements and not s.things[name].described for s in having):
            return []
        return [text for s in having for text in shared(s.things[name].described, self._split)]

    def _task(
        self,
        kind: str,
        frame: str,
        steps: Sequence[Placement],
        plan: str = 'a>x',
        indirect: float = 0.0,
        **slots: str,
    ) -> Task | None:
        """`slots` are the phrases that are chosen already."""
        rng = self._rng

        def phrase(name: str, step: Placement) -> str:
            options = [text for text in self._descriptions(name, step) if ': ' not in text]
            if options and rng.random() < indirect:
                return self._speaker.description(rng.choice(options))[1]
            return self._name(name)

        for part, step in zip(plan.split(), steps, strict=False):
            item, place = part.split('>')
            slots.setdefault(item, phrase(step.item, step))
            where = slots.setdefault(place, phrase(step.container, step))
            slots[f'at_{place}'] = f'{MARKS[step.word]} {where}'
            slots[f'in_{place}'] = f'{step.word} {where}'
        return Task(self._speaker.say(frame, slots), tuple(steps), kind)
