"""Scenes for practice: one scene's layout, with things drawn from all.

Where a place only ever takes one item, a policy learns the pair and not the two names.
"""

import itertools
import random
from collections import Counter
from collections.abc import Sequence

import numpy as np

from hivla_ros.contract.errors import BadInputError
from hivla_ros.rig.description import Rig
from hivla_ros.sim.goals import Placement
from hivla_ros.sim.grips import Reach
from hivla_ros.sim.layouts import layout
from hivla_ros.sim.lessons import held_out_pairs
from hivla_ros.sim.scene import Region, Scene
from hivla_ros.sim.scene_checks import step_problems
from hivla_ros.sim.things import Thing

_STAYS = 0.25
"""The chance that a thing keeps its own part."""
_ALIKE = 0.3
"""Items nearer than this in colour do not share a table."""
_TRIES, _LAYOUTS, _STARTS = 20, 6, 4


class Recaster:
    """No scene that it makes has a pair that any scene lists under `unseen_pairings`."""

    def __init__(self, rig: Rig, scenes: Sequence[Scene]) -> None:
        self._rig, self._scenes = rig, scenes
        self._unseen = held_out_pairs(scenes)
        self._spots = {
            (step.item, step.container): scene.things[step.container].takes[step.item]
            for scene in scenes
            for step in scene.trained_placements
        }
        self._partners = Counter(item for item, _ in self._spots)

    def recast(self, scene: Scene, rng: random.Random) -> Scene:
        """The scene itself, if no other cast fits on its table."""
        for _ in range(_TRIES):
            cast = self._cast(scene, rng)
            if cast and (other := self._staged(scene, cast)):
                return other
        return scene

    def _cast(self, scene: Scene, rng: random.Random) -> dict[str, tuple[str, Scene]]:
        """For each thing, its stand-in and the scene which that comes from."""
        cast: dict[str, tuple[str, Scene]] = {}
        colours: list[tuple[float, ...]] = []
        for part in rng.sample(list(scene.things), len(scene.things)):
            is_item, taken = part in scene.items, {name for name, _ in cast.values()}
            free = {
                name: home
                for home in [*rng.sample(self._scenes, len(self._scenes)), scene]
                for name, thing in home.things.items()
                if name not in taken
                and (name in home.items) == is_item
                and not (is_item and _resembles(thing, colours))
            }
            if not free:
                return {}
            # An item with few partners of its own needs the most practice.
            weights = [1 / max(1, self._partners[name] * is_item) for name in free]
            stays = part in free and rng.random() < _STAYS
            name = part if stays else rng.choices(list(free), weights)[0]
            cast[part] = name, free[name]
            colours += [free[name].things[name].colour] * is_item
        return cast

    def _staged(self, scene: Scene, cast: dict[str, tuple[str, Scene]]) -> Scene | None:
        homes = dict(cast.values())
        items = [name for name, home in homes.items() if name in home.items]
        regions = tuple(_region(scene, region, cast) for region in scene.layout)
        places = [name for name, home in homes.items() if name in home.places and name not in items]
        unseen = tuple(sorted(self._unseen.intersection(itertools.product(items, places))))

        def with_pairs(pairs: list[tuple[str, str]]) -> Scene:
            things = {}
            for name, home in homes.items():
                takes = {i: self._spots.get((i, p), (0.0, 0.0)) for i, p in pairs if p == name}
                things[name] = home.things[name].model_copy(update={'takes': takes, 'called': ()})
            return Scene.model_construct(
                version=1, things=things, layout=regions, unseen_pairings=unseen
            )

        pairs = itertools.product(items, places)
        trial = with_pairs([pair for pair in pairs if pair not in self._unseen])
        reach = Reach(self._rig, trial)
        steps = [s for s in trial.placements.values() if not any(step_problems(trial, reach, s))]
        staged = with_pairs([(step.item, step.container) for step in steps])
        return staged if steps and _can_be_laid(staged) else None


def errand(scene: Scene, rng: random.Random) -> tuple[Placement, ...]:
    """One step, or two that share nothing: in a recast scene, two items may aim at one spot."""
    first = rng.choice(scene.trained_placements)
    others = [
        step
        for step in scene.trained_placements
        if step.item != first.item and step.container != first.container
    ]
    return first, *rng.sample(others, min(len(others), rng.randrange(2)))


def _resembles(thing: Thing, colours: list[tuple[float, ...]]) -> bool:
    return any(np.linalg.norm(np.subtract(thing.colour, other)) < _ALIKE for other in colours)


def _region(scene: Scene, region: Region, cast: dict[str, tuple[str, Scene]]) -> Region:
    """Items lie every way that one of them does at home, and places only as all of them may."""
    members = [cast[part] for part in region.things]
    own = [next(r for r in home.layout if name in r.things) for name, home in members]
    pick = max if set(region.things) <= set(scene.items) else min
    turning = pick(own, key=lambda other: other.yaw[1] - other.yaw[0])
    widest = max(home.things[name].radius for name, home in members)
    has_room = widest <= max(scene.things[part].radius for part in region.things)
    return region.model_copy(
        update={
            'things': tuple(name for name, _ in members),
            'apart': region.apart if has_room else None,
            **turning.model_dump(include={'yaw', 'either_way'}),
        }
    )


def _can_be_laid(scene: Scene) -> bool:
    """With ease, since practice must never fail to lay it."""
    rng = np.random.default_rng(0)
    try:
        for _ in range(_LAYOUTS):
            layout(scene, rng, starts=_STARTS)
    except BadInputError:
        return False
    return True
