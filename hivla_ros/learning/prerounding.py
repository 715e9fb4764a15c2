"""Calibrated bfloat16: a convolution's weights are rounded so that their errors cancel.

An engine would round each to its nearest. That errs alike at every pixel, so no later layer
averages it away, and it can cost a ResNet more than the rounding of all its activations.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.blocks import convolutions
from hivla_ros.learning.calibration import Flow, measure
from hivla_ros.learning.halving import replace_nodes
from hivla_ros.learning.quantizing import round_in_turn

_RESERVE = 0.01
"""Of the inputs' squared mean. It keeps the last weights from taking all that is left to cancel."""


def preround(source: Path, target: Path, inputs: Iterable[Mapping[str, Array]]) -> None:
    """The weights stay 32-bit floats, of values that bfloat16 holds exactly."""
    model = onnx.load(source)
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = convolutions(model.graph)
    flows = [Flow(tuple(constants[node.input[1]].dims[2:])) for node in nodes]
    measure(model, [(node.input[0], flow) for node, flow in zip(nodes, flows, strict=True)], inputs)
    for node, flow in zip(nodes, flows, strict=True):
        weights, *bias = (numpy_helper.to_array(constants[name]) for name in node.input[1:])
        # Not one with groups, nor one too wide to measure.
        if weights.shape[1] == len(flow.mean) and (moments := flow.moments) is not None:
            offsets = bias[0] if bias else np.zeros(len(weights), 'f')
            rounded = _round(weights, offsets, flow.mean, moments)
            for index, values in enumerate(rounded[: 1 + len(bias)], 1):
                # Under a new name, since an exporter lets equal constants share one.
                node.input[index] = name = f'{node.output[0]}/bf16_{index}'
                constants[name] = numpy_helper.from_array(values, name)
    replace_nodes(model.graph, list(model.graph.node), list(constants.values()))
    onnx.save(model, target)


def nearest_bf16(values: Array) -> Array:
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + np.uint32(0x8000)) & np.uint32(0xFFFF0000)).view(np.float32)


def _round(weights: Array, bias: Array, usual: Array, moments: Array) -> tuple[Array, Array]:
    """The engine rounds the bias too, and the weights make up for that on the usual input."""
    columns, kept = weights.reshape(len(weights), -1).T.astype(float), nearest_bf16(bias)
    mean, owed = np.repeat(usual, weights[0, 0].size), (bias - kept).astype(float)
    reserve = _RESERVE * mean @ mean + 1e-12
    columns += np.outer(mean, owed) / (mean @ mean + reserve)
    columns = round_in_turn(columns, moments, nearest_bf16)
    return columns.T.reshape(weights.shape).astype(np.float32), kept
