"""The states of the twin that a detector is shown: moments of practice, and still lifes."""

import math
from collections.abc import Iterator

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.sim.expert import Phase
from hivla_ros.sim.practice import Moment, odd_layout, practise
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.twin import Twin

_STILL_LIFES, _SETTLING, _FLOOR = 12, 0.5, -0.7
_NEAR, _CLEAR = 0.11, 0.075


def sights(twin: Twin, rng: np.random.Generator) -> Iterator[None]:
    """Puts the twin in one state after another. In none is an unseen pairing even approached."""
    for _ in _states(twin, rng):
        if not any(twin.is_over(*pair) for pair in twin.scene.unseen_pairings):
            yield


def _states(twin: Twin, rng: np.random.Generator) -> Iterator[None]:
    while True:
        poses, postures = odd_layout(rng, 0.2, scene=twin.scene), []
        for moment in practise(twin, poses, rng):
            item, is_close = moment.placement.item, _is_close_call(twin, moment)
            if moment.plan.paths[:, 0, 2].min() > twin.rig.table_height + _CLEAR:
                postures += [twin.joints] * (3 if is_close else 1)
            if rng.random() < (0.4 if is_close else 0.05):
                yield
            if is_close and twin.holder(item) and rng.random() < 0.025:
                twin.knock(item)  # A near miss, or a lucky drop.
        for _ in range(_STILL_LIFES):
            joints = twin.rig.start_pose + rng.normal(
                0, rng.choice([0.003, 0.04]), len(twin.joints)
            )
            if postures and rng.random() < 0.45:
                joints = postures[rng.integers(len(postures))]
            twin.arrange(_strewn(twin.scene, poses, rng), joints)
            twin.step(_SETTLING)
            yield


def _is_close_call(twin: Twin, moment: Moment) -> bool:
    """The hard calls are those with a gripper at the place, coming or going."""
    place = twin.position(moment.placement.container)
    nearest = np.linalg.norm(moment.plan.paths[:, 0, :2] - place[:2], axis=1).min()
    return bool(nearest < _NEAR) and Phase.APPROACH not in moment.plan.phases


def _strewn(scene: Scene, laid: dict[str, Array], rng: np.random.Generator) -> dict[str, Array]:
    """Items let go in places, at their rims and anywhere else; and a few things missing."""
    poses, things, crowding = (
        {n: pose.copy() for n, pose in laid.items()},
        scene.things,
        rng.random(),
    )
    shift = rng.normal(0, 0.008, 2)
    for pose in poses.values():
        pose[:2] += shift
    # A place moves before anything is put in it.
    order = sorted(rng.permutation(scene.items).tolist(), key=lambda n: n not in scene.places)
    for index, item in enumerate(order):
        thing, pose = things[item], poses[item]
        places = [step.container for step in scene.trained_placements if step.item == item]
        pose[2:] = thing.lift, rng.uniform(-math.pi, math.pi)
        if places and rng.random() < crowding:
            place = str(rng.choice(places))
            hollow, spot = things[place].hollow, np.array(things[place].takes[item])
            if rng.random() < 0.15:
                angle = rng.uniform(-math.pi, math.pi)
                reach = np.add(hollow.half, rng.uniform(-0.01, thing.width + 0.01))
                spot = reach * (math.cos(angle), math.sin(angle))
            elif thing.grip == 'across' and rng.random() < 0.75:
                pose[3] = rng.choice([0, math.pi]) + rng.normal(0, 0.15)
                pose[3] += 0 if hollow.is_round else poses[place][3]
            pose[:2] = poses[place][:2] + spot + rng.normal(0, 0.15 * min(hollow.half), 2)
        elif rng.random() < 0.7:
            pose[:2] = rng.uniform((-0.28, -0.22), (0.28, 0.2))
        # It falls on whatever is there already.
        below = [
            poses[name][2] - things[name].lift + things[name].height
            for name in poses
            if name not in order[index:]
            and math.dist(pose[:2], poses[name][:2]) < thing.radius + things[name].radius
        ]
        pose[2] += max(below, default=0.0)
    for pose in poses.values():
        if rng.random() < 0.03:
            pose[:3] = (*rng.uniform(-0.3, 0.3, 2), _FLOOR)
    return poses
