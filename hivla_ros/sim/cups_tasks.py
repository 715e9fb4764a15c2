"""The suites of the cups scene, drawn from the colours, rules and patterns of `wordings.yaml`."""

import random
from collections.abc import Container
from typing import Any

from hivla_ros.sim.goals import Placement, Task
from hivla_ros.sim.wordings import COLOURS, Speaker, Split, grammar, indirect_names, rules, shared

PLACEMENTS = {
    placement.command: placement
    for placement in (Placement(f'{a} cube', f'{x} cup') for a in COLOURS for x in COLOURS)
}


class TaskWriter:
    """Draws tasks at random; one method for each suite."""

    def __init__(self, rng: random.Random, split: Split, speaker: Speaker | None = None) -> None:
        self._rng, self._split = rng, split
        self._speaker = speaker or Speaker(rng, split)

    def short(self) -> Task:
        return self.direct('one')

    def long(self) -> Task:
        kinds = [
            'two',
            'two',
            'two_in_one_cup',
            'three',
            'three',
            'three_in_one_cup',
            'two_and_one',
        ]
        return self.direct(self._rng.choice(kinds))

    def reasoning(self) -> Task:
        return self.named() if self._rng.random() < 0.5 else self.rule()

    def impossible(self) -> Task:
        return self.lacking() if self._rng.random() < 0.5 else self.meaningless()

    def wording(self, placement: Placement) -> str:
        """Another way to give one command."""
        named = {'a': placement.item.split()[0], 'x': placement.container.split()[0]}
        return self.direct('one', self._colours() | named).text

    def direct(self, kind: str, colours: dict[str, str] | None = None) -> Task:
        """Every colour is named outright."""
        entry = grammar()['direct'][kind]
        colours = colours or self._colours()
        return self._task(kind, entry['plan'], self._pattern(entry), colours, self._names(colours))

    def named(self) -> Task:
        """One cube to one cup, at least one of them named indirectly."""
        entry, colours = grammar()['direct']['one'], self._colours()
        indirect = self._rng.choice([['cube_a'], ['cup_x'], ['cube_a', 'cup_x']])
        return self._task(
            'name', entry['plan'], entry['say'][0], colours, self._names(colours, indirect)
        )

    def rule(self, indirect: float = 0.0) -> Task:
        options = rules(self._split)
        [rule] = self._rng.choices(options, [rule.get('weight', 1) for rule in options])
        return self._partly_named('rule', rule['plan'], self._rng.choice(rule['say']), indirect)

    def reworded_rule(self) -> Task:
        """A rule, in a sentence that only the planner is taught."""
        more = grammar()['lessons']['rules']
        [name] = self._rng.choices(list(more), [len(each) for each in more.values()])
        sentence = self._rng.choice(shared(more[name], self._split))
        return self._partly_named('rule', grammar()['rules'][name]['plan'], sentence, 0.1)

    def long_named(self) -> Task:
        """Two placements, with some things named indirectly."""
        entry = grammar()['direct'][self._rng.choice(['two', 'two_in_one_cup'])]
        return self._partly_named('name', entry['plan'], self._rng.choice(entry['say']), 0.4)

    def lacking(self) -> Task:
        """A well-formed task about something that the scene does not have."""
        words, rng = grammar(), self._rng
        colours = self._colours()
        names = self._names(colours)
        several = rng.random() < 0.2
        entry = words['direct']['two' if several else 'one']
        slot = rng.choice(['cube_b', 'cup_y'] if several else ['cube_a', 'cup_x'])
        kind, variable = slot.split('_')
        way, stranger = rng.random(), None
        if way < 0.45:
            stranger = self._speaker.pick('other_objects' if kind == 'cube' else 'other_places')
            names[slot] = f'the {stranger}'
        elif way < 0.7:
            colours[variable] = self._speaker.pick('other_colours')
            names[slot] = self._speaker.name(kind, colours[variable])
        else:
            colours[variable] = rng.choice([
                colour
                for colour in words['things']
                if colour not in COLOURS and indirect_names('things', colour, self._split)
            ])  # fmt: skip
            names[slot] = self._speaker.name(kind, colours[variable], indirect=True)
        task = self._task('lacking', entry['plan'], entry['say'][0], colours, names)
        if stranger is None:
            return task
        last = task.steps[-1]
        last = (
            Placement(stranger, last.container)
            if kind == 'cube'
            else Placement(last.item, stranger)
        )
        return Task(task.text, (*task.steps[:-1], last), task.kind)

    def meaningless(self, avoided: Container[tuple[str, str]] = ()) -> Task:
        """Anything that is not a request to put cubes in cups, and has no avoided pair of cups."""
        colours = self._colours()
        pattern = self._speaker.pick('refusals')
        if '{cup_a}' in pattern and (f'{colours["a"]} cup', f'{colours["b"]} cup') in avoided:
            return self.meaningless(avoided)
        return self._task('meaningless', '', pattern, colours, self._names(colours))

    def _pattern(self, entry: dict[str, Any]) -> str:
        # Outside training, a sentence must hold a phrasing of its split to count as new.
        usable = [say for say in entry['say'] if self._split == 'trained' or '@' in say]
        return self._rng.choice(usable)

    def _partly_named(self, kind: str, plan: str, pattern: str, share: float) -> Task:
        colours = self._colours()
        indirect = [slot for slot in self._names(colours) if self._rng.random() < share]
        return self._task(kind, plan, pattern, colours, self._names(colours, indirect))

    def _colours(self) -> dict[str, str]:
        rng = self._rng
        colours = dict(
            zip('abcxyz', rng.sample(COLOURS, 3) + rng.choices(COLOURS, k=3), strict=True)
        )
        colours['not_x'] = rng.choice([colour for colour in COLOURS if colour != colours['x']])
        return colours

    def _names(self, colours: dict[str, str], indirect: list[str] | None = None) -> dict[str, str]:
        slots = [f'cube_{name}' for name in 'abc'] + [f'cup_{name}' for name in 'abcxyz']
        return {
            slot: self._speaker.name(slot[:-2], colours[slot[-1]], slot in (indirect or []))
            for slot in slots
        }

    def _task(
        self, kind: str, plan: str, pattern: str, colours: dict[str, str], names: dict[str, str]
    ) -> Task:
        steps = []
        for part in plan.split():
            cubes, cup = part.split('>')
            chosen = COLOURS if cubes == '*' else [colours[variable] for variable in cubes]
            if len(chosen) > 1:
                chosen = sorted(chosen, key=COLOURS.index)
            steps += [
                Placement(f'{colour} cube', f'{colour if cup == "=" else colours[cup]} cup')
                for colour in chosen
            ]
        return Task(self._speaker.say(pattern, colours | names), tuple(steps), kind)
