import json

import h5py
import numpy as np
import pytest
from PIL import Image
from small_dataset import aloha_episode, write_aloha_file

from hivla_ros.cli.main import main
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.exporting import export
from hivla_ros.policy.manifest import read_manifest


@pytest.fixture
def data(capsys, tmp_path, monkeypatch):
    """`hivla data`, in this process, which spares each call its imports."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('signal.signal', lambda *_: None)

    def run(*words):
        status = main(['data', *map(str, words), '--json'])
        return status, json.loads(capsys.readouterr().out.splitlines()[-1])

    return run


def test_a_conversion_leaves_its_source_as_it_was(data, tmp_path):
    files = [write_aloha_file(tmp_path / f'in/episode_{k}.hdf5', '2.0', k) for k in range(3)]
    before = [(file.read_bytes(), file.stat().st_mtime_ns) for file in files]
    words = '--to', 'lerobot', '--task', 'fold it', '--skip', 'episode_1'
    assert data('convert', 'in', 'out', *words)[0] == 0
    assert before == [
        (f.read_bytes(), f.stat().st_mtime_ns) for f in sorted(files[0].parent.iterdir())
    ]
    status, result = data('info', 'out')
    assert (status, result['episodes'], result['frames'], result['warnings']) == (0, 2, 120, [])
    assert (len(result['joints']), len(result['cameras'])) == (14, 3)
    assert (result['tasks'], result['extras']) == (['fold it'], ['base_action'])


@pytest.mark.parametrize(
    ('to', 'file'),
    [
        ('mcap', 'episode_000001.mcap'),
        ('hdf5', 'episode_1.hdf5'),
        ('lerobot-v2.1', 'data/chunk-000/episode_000001.parquet'),
    ],
)
def test_a_truncated_episode_can_be_skipped(data, tmp_path, to, file):
    export([aloha_episode(index, 3) for index in range(2)], tmp_path / 'in', to)
    path = tmp_path / 'in' / file
    path.write_bytes(path.read_bytes()[:2000])
    assert data('info', 'in')[0] == 2
    status, result = data('info', 'in', '--skip', path.stem)
    assert (status, result['episodes']) == (0, 1) and 'total_' not in str(result['warnings'])


def test_recordings_that_nobody_has_judged_are_mentioned(data, tmp_path):
    export([aloha_episode(rows=3)], tmp_path / 'in', 'mcap')
    export([aloha_episode(index, 3) for index in (1, 2)], tmp_path / 'in/unreviewed', 'mcap')
    (tmp_path / 'in/episode_000003.mcap.open').touch()
    told = data('convert', 'in', 'out', '--to', 'hdf5')[1]['warnings'][-1]
    assert 'unreviewed/episode_000000.mcap and 1 more' in told and '3.mcap.open is left' in told
    assert 'recovers it' in data('info', 'in/episode_000003.mcap.open')[1]['error']


@pytest.mark.parametrize(('to', 'order'), [('lerobot', 'rgb'), ('hdf5', 'rgb'), ('mcap', 'bgr')])
def test_a_picture_that_cannot_be_decoded_is_traced_to_its_episode(data, tmp_path, to, order):
    path = write_aloha_file(tmp_path / 'in/episode_7.hdf5', 'main', rows=3)
    with h5py.File(path, 'r+') as file:
        pictures = file['observations/images/cam_high']
        # Twelve Huffman codes of one bit: the header reads well, and only decoding fails.
        counts = bytes(pictures[1]).index(b'\xff\xc4') + 5
        pictures[1, counts : counts + 16] = [12] + [0] * 15
    status, result = data('convert', 'in', 'out', '--to', to, '--colour-order', order)
    assert status == 2 and 'episode_7 is damaged' in result['error']


def test_a_flat_export_keeps_its_subtasks_beside_the_task(data, tmp_path):
    export([aloha_episode(rows=9)], tmp_path / 'in')
    assert data('convert', 'in', 'out', '--to', 'lerobot-v2.1', '--flat')[0] == 0
    assert json.loads((tmp_path / 'out/meta/tasks.jsonl').read_text())['task'] == 'tidy up'
    assert open_dataset(tmp_path / 'out')[0].subtasks[0] == 'reach'


@pytest.mark.parametrize(
    ('words', 'cause'),
    [
        (['info', 'nowhere'], 'There is no nowhere'),
        (['info', '.'], 'not a dataset'),
        (['info', 'in', '--skip', 'typo'], "no episode 'typo'"),
        (['info', 'in', '--skip', 'episode_0'], 'Every episode'),
        (['convert', 'in', 'in/out', '--to', 'hdf5'], 'is inside'),
        (['convert', 'in', 'out', '--to', 'lerobot', '--compress'], 'only for hdf5'),
        (
            ['convert', 'in', 'out', '--to=hdf5', '--grippers=as_recorded', '--out-grippers=ros1'],
            'not known',
        ),
    ],
)
def test_bad_input_is_explained(data, tmp_path, words, cause):
    write_aloha_file(tmp_path / 'in/episode_0.hdf5', 'ros1', rows=3)
    status, result = data(*words)
    assert status == 2 and cause in result['error']


def test_a_review_shows_true_colours_and_keeps_text_as_text(data, tmp_path):
    export([aloha_episode(task='<script>')], tmp_path / 'in')
    for order, colour in (('rgb', (255, 0, 0)), ('bgr', (0, 0, 255))):
        assert data('review', 'in', '--out', order, '--colour-order', order)[0] == 0
        sheet = Image.open(tmp_path / order / '0000_pictures.jpg')
        np.testing.assert_allclose(sheet.getpixel((100, 100)), colour, atol=8)
    page = (tmp_path / 'rgb/index.html').read_text()
    assert '&lt;script&gt;' in page and '0000_joints.png' in page


def test_a_policy_trained_on_an_export_of_the_twin_fits_the_twin(hivla, tmp_path, rig):
    export([aloha_episode(rows=9, size=(640, 480), simulated=True)], tmp_path / 'in', 'hdf5')
    assert hivla('train', 'in', '--out', 'policy', '--steps', 1)[0] == 0
    manifest = read_manifest(tmp_path / 'policy')
    manifest.check_against(rig)
    assert manifest.knows_only_the_twin and manifest.commands == ['lift «it»', 'reach', 'tidy up']


def test_the_published_physical_recording_opens(data, real_data):
    status, result = data('info', real_data / 'agilex-bimanual-v21')
    assert (status, result['frames'], len(result['joints'])) == (0, 398, 14)
    assert result['extras'] == ['action_eef', 'base_action', 'observation.eef']
    assert [text for text in result['warnings'] if 'right.j0' in text and 'constant' in text]


def test_the_published_v3_dataset_is_told_what_it_lacks(data, real_data, tmp_path):
    status, result = data('info', real_data / 'reachy2-v30')
    assert (status, result['episodes'], result['frames']) == (0, 3, 899)
    for fault in ('14983', 'file-000.mp4 is missing', 'joint_7 are constant', 'joint_15'):
        assert fault in ' '.join(result['warnings'])
    status, result = data('convert', real_data / 'reachy2-v30', 'out', '--to', 'lerobot-v2.1')
    assert status == 2 and 'file-000.mp4: it is missing' in result['error']
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize('name', ['human', '50-episodes'])
def test_the_published_early_layouts_are_told_what_they_lack(data, real_data, name):
    status, result = data('info', real_data / f'aloha-sim-transfer-cube-{name}')
    assert status == 2 and 'no meta/info.json' in result['error'] and 'v2.0' in result['error']
