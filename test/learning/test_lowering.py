import numpy as np
import onnx
import onnx.parser
import pytest
from small_checkpoints import STORED

from hivla_ros.learning import calibration, exporting
from hivla_ros.learning.blocks import find_seams
from hivla_ros.learning.lowering import Lowering, likely_worst
from hivla_ros.learning.prerounding import nearest_bf16, preround
from hivla_ros.policy.engines import ROUNDED_FROM, onnxruntime_engine, openvino_engine
from hivla_ros.policy.foreign.manifest import read_exported
from hivla_ros.policy.foreign.samples import made_up
from hivla_ros.policy.foreign.staged import Network

ACT = STORED / 'act/exported'
SEEN = made_up(read_exported(ACT), 3)
FRAME = {'image': SEEN[0].images['cam_high']}


@pytest.fixture
def lowering(tmp_path):
    lowering = Lowering(ACT, tmp_path, 'onnxruntime', 1, bf16=True)
    lowering.calibrate(SEEN)
    return lowering


def precisions_of_convolutions(path):
    graph = onnx.load(path).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = [constants.get(node.input[1]) for node in graph.node if node.op_type == 'Conv']
    return [
        'int8' if each is None else 'bf16' if (nearest_bf16(each) == each).all() else 'fp32'
        for each in weights
    ]


def test_a_resnet_parts_between_its_blocks_and_a_transformer_not_at_all():
    assert len(find_seams(ACT / 'camera_0.onnx')) == 5
    assert find_seams(STORED / 'smolvla/exported/camera_0.onnx') == []


def test_each_block_gets_its_own_precision(lowering):
    lowering.lower(['camera_0'], 'bf16', first=2)
    lowering.lower(['camera_0'], 'int8', first=4)
    assert lowering.manifest.blocks == {'camera_0': ['fp32'] * 2 + ['bf16'] * 2 + ['int8'] * 2}
    path = lowering.files['camera_0']
    onnx.checker.check_model(path)
    assert precisions_of_convolutions(path)[:11] == ['fp32'] * 3 + ['bf16'] * 6 + ['int8'] * 2
    exact = onnxruntime_engine.open_graph(ACT / 'camera_0.onnx', 1)(FRAME)['features']
    found = lowering.network.graphs['camera_0'](FRAME)['features']
    assert 0 < np.abs(found - exact).max() < 0.05 * np.abs(exact).max()
    lowering.lower(['camera_0'], 'int8')
    assert lowering.manifest.blocks == {}


def test_openvino_rounds_nothing_before_the_mark(lowering, monkeypatch):
    compiled, compile_part = [], openvino_engine._compile

    def noting(model, threads, floats):
        compiled.append(
            (floats, sum(op.get_type_name() == 'Convolution' for op in model.get_ops()))
        )
        return compile_part(model, threads, 'f32')

    monkeypatch.setattr(openvino_engine, 'has_bf16', lambda: True)
    monkeypatch.setattr(openvino_engine, '_compile', noting)
    lowering.lower(['camera_0'], 'bf16', first=2)
    found = openvino_engine.open_graph(lowering.files['camera_0'], 1, 'bf16')(FRAME)['features']
    assert compiled == [('f32', 3), ('bf16', 9)]
    # Here only the seam itself is rounded.
    unsplit = lowering.network.graphs['camera_0'](FRAME)['features']
    assert np.abs(found - unsplit).max() < 0.005 * np.abs(unsplit).max()


def test_auto_lowers_as_many_last_blocks_as_the_tolerance_allows(lowering, monkeypatch):
    def errors(network, samples):
        manifest = network.manifest
        blocks = manifest.blocks.get('camera_0', [manifest.precisions['camera_0']] * 6)
        is_harmed = set(blocks[:2]) != {'fp32'} or 'int8' in blocks[:5]
        return np.full((2, 14), 0.02 if is_harmed else 0.001)

    monkeypatch.setattr(Network, 'errors', errors)
    lowering.lower_within(['bf16', 'int8'], [], np.ones(14), 0.01)
    assert lowering.manifest.blocks == {'camera_0': ['fp32'] * 2 + ['bf16'] * 3 + ['int8']}
    assert lowering.manifest.precisions['context'] == 'int8'
    nodes = onnx.load(lowering.files['camera_0']).graph.node
    assert sum(ROUNDED_FROM in node.output for node in nodes) == 1


def test_errors_that_vary_count_for_more_than_their_largest():
    assert likely_worst(np.full(8, 0.008)) == pytest.approx(0.008)
    assert likely_worst(np.array([0.001, 0.008] * 4)) > 0.01
    assert likely_worst(np.array([0.001] * 99 + [0.02])) == 0.02


def test_steps_that_fail_the_check_are_undone_from_the_last(lowering, monkeypatch):
    def errors(network, samples):
        is_harmed = samples == ['other frames'] and network.manifest.precisions['context'] == 'int8'
        return np.full((2, 14), 0.02 if is_harmed else 0.001)

    monkeypatch.setattr(Network, 'errors', errors)
    lowering.lower_within(['bf16', 'int8'], [], np.ones(14), 0.01)
    assert lowering.manifest.precisions['context'] == 'int8'
    assert exporting._checked(lowering, ['other frames'], np.ones(14), 0.01).max() == 0.001
    assert lowering.manifest.precisions.items() >= {('context', 'bf16'), ('camera_0', 'int8')}
    assert exporting._checked(lowering, [], np.ones(14), 0.0001).max() == 0.001
    assert set(lowering.manifest.precisions.values()) == {'fp32'}


def test_a_layer_too_wide_to_measure_is_left_for_the_engine_to_round(tmp_path, monkeypatch):
    monkeypatch.setattr(calibration, '_MAX_WIDTH', 0)
    preround(ACT / 'camera_0.onnx', tmp_path / 'rounded', [FRAME])
    exact, rounded = (
        onnxruntime_engine.open_graph(path, 1)(FRAME)['features']
        for path in (ACT / 'camera_0.onnx', tmp_path / 'rounded')
    )
    assert np.array_equal(exact, rounded)


@pytest.mark.parametrize('channels', [8, 160])
def test_prerounding_errs_far_less_than_rounding_to_the_nearest(channels, tmp_path):
    rng = np.random.default_rng(0)

    def run(name, constants):
        model = onnx.parser.parse_model(
            f'<ir_version: 10, opset_import: ["": 20]> one (float[1, {channels}, 12, 12] x) '
            '=> (float[1, 16, 10, 10] y) {y = Conv(x, w, b)}'
        )
        model.graph.initializer.extend(map(onnx.numpy_helper.from_array, constants, 'wb'))
        onnx.save(model, tmp_path / name)
        return onnxruntime_engine.open_graph(tmp_path / name, 1)(fresh)['y']

    levels = rng.uniform(0, 2, (1, channels, 1, 1))
    *seen, fresh = (
        {'x': rng.normal(levels, 0.1, (1, channels, 12, 12)).astype('f')} for _ in 'abc'
    )
    constants = rng.normal(size=(16, channels, 3, 3)).astype('f'), rng.normal(0, 9, 16).astype('f')
    exact, nearest = run('exact', constants), run('nearest', map(nearest_bf16, constants))
    preround(tmp_path / 'exact', tmp_path / 'rounded', seen)
    for tensor in onnx.load(tmp_path / 'rounded').graph.initializer:
        assert not (onnx.numpy_helper.to_array(tensor).view(np.uint32) & 0xFFFF).any()
    found = onnxruntime_engine.open_graph(tmp_path / 'rounded', 1)(fresh)['y']
    assert np.std(found - exact) < np.std(nearest - exact) / 3
