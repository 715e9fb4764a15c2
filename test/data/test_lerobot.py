import numpy as np
import pytest
from small_dataset import FRAMES, PARQUET, VIDEO, write_dataset

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.lerobot import read_dataset


def test_joints_are_bound_by_name_and_red_stays_red(tmp_path):
    [episode] = read_dataset(write_dataset(tmp_path))
    assert (episode.joints, episode.cameras, episode.tasks[0]) == (
        ['lift', 'idle'],
        {'top': (64, 48)},
        'lift it',
    )
    np.testing.assert_allclose(episode.states[2], [0.1, 0.25])
    frames = list(episode.frames())
    assert len(frames) == FRAMES
    np.testing.assert_allclose(frames[-1]['top'].mean((0, 1)), [255, 0, 0], atol=4)


@pytest.mark.parametrize(
    'name', [PARQUET, VIDEO, 'meta/info.json', 'meta/tasks.jsonl', 'meta/episodes.jsonl']
)
def test_a_truncated_file_is_named(tmp_path, name):
    path = write_dataset(tmp_path) / name
    path.write_bytes(path.read_bytes()[:12])
    with pytest.raises(BadInputError, match=name):
        read_dataset(tmp_path)


@pytest.mark.parametrize('rows', [FRAMES - 3, FRAMES + 3])
def test_a_video_of_another_length_than_its_rows_is_refused(tmp_path, rows):
    with pytest.raises(BadInputError, match=f'{FRAMES} frames'):
        list(read_dataset(write_dataset(tmp_path, rows))[0].frames())


@pytest.mark.parametrize(
    ('old', 'new', 'message'), [('v2.1', 'v4.0', 'v4.0'), ('"data/', '"../', 'leads out')]
)
def test_other_versions_and_stray_paths_are_refused(tmp_path, old, new, message):
    info = write_dataset(tmp_path) / 'meta/info.json'
    info.write_text(info.read_text().replace(old, new))
    with pytest.raises(BadInputError, match=message):
        read_dataset(tmp_path)
