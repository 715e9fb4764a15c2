import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.rig.files import load_rig
from hivla_ros.rig.projection import Projection
from hivla_ros.sim.cameras import Prop, TwinCameras
from hivla_ros.sim.expert import RATE, ScriptedExpert
from hivla_ros.sim.grips import Reach
from hivla_ros.sim.layouts import layout
from hivla_ros.sim.scene import load_scene
from hivla_ros.sim.tasks import Placement
from hivla_ros.sim.twin import Twin

CUPS = load_scene('cups')


@pytest.fixture
def twin(rig):
    return Twin(rig, seed=1)


def drive_until(twin, placement, condition):
    expert, deadline = ScriptedExpert(twin), twin.time + 10
    while not condition():
        assert twin.time < deadline
        for row in expert.plan(placement).chunk[:2]:
            twin.command(row)
            twin.step(twin.time + 1 / RATE)


def test_the_tool_frame_is_where_the_published_figures_put_it(twin, rig):
    for joints, expected in [
        (np.zeros(14), (0.536494, 0, 0.42705)),
        (rig.start_pose, (0.25848, 0, 0.30595)),
    ]:
        twin.arrange({}, joints)
        tool = twin.position('left_ee_gripper_link') - rig.arms['left'].position
        np.testing.assert_allclose(tool, expected, atol=1e-5)


def test_joints_lag_their_goal(twin, rig):
    twin.command(rig.start_pose + 0.04 * (np.arange(14) == 0))
    twin.step(0.05)
    assert 0.4 < twin.joints[0] / 0.04 < 0.8
    twin.step(0.5)
    assert twin.joints[0] == pytest.approx(0.04, abs=1e-3)


@given(st.integers(0, 10**6))
def test_every_layout_needs_both_arms(seed):
    poses = layout(CUPS, np.random.default_rng(seed))
    reach = Reach(load_rig(), CUPS)
    fetchers = {tuple(reach.who_reaches(cube, poses[cube])) for cube in CUPS.items}
    assert fetchers == {('left',), ('right',)}
    assert all(len(reach.who_reaches('red cube', poses[cup])) == 2 for cup in CUPS.places)


def test_a_grasp_is_friction_alone_and_the_expert_recovers_from_losing_it(twin):
    step = Placement('red cube', 'blue cup')
    assert (twin.model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)).all()
    drive_until(twin, step, lambda: twin.position('red cube')[2] > 0.06)
    assert twin.holder('red cube') and not twin.placed()
    twin.knock('red cube')
    twin.step(twin.time + 0.4)
    assert not twin.holder('red cube') and twin.position('red cube')[2] < 0.02
    drive_until(twin, step, twin.placed)
    assert twin.placed() == {'red cube': 'blue cup'}


def test_a_cube_over_or_beside_a_cup_is_not_placed(twin, rig):
    poses = layout(CUPS, np.random.default_rng(0))
    for offset, placed in [((0, 0, 0.021), 1), ((0, 0, 0.09), 0), ((0.075, 0, 0.015), 0)]:
        poses['red cube'][:3] = poses['red cup'][:3] + offset
        twin.arrange(poses, rig.start_pose)
        assert len(twin.placed()) == placed


def test_a_cube_appears_in_its_colour_where_it_is_projected(twin):
    cameras = TwinCameras(twin)
    assert {cameras.render(name).shape for name in twin.rig.cameras} == {(480, 640, 3)}
    for channel, cube in enumerate(CUPS.items):
        [[column, row]] = (
            Projection(twin.rig)
            .pixels('cam_high', twin.joints, twin.position(cube)[None])
            .astype(int)
        )
        assert cameras.render('cam_high')[row, column].argmax() == channel


def test_a_prop_is_drawn_until_it_is_taken_away(twin):
    cameras, point = TwinCameras(twin), (0.12, 0.25, 0.02)
    bare = cameras.render('cam_high')
    [[column, row]] = Projection(twin.rig).pixels('cam_high', twin.joints, np.array([point]))
    cameras.props = [Prop('box', (0.02, 0.02, 0.02), point, (0, 1, 0, 1))]
    red, green, _ = cameras.render('cam_high')[int(row), int(column)]
    assert red < 50 < green
    cameras.props = []
    np.testing.assert_array_equal(cameras.render('cam_high'), bare)


def test_dropping_one_renderer_leaves_another_working(twin):
    first, second = TwinCameras(twin), TwinCameras(twin)
    before = second.render('cam_high')
    del first
    np.testing.assert_array_equal(second.render('cam_high'), before)
