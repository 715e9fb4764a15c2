import json
import shutil

import numpy as np
import onnx
import onnx.parser
import pytest
import yaml
from small_checkpoints import CAMERAS, OPTIONS, STATED, STORED, settings_for, small_rig

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import make_settings
from hivla_ros.data import exporting
from hivla_ros.data.episode import Episode
from hivla_ros.evaluation.replay import replay_policy
from hivla_ros.learning import lowering
from hivla_ros.learning.exporting import Request, export_foreign
from hivla_ros.learning.quantizing import quantize, round_weights
from hivla_ros.policy.engines import openvino_engine
from hivla_ros.policy.engines.tensorrt_engine import why_unavailable
from hivla_ros.policy.foreign.binding import Foreign
from hivla_ros.policy.foreign.samples import made_up
from hivla_ros.policy.foreign.staged import Network, open_network
from hivla_ros.policy.opening import open_policy

RIG = small_rig()


def export(name, out, engine, precision, tolerance=0.05, frames=16):
    settings = settings_for(STORED / name / 'exported')
    settings = make_settings(settings.model_dump(), {'controller.engine': engine})
    foreign = Foreign(settings.policy, settings.foreign, {})
    request = Request(precision, tolerance, made_up(foreign.outline, frames))
    return export_foreign(foreign, foreign.fit(RIG).radians, settings, request, out)


def share_of_weights(path, kind):
    tensors = onnx.load(path).graph.initializer
    sizes = np.array([np.prod(tensor.dims) for tensor in tensors])
    return sizes[[tensor.data_type == kind for tensor in tensors]].sum() / sizes.sum()


@pytest.mark.parametrize('name', OPTIONS)
def test_tensorrt_builds_every_graph_in_fp16(name, tmp_path):
    result = export(name, tmp_path, 'tensorrt', 'fp16', frames=0)
    assert 0 < result['max_error_rad'] < 0.05
    assert share_of_weights(tmp_path / 'camera_0.onnx', onnx.TensorProto.FLOAT16) > 0.7
    if why_unavailable():
        assert {path.stem for path in tmp_path.glob('*.engine')} == set(result['precisions'])


@pytest.mark.parametrize('engine', ['openvino', 'onnxruntime'])
def test_int8_is_calibrated_and_then_runs_with_nothing_stated(engine, tmp_path):
    result = export('act', tmp_path, engine, 'int8')
    assert result['precisions'] == {'camera_0': 'int8', 'context': 'int8', 'head': 'fp32'}
    assert list(result['error_per_joint']) == RIG.joints and result['max_error_rad'] > 1e-4
    for stage in ('camera_0', 'context'):
        assert share_of_weights(tmp_path / f'{stage}.onnx', onnx.TensorProto.INT8) > 0.7
    settings = make_settings({'policy': str(tmp_path), 'controller.engine': engine})
    assert open_policy(settings, RIG).rate == 50


@pytest.mark.parametrize('name', ['act', 'diffusion', 'smolvla'])
def test_over_tolerance_is_refused_and_auto_stays_within_it(name, tmp_path):
    with pytest.raises(HivlaError, match=r'more than 2e-05 rad \(.*_shoulder 0\.\d+'):
        export(name, tmp_path, 'openvino', 'int8', tolerance=2e-5, frames=4)
    assert not list(tmp_path.iterdir())
    result = export(name, tmp_path, 'openvino', 'auto', tolerance=2e-5, frames=4)
    assert result['max_error_rad'] <= 2e-5 and result['precisions']['camera_0'] != 'int8'


@pytest.mark.parametrize(
    ('engine', 'precision', 'message'),
    [
        ('openvino', 'fp16', 'has no fp16'),
        ('torch', 'auto', 'cannot run'),
        ('openvino', 'int8', '--data'),
    ],
)
def test_an_impossible_request_is_refused(tmp_path, engine, precision, message):
    with pytest.raises(BadInputError, match=message):
        export('act', tmp_path, engine, precision, frames=0)


def test_auto_reports_on_frames_that_neither_calibrated_nor_chose(tmp_path, monkeypatch):
    uses, errors = [], Network.errors

    def note(observations):
        uses.append({one.images['cam_high'].tobytes() for one in observations})

    def noting_errors(network, samples):
        note(sample.observation for sample in samples)
        return errors(network, samples)

    monkeypatch.setattr(Network, 'errors', noting_errors)
    monkeypatch.setattr(lowering.Lowering, 'calibrate', lambda _, seen: note(seen))
    monkeypatch.setattr(lowering, 'quantize', lambda source, target, _: shutil.copy(source, target))
    assert export('act', tmp_path, 'onnxruntime', 'auto', frames=6)['frames'] == 2
    calibrated, *trials, reported = uses
    chosen = set().union(*trials)
    assert [len(calibrated), len(chosen), len(reported)] == [2, 2, 2]
    assert len(calibrated | chosen | reported) == 6


def test_bf16_is_never_recorded_where_it_could_not_be_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(openvino_engine, 'has_bf16', lambda: False)
    with pytest.raises(BadInputError, match='This CPU has no bf16. Choose auto, fp32, int8'):
        export('act', tmp_path, 'openvino', 'bf16')
    result = export('act', tmp_path, 'openvino', 'auto', frames=12)
    assert 'int8' in result['precisions'].values() and 'bf16' not in result['precisions'].values()
    # Nor does a better CPU put bf16 between the integer products.
    asked = []
    monkeypatch.setattr(openvino_engine, 'has_bf16', lambda: True)
    monkeypatch.setattr(openvino_engine, 'open_graph', lambda *given: asked.append(given[2]))
    open_network(tmp_path, 'openvino', 1)
    assert asked == ['fp32'] * 3


def test_bf16_on_a_cpu_without_it_says_so(monkeypatch, caplog):
    monkeypatch.setattr(openvino_engine, 'has_bf16', lambda: False)
    openvino_engine.open_graph(STORED / 'act/exported/head.onnx', 1, 'bf16')
    assert 'no bf16, so head.onnx runs in 32 bits' in caplog.text


def rounded_product(folder, inputs, *other_frames):
    """Whether it became an integer product, and its error for each row and output."""
    weights = np.random.default_rng(0).normal(size=(32, 32)).astype('f')
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 20]> '
        'one (float[256, 32] x) => (float[256, 32] y) {y = MatMul(x, w)}'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, 'w'))
    source, target, given = folder / 'exact', folder / 'rounded', {'x': inputs.astype('f')}
    onnx.save(model, source)
    quantize(source, target, [given, *({'x': frame.astype('f')} for frame in other_frames)])
    found = openvino_engine.open_graph(target, 1)(given)['y']
    return share_of_weights(target, onnx.TensorProto.INT8) > 0.5, found - inputs @ weights


def test_int8_spends_its_steps_on_what_varies_and_keeps_zero_exact(tmp_path):
    rng = np.random.default_rng(1)
    inputs = rng.normal(size=(256, 32))
    is_rounded, errors = rounded_product(tmp_path, inputs + rng.normal(0, 100, 32))
    assert is_rounded and errors.std() < 0.15
    is_rounded, errors = rounded_product(tmp_path, (inputs - 0.5).clip(0))
    assert is_rounded and np.abs(errors.mean(0)).max() < 0.005


def test_a_product_with_a_huge_token_stays_in_floats(tmp_path):
    inputs = np.random.default_rng(1).normal(size=(256, 32))
    inputs[0] *= 100
    is_rounded, errors = rounded_product(tmp_path, inputs)
    assert not is_rounded and np.abs(errors).max() < 0.001


@pytest.mark.parametrize(('shared', 'is_rounded'), [(0.1, True), (3, False)])
def test_a_product_whose_rows_are_alike_within_a_frame_stays_in_floats(
    tmp_path, shared, is_rounded
):
    rng = np.random.default_rng(1)
    frames = rng.normal(size=(8, 256, 32)) + rng.normal(0, shared, (8, 1, 32))
    assert rounded_product(tmp_path, *frames)[0] == is_rounded


def test_rounding_makes_use_of_inputs_that_go_together():
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(500, 150)).cumsum(1), rng.normal(size=(8, 150))

    def error(moments):
        integers, step = round_weights(weights, moments)
        assert np.abs(integers).max() <= 127 and (integers == integers.round()).all()
        return np.std(inputs @ (integers * step[:, None] - weights).T)

    assert error(inputs.T @ inputs) < error(None) / 2


@pytest.fixture
def episode():
    pictures = np.random.default_rng(0).integers(0, 255, (12, 1, 1, 3), np.uint8)
    states = RIG.start_pose + np.linspace(0, -0.2, 12)[:, None]
    return Episode(
        'take', 50, RIG.joints, CAMERAS, ['pass the cube'] * 12, states, states,
        lambda: (dict.fromkeys(CAMERAS, np.tile(colour, (64, 96, 1))) for colour in pictures),
        gripper_convention='servo_angle', task='pass the cube',
    )  # fmt: skip


def test_the_command_compares_on_the_users_episodes(hivla, tmp_path, episode):
    exporting.export([episode], tmp_path / 'data', 'lerobot')
    (tmp_path / 'rig.yaml').write_text(yaml.safe_dump(json.loads(RIG.model_dump_json())))
    words = ['export', '--policy', STORED / 'act/exported', '--rig', 'rig.yaml']
    words += ['--data', 'data', '--frames', 3, '--engine', 'openvino']
    words += [f'--set=foreign.{key}={value}' for key, value in STATED.items()]
    status, result, _ = hivla(
        *words, '--out', 'strict', '--precision', 'int8', '--tolerance', '.001'
    )
    assert status == 1 and 'right_waist' in result['error'] and not (tmp_path / 'strict').exists()
    status, result, _ = hivla(*words, '--out', 'fast', '--tolerance', '0.05')
    assert (status, result['frames'], len(result['error_per_joint'])) == (0, 3, 14)


def test_a_checkpoint_is_replayed_in_the_recordings_units(episode):
    def gripper_error(units):
        result = replay_policy(settings_for(STORED / 'act/exported', gripper=units), [episode])
        assert result['frames'] == 12
        return result['error_per_joint']['left_gripper']

    assert gripper_error('0..1') > 0.05 and gripper_error('0..1') != gripper_error('1..0')
    with pytest.raises(BadInputError, match='foreign.gripper'):
        gripper_error('')


def test_a_wrong_engine_is_not_its_own_reference(tmp_path, monkeypatch):
    open_graph = openvino_engine.open_graph

    def open_wrongly(*given):
        graph = open_graph(*given)
        return lambda inputs: {name: values + 1 for name, values in graph(inputs).items()}

    monkeypatch.setattr(openvino_engine, 'open_graph', open_wrongly)
    with pytest.raises(HivlaError, match='Nothing was written'):
        export('act', tmp_path, 'openvino', 'fp32', frames=3)
