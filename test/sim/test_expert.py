import itertools

import mujoco
import numpy as np
import pytest

from hivla_ros.policy.interface import Observation
from hivla_ros.sim.expert import RATE, ScriptedExpert
from hivla_ros.sim.layouts import layout, put_inside
from hivla_ros.sim.practice import odd_layout, practise
from hivla_ros.sim.scene import load_scene, shipped_scenes
from hivla_ros.sim.twin import Twin


def carry_out(twin, item, place, until=None):
    """With a new expert for each chunk, so that none can remember anything."""
    step, deadline, holders = twin.scene.placement(item, place), twin.time + 14, []
    while not (until() if until else twin.placed().get(item) == place):
        assert twin.time < deadline
        for row in ScriptedExpert(twin).plan(step).chunk[:4]:
            twin.command(row)
            twin.step(twin.time + 1 / RATE)
            holders.append((tuple(twin.holders(item)), twin.position(item)[2]))
    return holders


@pytest.mark.parametrize('yaw', [0.0, 0.8, 1.57, -2.2])
def test_the_wrist_turns_to_take_a_pen_and_to_fit_it_in_the_container(rig, yaw):
    twin = Twin(rig, scene=load_scene('dining'))
    poses = layout(twin.scene, np.random.default_rng(0))
    poses['pen'][3] = yaw
    twin.arrange(poses, rig.start_pose)
    carry_out(twin, 'pen', 'container')
    assert abs(np.sin(twin.yaw('pen') - twin.yaw('container'))) < 0.2


@pytest.mark.parametrize('item', ['apple', 'banana'])
@pytest.mark.parametrize('arms', [('left', 'right'), ('right', 'left')])
def test_a_thing_passes_from_hand_to_hand_in_the_air(rig, item, arms):
    twin = Twin(rig, scene=load_scene('fruit'))
    assert (twin.model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)).all()
    poses = layout(twin.scene, np.random.default_rng(1))
    for pose in poses.values():
        pose[0] *= 1 if arms[0] == 'left' else -1
    twin.arrange(poses, rig.start_pose)
    holders = carry_out(twin, item, 'plate')
    turns = [held for held, _ in itertools.groupby(held for held, _ in holders if held)]
    assert (turns[0], turns[-1]) == (arms[:1], arms[1:])
    assert min(height for held, height in holders if len(held) == 2) > 0.15


def test_a_thing_dropped_on_its_way_to_the_other_hand_is_fetched_again(rig):
    twin = Twin(rig, 2, load_scene('fruit'))
    carry_out(twin, 'apple', 'plate', until=lambda: twin.position('apple')[2] > 0.06)
    twin.knock('apple')
    assert not twin.holder('apple')
    carry_out(twin, 'apple', 'plate')


def test_a_cube_in_a_nested_cup_is_in_the_inner_one(rig):
    twin = Twin(rig, 0, load_scene('nesting'))
    carry_out(twin, 'red cup', 'green cup')
    carry_out(twin, 'red cube', 'red cup')
    assert twin.placed() == {'red cup': 'green cup', 'red cube': 'red cup'}
    assert twin.position('red cup')[2] < 0.01


def test_a_mug_is_placed_only_while_it_stands_on_the_plate(rig):
    twin = Twin(rig, scene=load_scene('dining'))
    poses = layout(twin.scene, np.random.default_rng(0))
    put_inside(twin.scene, poses, 'mug', 'plate')
    twin.arrange(poses, rig.start_pose)
    standing = twin.data.joint('mug').qpos.copy()
    for lift, turn, placed in [
        (0, standing[3:], 1),
        (0.08, standing[3:], 0),
        (0.03, (1, 1, 0, 0), 0),
    ]:
        twin.data.joint('mug').qpos = (*standing[:2], standing[2] + lift, *turn)
        twin.mirror(twin.data.qpos)
        assert len(twin.placed()) == placed


def test_on_an_unknown_command_the_arms_stay_and_keep_their_grip(rig):
    twin = Twin(rig, 0, load_scene('dining'))
    carry_out(twin, 'banana', 'bowl', until=lambda: twin.position('banana')[2] > 0.08)
    for _ in range(10):
        twin.command(ScriptedExpert(twin).infer(Observation({}, twin.joints, 'dance'))[-1])
        twin.step(twin.time + 0.1)
    assert twin.holder('banana') and 0.06 < twin.position('banana')[2] < 0.13


@pytest.mark.parametrize('name', shipped_scenes())
def test_practice_starts_free_of_overlaps_and_never_meets_an_unseen_pairing(rig, name):
    scene, rng = load_scene(name), np.random.default_rng(0)
    twin, met = Twin(rig, scene=scene), set()
    for _ in range(60):
        moment = next(practise(twin, odd_layout(rng, 0.3, scene=scene), rng), None)
        assert twin.data.contact.dist.min(initial=0) > -0.004
        met |= set(twin.placed().items())
        if moment:
            assert np.isfinite(moment.plan.chunk).all()
            met.add((moment.placement.item, moment.placement.container))
    assert met == {(step.item, step.container) for step in scene.trained_placements}
