"""Calibrated INT8: the products with constant weights become integer ones, and nothing else."""

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.calibration import Flow, measure
from hivla_ros.learning.halving import replace_nodes

_MIN_SHARE = 0.02
"""Weights this much fewer than the most average too little noise away, so they stay in floats.

In a ResNet those are the first stage, which would cause two thirds of the error.
"""
_SMOOTHING = {'Conv': 0.8, 'MatMul': 0.7}
"""How much of the channels' unevenness is moved into the weights."""
_LEAST = 0.1
"""A channel that was quiet in calibration still gets this share of the usual range."""
_EARLY = 0.1
"""This share of the products, the first, stays in floats: all the others magnify its errors.

In SmolVLA's vision tower, the first layer would cause a third of the squared error.
"""
_MAX_NOISE = 0.03
"""So does one whose usual output would be this much noise, as when a few tokens are huge."""
_MAX_LIKENESS = 0.3
"""And one whose rows are much alike within a frame, as attention's results can be.

They all err the same way, and each frame of calibration shows little more than one of them.
"""
_DAMPING = 1e-3
_BLOCK = 64


class _Grid(NamedTuple):
    """How a tensor is rounded, once each channel has been centred and divided by its factor."""

    centre: Array
    factors: Array
    step: float
    zero: int


def quantize(source: Path, target: Path, inputs: Iterable[Mapping[str, Array]]) -> None:
    model = onnx.load(source)
    editor = _Editor(model.graph)
    if editor.flows:
        measure(model, [(name, flow) for (name, _), flow in editor.flows.items()], inputs)
        editor.rewrite()
    onnx.save(model, target)


def round_weights(weights: Array, moments: Array | None) -> tuple[Array, Array]:
    """Integers and steps for (outputs, inputs)."""
    step = np.maximum(np.abs(weights).max(1), 1e-12) / 127
    if moments is None:
        return np.rint(weights / step[:, None]), step
    columns = round_in_turn(weights.T / step, moments, lambda row: np.rint(row).clip(-127, 127))
    return columns.T, step


def round_in_turn(columns: Array, moments: Array, nearest: Callable[[Array], Array]) -> Array:
    """Of (inputs, outputs). Inputs that go together make up for each other.

    That is GPTQ: each column's error is handed to the columns still to be rounded.
    """
    damping = _DAMPING * np.trace(moments) / len(moments) + 1e-12
    shares = np.linalg.cholesky(np.linalg.inv(moments + damping * np.eye(len(moments))))
    columns, errors = columns.copy(), np.zeros(columns.shape)
    for start in range(0, len(shares), _BLOCK):
        block = slice(start, start + _BLOCK)
        columns[block] -= shares[block, :start] @ errors[:start]
        for index, row in enumerate(shares[block], start):
            wanted = columns[index] - row[start:index] @ errors[start:index]
            columns[index] = nearest(wanted)
            errors[index] = (wanted - columns[index]) / row[index]
    return columns


class _Editor:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph, self._nodes = graph, list[onnx.NodeProto]()
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._products = {node.output[0]: node for node in self._worthwhile()}
        self.flows = {self._key(node): Flow(self._key(node)[1]) for node in self._products.values()}

    def _worthwhile(self) -> list[onnx.NodeProto]:
        ranks = {'Conv': 4, 'MatMul': 2}
        shapes = [
            (node, self._constants[node.input[1]].dims)
            for node in self._graph.node
            if node.op_type in ranks and node.input[1] in self._constants
        ]
        sizes = [(node, math.prod(d)) for node, d in shapes if len(d) == ranks[node.op_type]]
        least = _MIN_SHARE * max((size for _, size in sizes), default=0)
        return [node for node, size in sizes if size >= least]

    def _key(self, node: onnx.NodeProto) -> tuple[str, tuple[int, ...] | None]:
        return node.input[0], tuple(self._constants[node.input[1]].dims[2:]) or None

    def rewrite(self) -> None:
        grids = {key[0]: self._grid(key[0], flow) for key, flow in self.flows.items()}
        early = list(self._products)[: int(_EARLY * len(self._products))]
        rounded: dict[str, str] = {}
        for node in self._graph.node:
            if node.output[0] not in self._products:
                self._nodes.append(node)
                continue
            flow, grid = self.flows[self._key(node)], grids[source := node.input[0]]
            is_touchy = node.output[0] in early or flow.likeness > _MAX_LIKENESS
            if is_touchy or self._is_noisy(node, flow, grid):
                self._nodes.append(node)
                continue
            if source not in rounded:
                rounded[source] = self._round_input(node, grid)
            self._product(node, flow, rounded[source], grid)
        replace_nodes(self._graph, self._nodes, list(self._constants.values()))

    def _grid(self, name: str, flow: Flow) -> _Grid:
        readers = [node for node in self._products.values() if node.input[0] == name]
        heft = _floored(np.max([np.abs(self._weights(node)).max((0, 2)) for node in readers], 0))
        share = _SMOOTHING[readers[0].op_type]
        factors = _floored(np.maximum(flow.high, -flow.low)) ** share / heft ** (1 - share)
        low, high = (flow.low / factors).min(), (flow.high / factors).max()
        step = max(high - low, 1e-12) / 255
        # Zero stays on the grid: after a GELU or a ReLU, most values would share its error.
        centre = np.rint(flow.centre / factors / step) * step * factors
        return _Grid(centre, factors, step, round(-low / step))

    def _is_noisy(self, node: onnx.NodeProto, flow: Flow, grid: _Grid) -> bool:
        if not flow.some_rows:
            return False
        weights = self._weights(node)[..., 0]
        usual = np.median(np.linalg.norm(flow.some_rows @ weights.T, axis=1))
        noise = np.linalg.norm(weights * grid.factors) * grid.step / math.sqrt(12)
        return bool(noise > _MAX_NOISE * usual)

    def _round_input(self, node: onnx.NodeProto, grid: _Grid) -> str:
        name, shape = node.input[0], (1, -1, 1, 1) if node.op_type == 'Conv' else (-1,)
        scale = self._constant(f'{name}/by', 1 / grid.factors.reshape(shape))
        source = self._add('Mul', [name, scale], f'{name}/even')
        if grid.centre.any():
            offset = self._constant(f'{name}/offset', -grid.centre / grid.factors)
            source = self._add('Add', [source, offset], f'{name}/centred')
        marks = [
            self._constant(f'{name}/step', np.array(grid.step)),
            self._constant(f'{name}/zero', np.array(grid.zero), np.uint8),
        ]
        integers = self._add('QuantizeLinear', [source, *marks], f'{name}/integers')
        return self._add('DequantizeLinear', [integers, *marks], f'{name}/rounded')

    def _product(self, node: onnx.NodeProto, flow: Flow, source: str, grid: _Grid) -> None:
        name, is_conv, factors = node.output[0], node.op_type == 'Conv', grid.factors
        weights = self._weights(node) * factors[:, None]
        spread = np.repeat(factors, weights.shape[2])
        if (moments := flow.moments) is not None:
            moments /= np.outer(spread, spread)
        integers, step = round_weights(weights.reshape(len(weights), -1), moments)
        # Centring and rounding shift each output's mean, which the bias takes back.
        kept = (integers * step[:, None]).reshape(weights.shape).sum(2)
        shift = kept @ ((flow.mean - grid.centre) / factors)
        shift -= weights.sum(2) @ (flow.mean / factors)
        stored = (integers if is_conv else integers.T).reshape(self._constants[node.input[1]].dims)
        parts = [
            self._constant(f'{name}/weights', stored, np.int8),
            self._constant(f'{name}/steps', step),
            self._constant(f'{name}/zeros', 0 * step, np.int8),
        ]
        rounded = self._add('DequantizeLinear', parts, f'{name}/matrix', axis=0 if is_conv else 1)
        if is_conv:
            bias = numpy_helper.to_array(self._constants[node.input[2]]) if node.input[2:] else 0
            inputs = [source, rounded, self._constant(f'{name}/bias', bias - shift)]
            self._add('Conv', inputs, name)
            self._nodes[-1].attribute.extend(node.attribute)
        else:
            product = self._add('MatMul', [source, rounded], f'{name}/product')
            self._add('Add', [product, self._constant(f'{name}/bias', -shift)], name)

    def _weights(self, node: onnx.NodeProto) -> Array:
        """(outputs, channels, places in the kernel)."""
        weights = numpy_helper.to_array(self._constants[node.input[1]])
        return (
            weights.T[..., None] if weights.ndim == 2 else weights.reshape(*weights.shape[:2], -1)
        )

    def _constant(self, name: str, values: Array, kind: type = np.float32) -> str:
        self._constants[name] = numpy_helper.from_array(values.astype(kind), name)
        return name

    def _add(self, kind: str, inputs: list[str], output: str, axis: int | None = None) -> str:
        self._nodes.append(helper.make_node(kind, inputs, [output], axis=axis))
        return output


def _floored(sizes: Array) -> Array:
    return np.maximum(sizes, _LEAST * sizes.mean() + 1e-12)
