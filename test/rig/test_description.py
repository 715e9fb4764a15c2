import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.errors import BadInputError
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.files import CONFIG_FOLDER, load_rig
from hivla_ros.rig.kinematics import PlanarKinematics


def test_joints_have_the_published_names_and_limits(rig):
    assert (rig.joints[0], rig.joints[-1], len(rig.joints)) == ('left_waist', 'right_gripper', 14)
    assert np.degrees(rig.limits['right_shoulder']).round().tolist() == [-106, 72]
    assert np.degrees(rig.limits['left_wrist_angle']).round().tolist() == [-107, 128]


@given(st.floats(-0.1, 0.25), st.floats(-0.2, 0.2), st.floats(0.02, 0.15))
def test_inverse_kinematics_reaches_the_pose(x, y, z):
    arm, pose = PlanarKinematics(load_rig().arms['right']), np.array([x + 0.04, y, z, 1.35])
    np.testing.assert_allclose(arm.forward(arm.inverse(pose)), pose, atol=1e-9)


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        ('aloha_vx300s', 'ur5', 'arms.left.model is .ur5.*aloha_vx300s'),
        ('arm: left', 'arm: third', 'third'),
        ('version: 1', 'version: 2', 'version is 2'),
        ('yaw: 0.0', 'yaw: .nan', 'arms.left.yaw'),
        ('position', 'positon', 'unknown key'),
    ],
)
def test_a_bad_rig_file_is_refused_by_key(tmp_path, old, new, message):
    (tmp_path / 'rig.yaml').write_text((CONFIG_FOLDER / 'twin.yaml').read_text().replace(old, new))
    with pytest.raises(BadInputError, match=message):
        load_rig(str(tmp_path / 'rig.yaml'))


def test_the_chain_agrees_with_the_published_tool_position_and_the_planar_model(rig):
    chain, left = Chain(rig), rig.arms['left']
    tool = chain.frames(rig.start_pose)[0, -1] @ (0.1072, 0, 0, 1)
    np.testing.assert_allclose(tool[:3] - left.position, (0.25848, 0, 0.30595), atol=1e-4)
    pose = np.tile([0.4, -0.3, 0.5, 0, 0.9, 0, 1], 2)
    grasp = (chain.frames(pose)[1, -1] @ (0.13, 0, 0, 1))[:3]
    planar = PlanarKinematics(rig.arms['right']).forward(pose[:6])[:3]
    np.testing.assert_allclose(grasp, planar, atol=1e-6)


@pytest.mark.parametrize(
    ('name', 'joints', 'cameras'), [('stationary', 14, 4), ('mobile', 14, 3), ('solo', 7, 2)]
)
def test_each_shipped_kit_loads_and_asks_to_be_measured(name, joints, cameras):
    rig = load_rig(name)
    assert (len(rig.joints), len(rig.cameras), rig.hardware) == (joints, cameras, True)
    assert len(rig.lacks) == joints // 7 + cameras


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        (
            "cam_low: {serial: ''",
            "cam_low: {serial: 'abc'",
            "cameras.cam_low.serial is 'abc'. Use digits",
        ),
        ("serial: ''", 'serial: 123', "'123' is given twice"),
        ("cam_low: {serial: ''", 'cam_low: {serial: 1, topic: /a', 'not both'),
        (
            "cam_low: {serial: ''",
            'cam_low: {topic: my camera',
            "topic is 'my camera'. Use a full ROS",
        ),
        ('follower_right', 'follower_left', 'given twice'),
        ('-0.469', '-469', 'arms.left.position.0 is -469.*-5'),
        ('yaw: 3.14159265', 'yaw: 180', 'arms.right.yaw is 180.*6.28'),
        ('yaw: 0.0', 'yaw: off', 'not a switch'),
        ('table_height: 0.0', 'table_height: 0.75', 'table_height 0.75'),
    ],
)
def test_a_bad_hardware_rig_names_the_key_the_value_and_what_is_allowed(
    tmp_path, old, new, message
):
    (tmp_path / 'rig.yaml').write_text(
        (CONFIG_FOLDER / 'stationary.yaml').read_text().replace(old, new)
    )
    with pytest.raises(BadInputError, match=message):
        load_rig(str(tmp_path / 'rig.yaml'))


def test_a_serial_without_quotes_keeps_its_leading_zero(tmp_path):
    text = (CONFIG_FOLDER / 'solo.yaml').read_text().replace("''", '012345670123', 1)
    (tmp_path / 'rig.yaml').write_text(text)
    assert load_rig(str(tmp_path / 'rig.yaml')).cameras['cam_high'].serial == '012345670123'


def test_the_vendors_file_gives_its_topics_once_it_has_serials(real_data, tmp_path):
    text = (real_data / 'aloha-ros2-config/robot/aloha_stationary.yaml').read_text()
    (tmp_path / 'robot.yaml').write_text(text.replace('serial_no: ""', 'serial_no: "1"', 1))
    rig = load_rig(str(tmp_path / 'robot.yaml'))
    assert rig.cameras['cam_high'].topic == '/camera_high/camera/color/image_rect_raw'
    assert rig.joints[0] == 'left_waist' and rig.leaders['right'] == '/leader_right'
    assert 'the serial of cam_left_wrist' in rig.lacks and 'the serial of cam_high' not in rig.lacks
