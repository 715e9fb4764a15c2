"""TF and the URDF, against MuJoCo's own kinematics of the twin."""

from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest

from hivla_ros.dashboard.frames import WORLD, Frames, rig_urdf
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.model import build_model


def in_world(transforms):
    by_child = {transform.child: transform for transform in transforms}
    assert len(by_child) == len(transforms), 'a frame has two parents'

    def place(frame):
        matrix, turn = np.eye(4), np.empty(9)
        if frame == WORLD:
            return matrix
        parent, _, translation, (x, y, z, w) = by_child[frame]
        mujoco.mju_quat2Mat(turn, np.array([w, x, y, z], float))
        matrix[:3, :3], matrix[:3, 3] = turn.reshape(3, 3), translation
        return place(parent) @ matrix

    return {frame: place(frame) for frame in by_child}


@pytest.mark.parametrize('opening', [0.0, 1.0])
def test_links_fingers_and_cameras_are_where_the_twin_has_them(rig, opening):
    rolled = {'cam_high': rig.cameras['cam_high'].model_copy(update={'roll': 0.2})}
    rig = rig.model_copy(update={'cameras': rig.cameras | rolled})
    model, frames = build_model(rig), Frames(rig)
    data = mujoco.MjData(model)
    pose = np.random.default_rng(0).uniform(*np.array(list(rig.limits.values())).T)
    for side, arm in rig.arms.items():
        pose[rig.joints.index(f'{side}_gripper')] = arm.gripper.angle(opening)
        gap = arm.urdf.finger.upper if opening else arm.urdf.finger.lower
        data.joint(f'{side}_left_finger').qpos, data.joint(f'{side}_right_finger').qpos = gap, -gap
    for joint, angle in zip(rig.joints, pose, strict=True):
        data.joint(joint).qpos = angle
    mujoco.mj_forward(model, data)
    for frame, matrix in in_world([*frames.fixed, *frames.moving(pose)]).items():
        name = frame.removeprefix('hivla/')
        if name.endswith('_optical'):  # MuJoCo's cameras have y up, and look along -z.
            part, axes = data.camera(name.removesuffix('_optical')), (1, -1, -1)
        else:
            part, axes = data.body(name), 1
        np.testing.assert_allclose(matrix[:3, 3], part.xpos, atol=1e-6, err_msg=frame)
        np.testing.assert_allclose(matrix[:3, :3] * axes, part.xmat.reshape(3, 3), atol=1e-6)


@pytest.mark.parametrize('name', ['twin', 'stationary', 'mobile', 'solo'])
def test_each_link_has_a_frame_and_so_has_each_placed_camera(name):
    rig = load_rig(name)
    robot, frames = ElementTree.fromstring(rig_urdf(rig)), Frames(rig)
    links = [link.get('name') for link in robot.findall('link')]
    cameras = [f'hivla/{name}_optical' for name, it in rig.cameras.items() if it.position]
    placed = in_world([*frames.fixed, *frames.moving(rig.start_pose)])
    assert sorted([WORLD, *placed]) == sorted(links + cameras)
    assert set(rig.joints) < {joint.get('name') for joint in robot.findall('joint')}
    colours = [material.get('name') for material in robot.findall('material')]
    assert sorted(colours) == sorted({use.get('name') for use in robot.iter('material')})


def test_a_joint_with_no_reading_has_no_transform(rig):
    pose = rig.start_pose
    pose[:7] = np.nan
    children = [transform.child for transform in Frames(rig).moving(pose)]
    assert children and all(child.startswith('hivla/right_') for child in children)
