"""Disturbed episodes for training: odd starts, shaky motion, knocked cubes and changed commands."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.settings import GateSettings
from hivla_ros.control.limiter import GRIPPER_SPEED
from hivla_ros.sim import cups
from hivla_ros.sim.expert import RATE, Phase, Plan, ScriptedExpert
from hivla_ros.sim.tasks import Placement
from hivla_ros.sim.twin import Twin

FIRST_TRAINING_SEED = 10_000_000
"""Training draws its scenes from seeds at or above this; evaluation refuses them."""
_STEPS_PER_MOMENT = 4
_MOMENTS_PER_COMMAND = 50
_TOP_SPEED = np.array([GateSettings().max_speed] * 6 + [GRIPPER_SPEED])
_SHAKE = np.array([0.035, 0.03, 0.035, 0.02, 0.04, 0.03, 0.12])


@dataclass(frozen=True)
class Moment:
    """The twin stands still at this moment until the next one is asked for."""

    placement: Placement
    plan: Plan


Driver = Callable[[Moment], Array]


def expert_driver(moment: Moment) -> Array:
    return moment.plan.chunk


def odd_layout(
    rng: np.random.Generator, in_cups: float = 0.15, clearance: float = 0.09
) -> dict[str, Array]:
    """A layout in which cubes may be in cups already, or lie wherever they might have fallen."""
    poses = cups.layout(rng)
    for cube in cups.CUBES:
        chance = rng.random()
        if chance < in_cups:
            cup = poses[rng.choice(cups.CUPS)]
            poses[cube][:3] = cup[:3] + cups.slot(cube) * rng.uniform(0.9, 1.1) + (0, 0, 0.022)
        elif chance < in_cups + 0.2:
            place = rng.uniform((-0.27, -0.22), (0.27, 0.2))
            others = [name for name in poses if name != cube]
            if all(
                math.dist(place, poses[name][:2]) > (clearance if name in cups.CUPS else 0.06)
                for name in others
            ):
                poses[cube][:2] = place
    return poses


def practise(
    twin: Twin, poses: dict[str, Array], rng: np.random.Generator, drive: Driver = expert_driver
) -> Iterator[Moment]:
    """One episode, labelled with the expert's clean plan whatever the arms really do."""
    expert, arms = ScriptedExpert(twin), len(twin.rig.arms)
    twin.arrange(poses, twin.rig.start_pose)
    scale = np.tile(_SHAKE, arms) * rng.choice([0.0, 0.4, 0.8, 1.3])
    reach = np.tile(_TOP_SPEED, arms) / RATE
    shake, goal = np.zeros_like(scale), twin.joints
    for cube in rng.permutation(cups.CUBES).tolist():
        container = twin.container(cube)
        if twin.position(cube)[2] < 0 or (container and rng.random() < 0.6):
            continue
        placement = Placement(cube, container or str(rng.choice(cups.CUPS)))
        patience = rng.integers(4, 24) if rng.random() < 0.08 else _MOMENTS_PER_COMMAND
        knock_in = rng.integers(1, 8) if rng.random() < 0.2 else -1
        linger = rng.integers(3, 12)
        for _ in range(patience):
            moment = Moment(placement, expert.plan(placement))
            yield moment
            for row in drive(moment)[:_STEPS_PER_MOMENT]:
                shake = 0.9 * shake + 0.3 * scale * rng.standard_normal(scale.size)
                goal = goal + np.clip(row + shake - goal, -reach, reach)
                twin.command(goal)
                twin.step(twin.time + 1 / RATE)
            if twin.holder(cube) and twin.position(cube)[2] > 0.03:
                knock_in -= 1
                if knock_in == 0:
                    twin.knock(cube)
            if any(math.dist(twin.position(cup), poses[cup][:3]) > 0.02 for cup in cups.CUPS):
                return  # Dragging a cup about is nothing to learn from.
            linger -= all(phase == Phase.RETREAT for phase in moment.plan.phases)
            if linger == 0:
                break
