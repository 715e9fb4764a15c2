"""The maps that judge some scenes' commands, and the truth about them, read from physics.

No map belongs to a pair of item and place. A command is done if its item is found where something
rests, and that is within its place, so a pair that was never shown is judged like any other.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hivla_ros.agent.adapter import MAX_MAPS, Term
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.learning.picture_bank import CANNOT, NO, UNKNOWN, YES, Truth, Use
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.description import Rig
from hivla_ros.sim.goals import Placement
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.twin import Twin

_ARM = 'arm'
_PLACE_PROBES = 16
_MARGIN = 0.04
"""How far outside the crop a thing's centre may be, as a share of it."""
_FALLEN, _APART, _REACHING = -0.05, 0.08, 0.08
"""In metres: below the table, from a movable place, and from a hand's start pose."""
_ASKED_IF_FOREIGN, _ASKED_IF_REACHING = 0.2, 0.02
"""Shares of the commands about missing things. Those of other scenes are many, and easy."""


class TwinVerdicts:
    def __init__(self, rig: Rig, scenes: Sequence[Scene]) -> None:
        self._chain = Chain(rig)
        self.steps = {c: step for scene in scenes for c, step in scene.placements.items()}
        self._items = list(dict.fromkeys(name for scene in scenes for name in scene.items))
        self._places = list(dict.fromkeys(name for scene in scenes for name in scene.places))
        # The red cup that holds cubes is one map, and the red cup that can be lifted another.
        self.maps = [
            *(('item', n) for n in self._items),
            *(('place', n) for n in self._places),
            _ARM,
        ]
        self._unseen = {pair for scene in scenes for pair in scene.unseen_pairings} - {
            (step.item, step.container) for scene in scenes for step in scene.trained_placements
        }
        # A cube in a cup in a bowl shares its cell with the cup, so each needs traits of its own.
        self._movable = set(self._items) & set(self._places)
        steps = self.steps.values()
        self.traits = list(dict.fromkeys([
            *(self._state(step.item, None) for step in steps),
            *(self._state(step.item, step.container) for step in steps),
            *(f'within {place}' for place in self._places),
        ]))  # fmt: skip
        self._most_items = max(len(scene.items) for scene in scenes)
        if max(len(self.steps), len(self.maps), len(self.traits)) > MAX_MAPS:
            raise BadInputError(
                f'The scenes have {len(self.steps)} commands and {len(self.maps) - 1} things, and '
                f'a detector takes under {MAX_MAPS} of each. Name fewer scenes.'
            )

    def reading(self, step: Placement) -> list[Term]:
        """That it is done; that the item is loose; that the place is there; that an arm is out."""
        item, trait = self.maps.index(('item', step.item)), self.traits.index
        rests = self._state(step.item, step.container)
        return [
            (item, trait(rests), trait(f'within {step.container}')),
            (item, trait(self._state(step.item, None))),
            (self.maps.index(('place', step.container)),),
            (self.maps.index(_ARM),),
        ]

    def truth(
        self, twin: Twin, use: Use, project: Callable[[Array], Array], rng: np.random.Generator
    ) -> Truth:
        """`project` takes points of the table's frame to shares of the crop."""
        scene, placed = twin.scene, twin.placed()
        centres = {name: twin.data.body(name).xipos for name in scene.things}
        there = {n: c for n, c in centres.items() if c[2] > twin.rig.table_height + _FALLEN}
        # A place that can be moved is still a place where nothing is to go in it.
        walled = [n for n, t in scene.things.items() if any(part.is_wall for part in t.parts)]
        roles = scene.items, [n for n in walled if n in scene.places or n in self._movable]
        items, places = ({n: there[n] for n in names if n in there} for names in roles)
        # No picture shows whether a thing that has been let go is still rolling.
        rolling = {n for n in items if n not in placed and _is_rolling(twin, n)}
        postures = np.array([twin.rig.start_pose, twin.joints])
        homes, hands = self._chain.frames(postures)[..., -1, :3, 3]
        moved = np.linalg.norm(hands - homes, axis=1)
        is_reaching, nowhere = moved.max() > _REACHING, np.full(3, np.nan)
        points = project(np.array([
            *(items.get(name, nowhere) for name in self._items),
            *(places.get(name, nowhere) for name in self._places),
            hands[moved.argmax()] if is_reaching else nowhere,
        ]))  # fmt: skip
        points[:-1][(abs(points[:-1] - 0.5) > 0.5 + _MARGIN).any(1)] = np.nan

        def answer(step: Placement) -> int:
            if (step.item, step.container) in self._unseen or step.item in rolling:
                return UNKNOWN
            if step.item not in items or step.container not in places:
                # Under an arm, hidden looks like missing. Asked as often, it would mean "cannot".
                if_clear = 1.0 if step.command in scene.placements else _ASKED_IF_FOREIGN
                asked = _ASKED_IF_REACHING if is_reaching else if_clear
                return CANNOT if rng.random() < asked else UNKNOWN
            if step.item not in placed:
                return NO
            return YES if placed[step.item] == step.container else CANNOT

        states = {name: placed.get(name) for name in items if name not in rolling}
        probes, traits = self._probed(twin, states, list(places), rng)
        return Truth(
            (use,), np.array([answer(step) for step in self.steps.values()]),
            np.where(np.isnan(points[:, 0]), NO, YES), points,
            probes=np.nan_to_num(project(probes)), traits=traits,
        )  # fmt: skip

    def with_places_unknown(self, truth: Truth) -> Truth:
        """For a picture in which they have other colours than their own."""
        found, traits = truth.found.copy(), truth.traits.copy()
        found[len(self._items) : -1] = UNKNOWN
        traits[:, -len(self._places) :] = UNKNOWN
        return replace(truth, found=found, traits=traits)

    def _state(self, item: str, place: str | None) -> str:
        kind = 'a place' if item in self._movable else 'an item'
        if place is None:
            return f'{kind} is loose'
        return f'{kind} rests in a {"movable" if place in self._movable else "fixed"} place'

    def _probed(
        self, twin: Twin, states: dict[str, str | None], places: list[str], rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Each item's state, at its centre; and which places some points in places are within."""
        probes = np.zeros((self._most_items + _PLACE_PROBES, 3))
        traits = np.full((len(probes), len(self.traits)), UNKNOWN, np.int8)
        within = [self.traits.index(f'within {name}') for name in self._places]
        for row, (item, place) in enumerate(states.items()):
            probes[row] = twin.data.body(item).xipos
            # Few places can be moved, so their traits also learn from items that are clear of them.
            is_clear = place not in self._movable and not any(
                math.dist(probes[row, :2], twin.position(name)[:2]) < _APART
                for name in self._movable.intersection(states)
            )
            for like, other in itertools.product(
                [item, *self._movable] if is_clear else [item], [None, *self._places]
            ):
                if (state := self._state(like, other)) in self.traits:
                    is_so = state == self._state(like, place)
                    traits[row, self.traits.index(state)] = YES if is_so else NO
            if place:
                traits[row, within] = self._within(twin, probes[row], places)
        for row, name in zip(range(self._most_items, len(probes)), itertools.cycle(places)):
            hollow, angle = twin.scene.things[name].hollow, rng.uniform(0, 2 * np.pi)
            way = np.multiply(hollow.half, (np.cos(angle), np.sin(angle)))
            spot = 0.85 * np.sqrt(rng.random()) * way
            probes[row] = twin.position(name) + twin.axes(name) @ (*spot, hollow.floor + 0.015)
            traits[row, within] = self._within(twin, probes[row], places)
        return probes, traits

    def _within(self, twin: Twin, point: Array, places: list[str]) -> list[int]:
        def covers(name: str) -> bool:
            x, y, _ = (point - twin.position(name)) @ twin.axes(name)
            return twin.scene.things[name].hollow.covers(x, y)

        return [YES if name in places and covers(name) else NO for name in self._places]


def _is_rolling(twin: Twin, item: str) -> bool:
    return bool(twin.container(item)) and twin.stands(item) and not twin.holder(item)
