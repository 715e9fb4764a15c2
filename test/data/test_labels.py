from dataclasses import replace

import numpy as np
import pytest
from small_dataset import aloha_episode

from hivla_ros.cli import data
from hivla_ros.cli.arguments import build_parser
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.conventions import in_joint_order, to_scale
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.labels import EDITED, Box, Event, LabelFiles, Labels, Subtask, read_labels
from hivla_ros.data.recording.importing import write_episode

EPISODE = aloha_episode()
POINTS = np.arange(240, dtype=np.float32).reshape(60, 2, 2)
LABELS = Labels(
    goal='tidy «up»',
    subtasks=[
        Subtask(0, 20, 'lift the lid', ['raise the lid'], 'It is in the way.', True),
        Subtask(20, 60, 'no'),
    ],
    movements=['stay still'] * 60,
    gripper_points={'cam_high': POINTS, 'cam_left_wrist': POINTS},
    boxes={'cam_high': {20: [Box('lid', (1, 2, 30, 40))]}},
    arms=['left', 'right'],
    wrist_cameras=['cam_left_wrist'],
    origins={'commands': 'the model m', 'goal': 'the task'},
    events=[Event(20, 'left', 'pick')],
)


@pytest.fixture
def files(tmp_path):
    files = LabelFiles(tmp_path, EPISODE)
    files.write(LABELS)
    return files


def edit(files, old, new):
    assert old in files.words.read_text()
    files.words.write_text(files.words.read_text().replace(old, new))


def test_labels_come_back_as_written_and_an_unlabelled_episode_has_none(tmp_path, files):
    labels, none = read_labels(tmp_path, [EPISODE, aloha_episode(1)])
    assert none is None and labels.plan == ['lift the lid', 'no']
    assert replace(labels, gripper_points={}) == replace(LABELS, gripper_points={})
    np.testing.assert_array_equal(labels.gripper_points['cam_high'], POINTS)
    assert read_labels(tmp_path / 'take_0.mcap', [EPISODE])[0].goal == LABELS.goal
    assert not list(tmp_path.rglob('episode_*'))


def test_a_path_ends_with_the_episode_and_a_wrist_camera_has_none():
    path = LABELS.path('cam_high', 55, points=4, stride=2)
    np.testing.assert_array_equal(path[:3], POINTS[[55, 57, 59]])
    assert np.isnan(path[3]).all() and np.isnan(LABELS.path('cam_left_wrist', 0)).all()


def test_labels_of_other_data_are_refused_by_name(tmp_path, files):
    with pytest.raises(BadInputError, match='does not match take_0'):
        read_labels(tmp_path, [replace(aloha_episode(1), name='take_0')])
    reordered = in_joint_order(to_scale(EPISODE, 'ros1'), EPISODE.joints[::-1])
    assert read_labels(tmp_path, [reordered])[0]


def test_a_corrected_command_loses_what_was_written_about_the_old_one(files):
    edit(files, 'command: lift the lid', 'command: lift the box')
    edit(files, '  - raise the lid', '  - raise the lid\n  - raise the box')
    labels = files.read()
    assert labels.subtasks[0] == Subtask(0, 20, 'lift the box', ['raise the box'], '', True)
    assert (labels.origins['commands'], labels.origins['goal']) == (EDITED, 'the task')


@pytest.mark.parametrize(
    ('old', 'new', 'told'),
    [
        ('start: 20', 'start: 60', 'below 60'),
        ('start: 0', 'start: 3', 'must start at 0'),
        ('30.0, 40.0', '300, 40', 'within 64x48'),
        ('camera: cam_high', 'camera: top', 'Choose from'),
        ('goal: tidy', 'gaol: tidy', "Did you mean 'goal'"),
        ('version: 1', 'version: 2', 'version'),
    ],
)
def test_a_slip_of_the_editor_is_explained(files, old, new, told):
    edit(files, old, new)
    with pytest.raises(BadInputError, match=told):
        files.read()


def test_damaged_arrays_are_named_and_the_words_outlive_them(files):
    arrays = files.words.with_suffix('.safetensors')
    arrays.write_bytes(arrays.read_bytes()[:-9])
    with pytest.raises(BadInputError, match='safetensors is damaged'):
        files.read()
    arrays.unlink()
    assert files.read().subtasks == LABELS.subtasks


def convert(source, out, *words):
    words = ['data', 'convert', str(source), str(out), '--to', *words]
    warnings = data.run(build_parser().parse_args(words)).values['warnings']
    return read_labels(out, open_dataset(out)), ' '.join(warnings)


@pytest.mark.parametrize('to', ['lerobot', 'mcap', 'hdf5 --out-grippers 2.0'])
def test_a_conversion_carries_each_episodes_labels_and_corrections(tmp_path, to):
    (source := tmp_path / 'in').mkdir()
    write_episode(aloha_episode(1, rows=62), source / 'first.mcap')
    write_episode(EPISODE, source / 'take_0.mcap')
    (files := LabelFiles(source, EPISODE)).write(LABELS)
    edit(files, 'succeeded: true', 'succeeded: false')
    (none, labels), warnings = convert(source, tmp_path / 'out', *to.split())
    assert none is None and 'labels' not in warnings
    assert labels.subtasks[0].succeeded is False and labels.origins['verdicts'] == EDITED
    np.testing.assert_array_equal(labels.gripper_points['cam_high'], POINTS)


def test_a_conversion_names_the_labels_that_it_leaves_out(tmp_path, files):
    write_episode(EPISODE, source := tmp_path / 'take_0.mcap')
    labels, warnings = convert(source, tmp_path / 'a', 'mcap', '--task', 'fold it')
    assert labels == [None] and 'is not --task' in warnings
    edit(files, 'start: 20', 'start: 60')
    labels, warnings = convert(source, tmp_path / 'b', 'mcap')
    assert labels == [None] and 'The labels of take_0 were left out' in warnings
