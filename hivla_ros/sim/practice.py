"""Disturbed episodes for training: odd starts, shaky motion, knocked items and changed commands."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.settings import GateSettings
from hivla_ros.control.limiter import GRIPPER_SPEED
from hivla_ros.sim.expert import RATE, Phase, Plan, ScriptedExpert
from hivla_ros.sim.goals import Placement
from hivla_ros.sim.layouts import layout, put_inside
from hivla_ros.sim.scene import Scene, load_scene
from hivla_ros.sim.twin import Twin

FIRST_TRAINING_SEED = 10_000_000
"""Training draws its scenes from seeds at or above this; evaluation refuses them."""
_STEPS_PER_MOMENT = 4
_MOMENTS_PER_COMMAND, _MOMENTS_PER_HANDOVER = 50, 100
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
    rng: np.random.Generator,
    placed: float = 0.15,
    clearance: float = 0.09,
    scene: Scene | None = None,
) -> dict[str, Array]:
    """A layout in which items may be in places already, or lie wherever they might have fallen."""
    scene = scene or load_scene()
    poses, things = layout(scene, rng), scene.things

    def room(item: str, other: str) -> float:
        if other in scene.places:
            return max(clearance, things[item].radius + things[other].hollow.outer_radius)
        return max(0.06, things[item].radius + things[other].radius)

    # A place moves before anything is put in it.
    for item in sorted(scene.items, key=lambda name: name not in scene.places):
        chance, places = rng.random(), _trained_places(scene, item)
        if chance < placed and places:
            put_inside(scene, poses, item, str(rng.choice(places)), rng.uniform(0.9, 1.1))
        elif chance < placed + 0.2:
            point = rng.uniform((-0.27, -0.22), (0.27, 0.2))
            others = [name for name in poses if name != item]
            if all(math.dist(point, poses[name][:2]) > room(item, name) for name in others):
                poses[item][:2] = point
    return poses


def _trained_places(scene: Scene, item: str) -> list[str]:
    return [step.container for step in scene.trained_placements if step.item == item]


def _at_random(twin: Twin, rng: np.random.Generator) -> Iterator[Placement]:
    """Each is chosen when its turn comes. Some have been carried out already."""
    for item in rng.permutation(twin.scene.items).tolist():
        container, places = twin.container(item), _trained_places(twin.scene, item)
        if not places or twin.has_fallen(item):
            continue
        if not container or (container in places and rng.random() >= 0.6):
            yield twin.scene.placement(item, container or str(rng.choice(places)))


def practise(
    twin: Twin,
    poses: dict[str, Array],
    rng: np.random.Generator,
    drive: Driver = expert_driver,
    steps: Sequence[Placement] = (),
) -> Iterator[Moment]:
    """One episode, labelled with the expert's clean plan whatever the arms really do.

    With `steps`, each moment belongs to the first of them that is not done, or else to the last.
    Otherwise the commands are drawn at random, and none is one of the scene's unseen pairings.
    """
    expert, arms, scene = ScriptedExpert(twin), len(twin.rig.arms), twin.scene
    fixed = [place for place in scene.places if place not in scene.items]
    twin.arrange(poses, twin.rig.start_pose)
    scale = np.tile(_SHAKE, arms) * rng.choice([0.0, 0.4, 0.8, 1.3])
    reach = np.tile(_TOP_SPEED, arms) / RATE
    shake, goal = np.zeros_like(scale), twin.joints
    for placement in steps or _at_random(twin, rng):
        item = placement.item
        full = _MOMENTS_PER_HANDOVER if expert.plan(placement).hands_over else _MOMENTS_PER_COMMAND
        patience = rng.integers(4, 24) if rng.random() < 0.08 and not steps else full
        knock_in = rng.integers(1, 8) if rng.random() < 0.2 else -1
        linger = rng.integers(3, 12)
        for _ in range(patience):
            moment = Moment(placement, expert.plan(placement))
            is_over = all(phase == Phase.RETREAT for phase in moment.plan.phases)
            if is_over and placement in steps[:-1]:
                break
            yield moment
            for row in drive(moment)[:_STEPS_PER_MOMENT]:
                shake = 0.9 * shake + 0.3 * scale * rng.standard_normal(scale.size)
                goal = goal + np.clip(row + shake - goal, -reach, reach)
                twin.command(goal)
                twin.step(twin.time + 1 / RATE)
            height = twin.position(item)[2] - twin.rig.table_height
            if twin.holder(item) and height > scene.things[item].lift + 0.015:
                knock_in -= 1
                if knock_in == 0:
                    twin.knock(item)
            if any(math.dist(twin.position(name)[:2], poses[name][:2]) > 0.02 for name in fixed):
                return  # Dragging a place about is nothing to learn from.
            linger -= is_over
            if linger == 0:
                break
        else:
            if steps:
                return
