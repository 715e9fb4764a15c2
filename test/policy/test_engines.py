import json
import shutil
import subprocess
import sys

import pytest
from safetensors.numpy import load_file, save_file

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import PRETRAINED
from hivla_ros.policy.engines import load_policy
from hivla_ros.policy.manifest import read_manifest
from hivla_ros.rig.description import Gripper


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(PRETRAINED / 'policy', tmp_path / 'policy')


@pytest.mark.parametrize('engine', ['torch', 'onnxruntime', 'openvino'])
def test_each_cpu_engine_reproduces_the_samples(engine):
    assert load_policy(PRETRAINED / 'policy', engine).parity_error < 1e-3


@pytest.mark.parametrize('shift', [0.01, float('nan')])
def test_an_engine_that_disagrees_is_not_armed(folder, shift):
    samples = load_file(folder / 'samples.safetensors')
    samples['chunk'][-1, -1, 3] += shift
    save_file(samples, folder / 'samples.safetensors')
    with pytest.raises(BadInputError, match='differs from its samples'):
        load_policy(folder)


@pytest.mark.parametrize(
    ('name', 'engine'),
    [
        ('policy.onnx', 'openvino'),
        ('policy.onnx', 'onnxruntime'),
        ('weights.safetensors', 'torch'),
        ('samples.safetensors', 'auto'),
        ('manifest.json', 'auto'),
    ],
)
def test_a_truncated_file_is_reported(folder, name, engine):
    (folder / name).write_bytes((folder / name).read_bytes()[:900])
    with pytest.raises(BadInputError, match='damaged|cannot be parsed'):
        load_policy(folder, engine)


def test_a_manifest_that_does_not_fit_its_graph_is_reported(folder):
    manifest = json.loads((folder / 'manifest.json').read_text())
    (folder / 'manifest.json').write_text(json.dumps(manifest | {'image_size': [64, 48]}))
    with pytest.raises(BadInputError, match='damaged'):
        load_policy(folder)


def test_a_policy_for_another_rig_is_refused(rig):
    one_arm = rig.model_copy(update={'arms': {'left': rig.arms['left']}, 'cameras': {}})
    with pytest.raises(BadInputError, match='needs a camera cam_high.*its joints'):
        load_policy(PRETRAINED / 'policy').manifest.check_against(one_arm)


def test_running_a_policy_loads_no_torch_simulator_or_telemetry():
    script = (
        'import sys; from hivla_ros.policy.engines import load_policy; '
        'from hivla_ros.contract.settings import PRETRAINED; '
        'load_policy(PRETRAINED / "policy", "openvino"); '
        'print(list(filter(sys.modules.get, ["torch", "mujoco", "openvino_telemetry"])))'
    )
    assert subprocess.check_output([sys.executable, '-c', script], text=True).strip() == '[]'


def test_the_shipped_weights_stay_small():
    assert sum(path.stat().st_size for path in PRETRAINED.glob('*/*')) < 40e6


def test_a_policy_from_a_rig_with_other_end_stops_is_refused(rig):
    manifest = read_manifest(PRETRAINED / 'policy')
    stops = {'left_gripper': rig.arms['left'].gripper}
    manifest.model_copy(update={'gripper_stops': stops}).check_against(rig)
    stops = {'left_gripper': Gripper(closed=-0.62, open=1.49)}
    with pytest.raises(BadInputError, match='left gripper closes at -0.62'):
        manifest.model_copy(update={'gripper_stops': stops}).check_against(rig)
