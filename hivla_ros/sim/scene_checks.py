"""Finds what in a scene cannot be grasped, reached, laid out or put where it belongs."""

import itertools
from collections.abc import Iterator

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.rig.description import Rig
from hivla_ros.sim.goals import Placement
from hivla_ros.sim.grips import Reach
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.things import FINGER_GAP, Thing
from hivla_ros.sim.twin import Twin

_WIDEST, _THINNEST, _HEAVIEST, _TALLEST = FINGER_GAP - 0.012, 0.012, 0.15, 0.12
_PASSES_ACROSS, _PASSES_BESIDE = 0.025, 0.04
_LAYOUTS, _SETTLING = 8, 0.4
_OVERLAP, _DRIFT = 0.001, 0.01


def check_scene(scene: Scene, rig: Rig, source: str) -> None:
    try:
        problem = next(_problems(scene, rig), None)
    except BadInputError as error:
        problem = str(error)
    if problem:
        raise BadInputError(f'{source}: {problem}')


def _problems(scene: Scene, rig: Rig) -> Iterator[str]:
    """Each check relies on those before it."""
    for name, thing in scene.things.items():
        if thing.height > _TALLEST:
            yield f'The {name} is {_mm(thing.height)} tall, and the limit is {_mm(_TALLEST)}.'
    for name in scene.items:
        if reason := _why_ungraspable(scene.things[name]):
            yield f'The {name} cannot be grasped: {reason}.'
    reach = Reach(rig, scene)
    for step in scene.placements.values():
        yield from step_problems(scene, reach, step)
    yield from _unsettled(Twin(rig, scene=scene))


def step_problems(scene: Scene, reach: Reach, step: Placement) -> Iterator[str]:
    yield from _misfits(scene, step)
    yield from _out_of_reach(scene, reach, step)


def _why_ungraspable(thing: Thing) -> str:
    if thing.width == 0:
        return 'the fingers close at its origin, and find nothing solid there. Move its parts'
    if thing.width > _WIDEST:
        return (
            f'it is {_mm(thing.width)} wide along its y, and the fingers take {_mm(_WIDEST)}. '
            'Make it narrower, or turn its parts so that its length lies along x'
        )
    if thing.grip == 'any' and 2 * thing.radius > FINGER_GAP - 0.004:
        return (
            f'it is {_mm(2 * thing.radius)} long, which the fingers span only from the side. '
            'Give it `grip: across`'
        )
    if min(thing.width, thing.height) < _THINNEST - 1e-9:
        return f'it is under {_mm(_THINNEST)} wide or tall. Make it thicker'
    if thing.mass > _HEAVIEST:
        return f'it weighs {thing.mass:.3g} kg, and the fingers hold {_HEAVIEST}. Make it lighter'
    if thing.height > 0.08 and not thing.upright:
        return 'it is too tall to be held at its middle. Give it `upright: true`'
    return ''


def _misfits(scene: Scene, step: Placement) -> Iterator[str]:
    thing, place = scene.things[step.item], scene.things[step.container]
    outline = thing.points[:, :2] + place.takes[step.item]
    if not place.hollow.covers(*abs(outline).max(0)) and not all(
        place.hollow.covers(x, y) for x, y in np.unique(outline.round(3), axis=0)
    ):
        yield (
            f'The {step.item} does not fit {step.word} the {step.container}. Make that wider, or '
            f'bring things.{step.container}.takes.{step.item} nearer to [0, 0].'
        )


def _out_of_reach(scene: Scene, reach: Reach, step: Placement) -> Iterator[str]:
    item, place, thing = step.item, step.container, scene.things[step.item]
    teams = []
    for name, offset in ((item, (0, 0)), (place, scene.things[place].takes[item])):
        teams.append(set[tuple[str, ...]]())
        for point in _sampled_region(scene, name):
            if not (arms := reach.who_reaches(item, point + offset)):
                yield (
                    f'No arm reaches the {name} at x = {point[0]:.3g}, y = {point[1]:.3g}. '
                    'Move its region in `layout` towards the middle of the table.'
                )
            teams[-1].add(tuple(arms))
    for givers, takers in itertools.product(*teams):
        if set(givers) & set(takers):
            continue
        reason = ''
        if thing.upright:
            reason = 'it must stay upright'
        elif reach.meeting(givers[0], takers[0]) is None:
            reason = 'the arms cannot meet'
        elif thing.grip == 'across' and np.ptp(thing.points[:, 0]) < 2 * _PASSES_BESIDE:
            reason = f'it is under {_mm(2 * _PASSES_BESIDE)} long, which two hands need'
        elif thing.grip == 'any' and min(thing.width, thing.height) < _PASSES_ACROSS - 1e-9:
            reason = f'it is under {_mm(_PASSES_ACROSS)} across, which two hands need'
        if reason:
            yield (
                f'No one arm reaches both the {item} and the {place}, and the {item} cannot be '
                f'handed over, since {reason}. Move their regions in `layout` nearer together.'
            )


def _sampled_region(scene: Scene, name: str) -> Array:
    [region] = [region for region in scene.layout if name in region.things]
    xs = np.linspace(*region.x, 5)
    xs = np.concatenate([xs, -xs]) if region.mirrored else xs
    return np.array(list(itertools.product(xs, np.linspace(*region.y, 3))))


def _unsettled(twin: Twin) -> Iterator[str]:
    things, model = twin.scene.things, twin.model
    for seed in range(_LAYOUTS):
        twin.reset(seed)
        contacts = twin.data.contact
        for pair in model.geom_bodyid[contacts.geom[contacts.dist < -_OVERLAP]]:
            one, other = (model.body(body).name for body in pair)
            if one in things or other in things:
                yield (
                    f'The {one} and the {other} overlap with seed {seed}. '
                    'Move their regions in `layout`, or raise `apart`, or leave it out.'
                )
        before = {name: twin.position(name) for name in things}
        twin.step(_SETTLING)
        for name in things:
            moved = np.linalg.norm(twin.position(name) - before[name])
            if moved > _DRIFT or twin.axes(name)[2, 2] < 0.9:
                yield (
                    f'The {name} topples or rolls away when it is laid on the table. '
                    'Balance its parts, and keep its region on the table.'
                )


def _mm(metres: float) -> str:
    return f'{1000 * metres:.0f} mm'
