import shutil
import socket

import pytest

from hivla_ros.contract.settings import PRETRAINED
from hivla_ros.policy.engines import load_policy

TASK = 'put the red cube in the red cup'


@pytest.mark.parametrize(
    ('words', 'message'),
    [
        (['run', ''], 'empty'),
        (['run', 'go ' * 9000], 'limit is 500'),
        (['run', TASK, '--policy', 'nowhere'], 'no manifest.json'),
        (['run', TASK, '--set', 'gate.max_sped=1'], 'Did you mean'),
        (['run', TASK, '--scene', 'kitchen'], 'cups'),
        (['run', TASK, '--rig', 'nowhere'], 'no rig'),
        (['run', TASK, '--settings', 'nowhere.yaml'], 'Cannot read'),
        (['eval', '--suite', 'short', '--episodes', '0'], 'whole number'),
        (['train', 'nowhere', '--out', 'new'], 'There is no nowhere'),
        (['export', '--out', PRETRAINED], 'already exists'),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_bad_input_gets_one_message(hivla, tmp_path, words, message):
    status, result, done = hivla(*words)
    assert status == 2 and message in result['error']
    assert done.stderr == f'hivla: {result["error"]}\n' and not list(tmp_path.iterdir())


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(('127.0.0.1', 0))
        yield f'http://127.0.0.1:{unheard.getsockname()[1]}'


def test_a_model_that_cannot_be_downloaded_gets_one_message(
    hivla, tmp_path, monkeypatch, closed_port
):
    monkeypatch.setenv('HF_HOME', str(tmp_path / 'empty'))
    monkeypatch.setenv('HF_ENDPOINT', closed_port)
    status, result, done = hivla('run', TASK)
    assert status == 2 and 'Cannot download' in result['error']
    assert len(done.stderr.splitlines()) == 1


def test_an_absent_server_gets_one_message(hivla, closed_port):
    status, result, done = hivla('run', TASK, '--set', f'planner.server={closed_port}/v1')
    assert status == 2 and closed_port in result['error'] and len(done.stderr.splitlines()) == 1


def test_a_damaged_policy_stops_the_graph_before_any_task(hivla, tmp_path):
    shutil.copytree(PRETRAINED / 'policy', tmp_path / 'torn')
    (tmp_path / 'torn/policy.onnx').write_bytes(b'torn')
    status, result, done = hivla('run', TASK, '--policy', 'torn')
    assert status == 2 and 'damaged' in result['error'] and 'task ' not in done.stdout


def test_an_export_for_tensorrt_holds_a_policy_that_any_engine_runs(hivla, tmp_path):
    status, result, _ = hivla('export', '--engine', 'tensorrt', '--out', 'new')
    assert (status, result['engine']) == (0, 'tensorrt')
    assert load_policy(tmp_path / 'new', 'openvino').parity_error < 1e-3


def test_the_policy_benchmark_compares_the_same_actions(hivla):
    status, result, _ = hivla('bench', 'policy')
    assert status == 0 and 0 < result['max_error_rad'] < 0.005
    assert result['baseline'].startswith('torch eager') and 'speedup' in result
