import json

import numpy as np
import pyarrow.parquet
import pytest
from small_dataset import (
    FRAMES,
    PARQUET,
    VIDEO,
    aloha_episode,
    jpeg,
    picture,
    spelled,
    write_dataset,
)

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.exporting import export
from hivla_ros.data.lerobot import read_dataset

V3_ROWS = 'data/chunk-000/file-000.parquet'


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


def edit_info(root, edit):
    info = json.loads((root / 'meta/info.json').read_text())
    edit(info)
    (root / 'meta/info.json').write_text(json.dumps(info))


def edit_rows(root, edit):
    pyarrow.parquet.write_table(edit(pyarrow.parquet.read_table(root / V3_ROWS)), root / V3_ROWS)


@pytest.fixture
def v3(tmp_path, monkeypatch):
    """Two episodes that share each file."""
    monkeypatch.setattr('hivla_ros.data.lerobot_writer.cores', lambda: 1)
    export([aloha_episode(0, 7), aloha_episode(1, 9)], tmp_path / 'v3', language_column=True)
    return tmp_path / 'v3'


def test_any_truncated_file_of_a_v3_dataset_is_named(v3):
    files = [path for path in v3.rglob('*.*') if path.is_file() and path.name != 'stats.json']
    assert len(files) == 8
    for path in files:
        whole = path.read_bytes()
        path.write_bytes(whole[:-9])
        with pytest.raises(BadInputError, match=str(path)):
            read_dataset(v3)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ('edit', 'cause'),
    [
        (lambda table: table.slice(0, 15), '8 rows of episode 1'),
        (lambda table: table.take([1, 0, *range(2, 16)]), 'out of order'),
        (lambda table: table.drop_columns('action'), 'lacks the columns'),
    ],
)
def test_rows_that_contradict_the_metadata_are_refused(v3, edit, cause):
    edit_rows(v3, edit)
    with pytest.raises(BadInputError, match=f'{V3_ROWS}.*{cause}'):
        read_dataset(v3)


def test_an_episode_never_takes_pictures_of_the_next(v3):
    path = v3 / 'meta/episodes/chunk-000/file-000.parquet'
    rows = pyarrow.parquet.read_table(path).to_pylist()
    rows[0]['videos/observation.images.cam_high/to_timestamp'] = 6 / 50
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    with pytest.raises(BadInputError, match='cam_high.*6 frames of episode_000000, which has 7'):
        read_dataset(v3)


def test_subtasks_are_read_from_the_language_column_alone(v3):
    edit_info(v3, lambda info: info['features'].pop('subtask_index'))
    assert read_dataset(v3)[1].subtasks == aloha_episode(1, 9).subtasks


def test_pictures_inside_the_parquet_file_are_read(v3):
    cells = [{'bytes': jpeg(picture(k, row))} for k, n in enumerate((7, 9)) for row in range(n)]
    edit_rows(v3, lambda table: table.append_column('observation.images.top', [cells]))
    feature = {'observation.images.top': {'dtype': 'image', 'shape': [3, 48, 64]}}
    edit_info(v3, lambda info: info['features'].update(feature))
    episode = read_dataset(v3)[1]
    assert episode.cameras['top'] == (64, 48)
    assert [spelled(images['top']) for images in episode.frames()] == [(0, 1, k) for k in range(9)]


def test_a_video_of_another_size_than_the_others_is_named(tmp_path):
    export([aloha_episode(0, 3), aloha_episode(1, 3)], tmp_path / 'a', 'lerobot-v2.1')
    export([aloha_episode(0, 3, size=(32, 24))], tmp_path / 'b', 'lerobot-v2.1')
    videos = 'videos/chunk-000/observation.images.cam_high'
    (tmp_path / 'b' / videos / 'episode_000000.mp4').replace(
        tmp_path / 'a' / videos / 'episode_000001.mp4'
    )
    with pytest.raises(BadInputError, match='episode_000001.mp4.*32x24'):
        list(read_dataset(tmp_path / 'a')[1].frames())
