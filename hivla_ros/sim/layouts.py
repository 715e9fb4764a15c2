"""Lays a scene's things on the table. A pose is (x, y, z, yaw), with z from the table's top."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.sim.scene import Region, Scene
from hivla_ros.sim.things import FINGER_ROOM

_TRIES, _FRESH_STARTS = 1000, 20
_GAP = 0.01


def layout(scene: Scene, rng: np.random.Generator, starts: int = _FRESH_STARTS) -> dict[str, Array]:
    places, poses = _scatter(scene, rng, starts), {}
    for region in scene.layout:
        for name in region.things:
            sign = rng.choice([-1, 1]) if region.either_way else 1
            lift = scene.things[name].lift
            poses[name] = np.array([*places[name], lift, sign * rng.uniform(*region.yaw)])
    return poses


def _scatter(scene: Scene, rng: np.random.Generator, starts: int) -> dict[str, Array]:
    for _ in range(starts):
        places: dict[str, Array] = {}
        clashes = (_fill(scene, region, places, rng) for region in scene.layout)
        if not (clash := next(filter(None, clashes), ())):
            return places
    raise BadInputError(
        f'The {clash[0]} and the {clash[1]} overlap, or leave no room for fingers, in each of '
        f'{_TRIES * starts} layouts. Widen their regions, or move them apart.'
    )


def _fill(
    scene: Scene, region: Region, places: dict[str, Array], rng: np.random.Generator
) -> tuple[str, ...]:
    """Adds a region's things to `places`, or else gives two that were in each other's way."""
    count, names = len(region.things), [*places, *region.things]
    sides = np.ones(count)
    if region.mirrored:
        both = [-1, 1] if count > 1 else []
        sides = rng.permutation(both + [rng.choice([-1, 1]) for _ in range(count - len(both))])
    radii = np.array([
        max(scene.things[name].radius, FINGER_ROOM * (name in scene.items)) for name in names
    ])  # fmt: skip
    least = radii[-count:, None] + radii + (0 if region.apart else _GAP)
    if region.apart:
        least[:, -count:] = region.apart
    least = np.tril(least, len(places) - 1)
    points = np.array([*places.values(), *np.zeros((count, 2))])
    own, redrawn = points[-count:], np.ones(count, bool)
    low, high = zip(region.x, region.y, strict=True)
    for attempt in range(_TRIES):
        own[redrawn] = rng.uniform(low, high, (redrawn.sum(), 2))
        own[redrawn, 0] *= sides[redrawn]
        clashes = np.linalg.norm(own[:, None] - points, axis=-1) < least
        if not clashes.any():
            places |= dict(zip(region.things, own, strict=True))
            return ()
        # Those that lie well stay for a while, since a crowd seldom fits at one throw.
        redrawn = clashes.any(1) | bool(region.apart or attempt % 20 == 19)
    one, other = np.argwhere(clashes)[0]
    return region.things[one], names[other]


def put_inside(
    scene: Scene, poses: dict[str, Array], item: str, place: str, spread: float = 1.0
) -> None:
    """Moves an item to where the expert would leave it, unless another lies there."""
    thing, hollow = scene.things[item], scene.things[place].hollow
    spot = np.multiply(scene.things[place].takes[item], spread)
    point = poses[place][:2] + spot
    for other in set(scene.items) - {item, place}:
        touching = sum(abs(t.points[:, :2]).max(0) for t in (thing, scene.things[other]))
        if (abs(point - poses[other][:2]) < touching).all():
            return
    # What is too long for a bowl's floor starts at its rim, and falls.
    too_long = hollow.flare and not hollow.covers(spot[0], spot[1], hollow.flare + thing.radius)
    height = poses[place][2] + (hollow.rim if too_long else hollow.floor) + thing.lift + 0.001
    poses[item][:3] = *point, height
    if thing.grip == 'across':
        poses[item][3] = 0.0 if hollow.is_round else poses[place][3]
