import itertools
import json
import pickle
import resource
import signal
import subprocess
import sys
import time

import av
import numpy as np
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_dataset import aloha_episode, jpeg, spelled, write_aloha_file

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.conventions import from_scale, to_scale
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.exporting import export
from hivla_ros.data.files import staged_folder
from hivla_ros.data.pictures import Footage
from hivla_ros.rig.gripper_scales import SCALES

FORMATS = ['lerobot', 'lerobot-v2.1', 'hdf5', 'mcap']
ONE_ROW = aloha_episode(rows=1)


@pytest.mark.parametrize(
    ('to', 'options'),
    [
        *((to, {}) for to in FORMATS),
        ('lerobot', {'language_column': True, 'grippers': 'ros1'}),
        ('hdf5', {'compress': True, 'grippers': '2.0'}),
    ],
)
def test_everything_comes_back_and_each_row_has_its_own_picture(tmp_path, to, options):
    episodes = [aloha_episode(k, rows, simulated=True) for k, rows in enumerate((7, 9, 1, 60))]
    export(episodes, tmp_path / 'out', to, **options)
    assert [path.name for path in tmp_path.iterdir()] == ['out']
    copies = pickle.loads(pickle.dumps(open_dataset(tmp_path / 'out')))
    for index, (old, new) in enumerate(zip(episodes, copies, strict=True)):
        for name in ('joints', 'cameras', 'rate', 'task', 'tasks', 'simulated', 'gripper_stops'):
            assert getattr(new, name) == getattr(old, name), name
        assert new.gripper_convention == 'servo_angle'
        assert (new.subtasks or ['']) == old.subtasks
        for name in ('states', 'actions', 'by_human', 'velocities', 'efforts'):
            np.testing.assert_allclose(getattr(new, name), getattr(old, name), atol=1e-5)
        np.testing.assert_allclose(new.extras['base_action'], old.extras['base_action'])
        assert new.capture_times.keys() == old.capture_times.keys()
        assert [[spelled(images[name]) for name in old.cameras] for images in new.frames()] == [
            [(camera, index, row % 30) for camera in range(2)] for row in range(len(old))
        ]


@given(st.sampled_from(list(SCALES)), st.floats(-1.5, 3.0), st.floats(-1.5, 3.0))
def test_any_angle_survives_any_scale(scale, state, action):
    ONE_ROW.states[0, 6], ONE_ROW.actions[0, 13] = state, action
    back = from_scale(to_scale(ONE_ROW, scale), scale)
    np.testing.assert_allclose([back.states[0, 6], back.actions[0, 13]], [state, action], atol=1e-5)


def test_openpi_finds_the_servo_angles_in_a_v2_1_export(tmp_path):
    episode = aloha_episode()
    export([episode], tmp_path / 'out', 'lerobot-v2.1')
    table = pyarrow.parquet.read_table(tmp_path / 'out/data/chunk-000/episode_000000.parquet')
    state, action = (
        np.array(table[key].to_pylist())[:, 6] for key in ('observation.state', 'action')
    )
    finger = 0.01844 + state * (0.058 - 0.01844)
    angle = np.arcsin(np.clip((0.022**2 + finger**2 - 0.036**2) / (2 * 0.022 * finger), -1, 1))
    expected = np.minimum(episode.states[:, 6], np.pi - episode.states[:, 6])
    np.testing.assert_allclose(angle, expected, atol=1e-3)
    np.testing.assert_allclose(-0.6213 + 2.1123 * action, episode.actions[:, 6], atol=1e-5)


def test_the_statistics_are_those_of_all_rows(tmp_path):
    episodes = [aloha_episode(0, 10), aloha_episode(1, 40)]
    export(episodes, tmp_path / 'out')
    stats = json.loads((tmp_path / 'out/meta/stats.json').read_text())
    actions = np.concatenate([episode.actions for episode in episodes])
    np.testing.assert_allclose(stats['action']['std'], actions.std(0), atol=1e-5)
    np.testing.assert_allclose(stats['action']['q90'], np.quantile(actions, 0.9, 0), atol=1e-5)
    red, green, _ = np.array(stats['observation.images.cam_high']['mean'])[:, 0, 0]
    assert red - green == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize('store', [jpeg, np.copy])
def test_a_video_keeps_every_colour_and_has_a_keyframe_at_every_other_row(tmp_path, store):
    colours = np.array([*itertools.product((0, 20, 128, 255), repeat=3)], np.uint8)
    stored = [store(np.full((48, 64, 3), colour)) for colour in colours]
    frames = Footage({'top': lambda: iter(stored)})
    export([aloha_episode(rows=64, cameras={'top': (64, 48)}, frames=frames)], tmp_path / 'out')
    found = [images['top'][24, 32] for images in open_dataset(tmp_path / 'out')[0].frames()]
    np.testing.assert_allclose(np.array(found, int), colours, atol=4)
    with av.open(str(next(tmp_path.rglob('*.mp4')))) as file:
        assert [frame.key_frame for frame in file.decode(video=0)] == [True, False] * 32


def test_a_picture_of_odd_size_keeps_it(tmp_path):
    export([aloha_episode(rows=3, size=(65, 49))], tmp_path / 'out')
    rgb = list(open_dataset(tmp_path / 'out')[0].frames())[2]['cam_high']
    assert (rgb.shape, spelled(rgb)) == ((49, 65, 3), (0, 0, 2))


def test_an_array_that_only_some_episodes_have_is_reported(tmp_path):
    episodes = [aloha_episode(0, 3), aloha_episode(1, 3, extras={}, efforts=None)]
    remarks = ' '.join(export(episodes, tmp_path / 'out'))
    assert 'base_action (in extras) was left out' in remarks and 'efforts was left out' in remarks


@pytest.mark.parametrize('to', FORMATS)
def test_a_damaged_picture_is_named_and_leaves_nothing(tmp_path, to):
    good = aloha_episode(rows=9)
    stored = list(good.pictures('cam_high'))
    stored[5] = stored[5][:-40]
    frames = Footage({**good.frames.sources, 'cam_high': lambda: iter(stored)})
    with pytest.raises(BadInputError, match='Picture 5 of cam_high in take_1 is cut short'):
        export([good, aloha_episode(1, 9, frames=frames)], tmp_path / 'out', to)
    assert not list(tmp_path.iterdir())


def test_unlike_episodes_are_refused(tmp_path):
    with pytest.raises(BadInputError, match='take_1 differs from take_0 in its rate'):
        export([aloha_episode(0, 3), aloha_episode(1, 3, rate=30.0)], tmp_path / 'out')


def test_nothing_is_overwritten(tmp_path):
    for name in ('a', 'b.partial'):
        (tmp_path / name).mkdir()
        (tmp_path / name / 'mine').touch()
        with pytest.raises(BadInputError, match=name):
            export([ONE_ROW], tmp_path / name[0])
        assert [path.name for path in (tmp_path / name).iterdir()] == ['mine']
    with staged_folder(tmp_path / 'c'), pytest.raises(BadInputError, match='Another command'):
        export([ONE_ROW], tmp_path / 'c')


@pytest.mark.parametrize('to', FORMATS)
def test_a_disk_that_takes_no_more_leaves_nothing(tmp_path, to):
    source = write_aloha_file(tmp_path / 'in/episode_0.hdf5', 'main')
    # Under the limit, Python would leave bytecode that is cut short for later tests to load.
    hivla = [sys.executable, '-B', '-m', 'hivla_ros.cli']
    done = subprocess.run(
        [*hivla, 'data', 'convert', source, 'out', '--to', to],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert done.returncode in (1, 2) and 'Traceback' not in done.stderr, done.stderr
    assert 'Cannot write' in done.stderr and 'File too large' in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ['in']


_HANGS_IN_ITS_LAST_EPISODE = """
import sys, time
from pathlib import Path
from small_dataset import aloha_episode
from hivla_ros.data.exporting import export
def hang():
    Path('hanging').touch()
    time.sleep(120)
export([aloha_episode(0), aloha_episode(1, frames=hang)], Path('out'), sys.argv[1])
"""


@pytest.mark.parametrize('to', ['lerobot', 'hdf5'])
def test_a_killed_conversion_never_looks_whole_and_can_be_run_again(tmp_path, to):
    script = f'import sys; sys.path[:0] = {sys.path!r}' + _HANGS_IN_ITS_LAST_EPISODE
    with subprocess.Popen([sys.executable, '-c', script, to], cwd=tmp_path) as process:
        while not (tmp_path / 'hanging').exists() and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not (tmp_path / 'out').exists()
    for left in ('out.partial', 'out.partial/output'):
        with pytest.raises(BadInputError, match='unfinished conversion'):
            open_dataset(tmp_path / left)
    export([aloha_episode(rows=3)], tmp_path / 'out', to)
    assert len(open_dataset(tmp_path / 'out')) == 1 and not (tmp_path / 'out.partial').exists()
