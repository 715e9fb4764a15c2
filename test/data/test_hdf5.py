import cv2
import h5py
import numpy as np
import pytest
from small_dataset import aloha_episode, motion, spelled, write_aloha_file

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.conventions import Hints, aloha_joints, fitted_to
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.exporting import export
from hivla_ros.data.inspection import find_warnings
from hivla_ros.rig.gripper_scales import SCALES


@pytest.fixture
def path(tmp_path):
    return tmp_path / 'fold_towel/episode_0.hdf5'


def test_trap_11_a_2_0_file_is_right_arm_first_with_grippers_of_41_to_113(path, tmp_path):
    with h5py.File(write_aloha_file(path, '2.0')) as file:
        stored = file['observations/qpos'][()]
    assert 41 < stored[:, 6::7].min() < stored[:, 6::7].max() < 114
    [episode] = open_dataset(path)
    assert episode.joints == aloha_joints('left', 'right')
    np.testing.assert_allclose([episode.states, episode.actions], motion(0, 60), atol=1e-5)
    assert spelled(next(episode.frames())['cam_left_wrist']) == (2, 0, 0)
    export([episode], tmp_path / 'out', 'hdf5', grippers='2.0')
    with h5py.File(tmp_path / 'out/episode_0.hdf5') as file:
        np.testing.assert_allclose(file['observations/qpos'], stored, atol=1e-4)
        assert '"joints":["right_waist"' in file.attrs['hivla']
        assert '"grippers":"2.0"' in file.attrs['hivla']
        assert 'camera_wrist_left' in file['observations/images']


@pytest.mark.parametrize(
    ('stack', 'compress'), [('ros1', False), ('ros1', True), ('main', True), ('2.0', True)]
)
def test_trap_12_every_gripper_scale_becomes_the_servo_angle(path, stack, compress):
    [episode] = open_dataset(write_aloha_file(path, stack, compress=compress))
    states, actions = np.minimum(motion(0, 60), 1.491 if stack == 'ros1' else 9)
    assert episode.gripper_convention == 'servo_angle'
    assert episode.gripper_stops['left_gripper'] == SCALES[stack].stops
    assert f'{stack} scale' in ' '.join(episode.warnings)
    np.testing.assert_allclose(episode.actions, actions, atol=1e-5)
    # While a gripper passes a right angle, its travel cannot tell the two sides apart.
    passing = (abs(states - np.pi / 2) < 0.07) & (states != actions)
    assert (abs(episode.states - states) < np.where(passing, 0.14, 1e-3)).all()


def test_trap_18_compressed_pictures_are_swapped_and_their_lengths_unordered(path):
    with h5py.File(write_aloha_file(path, 'main'), 'r+') as file:
        file['compress_len'][...] = file['compress_len'][()][::-1] / 2
    frames = list(open_dataset(path)[0].frames())
    assert [spelled(images['cam_right_wrist']) for images in frames[:30]] == [
        (1, 0, row) for row in range(30)
    ]
    blue = next(open_dataset(path, Hints(colour_order='rgb'))[0].frames())['cam_high']
    np.testing.assert_allclose(blue[4, 4], (0, 0, 255), atol=6)


def test_trap_19_effort_stays_in_milliamps_and_depth_is_no_camera(path):
    with h5py.File(write_aloha_file(path, '2.0'), 'r+') as file:
        efforts = file['observations/effort'][()]
        file['observations/images/depth'] = np.ones((60, 96, 128), np.uint16)
    [episode] = open_dataset(path)
    np.testing.assert_array_equal(episode.efforts, np.roll(efforts, 7, 1))
    np.testing.assert_allclose(episode.velocities, 1, atol=1e-5)
    assert len(episode.cameras) == 3 and episode.extras['base_action'].shape == (60, 2)
    assert '/observations/images/depth was left out.' in episode.warnings


def test_a_ros1_file_comes_back_with_its_own_numbers(path, tmp_path):
    export(open_dataset(write_aloha_file(path, 'ros1')), tmp_path / 'between')
    export(open_dataset(tmp_path / 'between'), tmp_path / 'back', 'hdf5')
    with h5py.File(path) as old, h5py.File(tmp_path / 'back/episode_0.hdf5') as new:
        for name in ('action', 'base_action', 'observations/qpos', 'observations/qvel'):
            np.testing.assert_allclose(new[name], old[name], atol=1e-6)


def test_grippers_on_no_known_scale_are_left_alone(path):
    with h5py.File(write_aloha_file(path, 'ros1'), 'r+') as file:
        file['observations/qpos'][:, 6] = 4.5
    [episode] = open_dataset(path)
    assert (episode.gripper_convention, episode.states[0, 6]) == ('as_recorded', 4.5)


def test_hints_override_what_is_assumed(path):
    write_aloha_file(path, 'main')
    assert open_dataset(path)[0].tasks[0] == 'fold towel'
    [episode] = open_dataset(path, Hints('as_recorded', None, 'right', 30, 'wipe'))
    assert (episode.rate, episode.task, episode.tasks[-1]) == (30, 'wipe', 'wipe')
    assert episode.gripper_convention == 'as_recorded'
    np.testing.assert_array_equal(episode.states[:, :6], motion(0, 60)[0][:, 7:13])


def test_another_rigs_grippers_are_fitted_by_their_opening(path, rig):
    [episode] = open_dataset(write_aloha_file(path, 'ros1'))
    with h5py.File(path) as file:
        expected = 0.6197 + file['action'][:, 6] * (1.6214 - 0.6197)
    fitted = fitted_to(episode, rig)
    np.testing.assert_allclose(fitted.actions[:, 6], expected, atol=1e-5)
    assert ['--rig' in str(find_warnings([one], [])) for one in (episode, fitted)] == [True, False]


def test_episodes_are_in_the_order_of_their_numbers(path):
    for number in (10, 9):
        write_aloha_file(path.with_name(f'episode_{number}.hdf5'), 'ros1', rows=3)
    path.with_name('._episode_9.hdf5').write_text('from a Mac')
    assert [episode.name for episode in open_dataset(path.parent)] == ['episode_9', 'episode_10']


@pytest.mark.parametrize('compress', [False, True])
def test_an_export_has_what_act_reads(tmp_path, compress):
    episodes = [aloha_episode(0, 20, velocities=None), aloha_episode(1, 25)]
    remarks = export(episodes, tmp_path / 'out', 'hdf5', compress=compress)
    assert 'one length' in ' '.join(remarks)
    with h5py.File(tmp_path / 'out/episode_0.hdf5') as file:
        assert not file.attrs['sim'] and file.attrs['compress'] == compress
        for name in ('action', 'observations/qpos', 'observations/qvel'):
            assert (file[name].shape, file[name].dtype) == ((25, 14), np.float32)
        assert -1e-6 <= file['action'][:, 6::7].min() < file['action'][:, 6::7].max() <= 1 + 1e-6
        last = file['observations/images/cam_high'][24]
        assert spelled(cv2.imdecode(last, 1) if compress else last) == (0, 0, 19)


def replacing(name, values):
    def damage(file):
        del file[name]
        if values is not None:
            file[name] = values

    return damage


def cut_picture(file):
    file['observations/images/cam_high'][7, 650:] = 0


@pytest.mark.parametrize(
    ('damage', 'cause'),
    [
        (replacing('action', None), 'lacks /action'),
        (replacing('action', np.zeros((0, 14))), r'shape \(0, 14\)'),
        (replacing('observations/qpos', np.zeros((59, 14))), r'shape \(59, 14\)'),
        (replacing('observations/qpos', np.full((60, 14), b'text')), 'convert'),
        (replacing('observations/images/cam_high', np.ones((9, 8, 8, 3), 'u1')), '9 pictures'),
        (replacing('observations/images/cam_high', np.ones((60, 99), 'u1')), 'not a JPEG'),
        (replacing('base_action', h5py.ExternalLink('other.hdf5', '/action')), 'is a link'),
        (lambda file: file.attrs.update(hivla='{"version": 2}'), 'version'),
        (cut_picture, 'picture 7 of cam_high is cut short'),
    ],
)
def test_an_inconsistent_file_is_named_with_the_cause(path, damage, cause):
    with h5py.File(write_aloha_file(path, 'main'), 'r+') as file:
        damage(file)
    with pytest.raises(BadInputError, match=f'episode_0.hdf5.*{cause}'):
        list(open_dataset(path.parent)[0].frames())


@pytest.mark.parametrize('share', [0, 0.01, 0.5, 0.99])
def test_a_truncated_file_is_named(path, share):
    whole = write_aloha_file(path, 'main').read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(BadInputError, match='episode_0.hdf5'):
        open_dataset(path.parent)
