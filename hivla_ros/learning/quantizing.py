"""Calibrated INT8: the products with constant weights become integer ones, and nothing else."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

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
_DAMPING = 1e-3


def quantize(source: Path, target: Path, inputs: Iterable[Mapping[str, Array]]) -> None:
    model = onnx.load(source)
    editor = _Editor(model.graph)
    if editor.flows:
        measure(model, [(name, flow) for (name, _), flow in editor.flows.items()], inputs)
        editor.rewrite()
    onnx.save(model, target)


def round_weights(weights: Array, moments: Array | None) -> tuple[Array, Array]:
    """Integers and steps for (outputs, inputs). Inputs that go together make up for each other.

    That is GPTQ: each column's error is handed to the columns still to be rounded.
    """
    step = np.maximum(np.abs(weights).max(1), 1e-12) / 127
    if moments is None:
        return np.rint(weights / step[:, None]), step
    damping = _DAMPING * np.trace(moments) / len(moments) + 1e-12
    shares = np.linalg.cholesky(np.linalg.inv(moments + damping * np.eye(len(moments))))
    columns, errors = weights.T / step, np.zeros(weights.T.shape)
    for index, row in enumerate(shares):
        wanted = columns[index] - row[:index] @ errors[:index]
        columns[index] = np.rint(wanted).clip(-127, 127)
        errors[index] = (wanted - columns[index]) / row[index]
    return columns.T, step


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
        # The first convolution reads bytes, which lose nothing.
        first = next((node for node, _ in sizes if node.op_type == 'Conv'), None)
        return [node for node, size in sizes if size >= least or node is first]

    def _key(self, node: onnx.NodeProto) -> tuple[str, tuple[int, ...] | None]:
        return node.input[0], tuple(self._constants[node.input[1]].dims[2:]) or None

    def rewrite(self) -> None:
        rounded: dict[str, tuple[str, Array]] = {}
        for node in self._graph.node:
            if node.output[0] not in self._products:
                self._nodes.append(node)
                continue
            flow, source = self.flows[self._key(node)], node.input[0]
            if source not in rounded:
                rounded[source] = self._round_input(node, flow)
            self._product(node, flow, *rounded[source])
        replace_nodes(self._graph, self._nodes, list(self._constants.values()))

    def _round_input(self, node: onnx.NodeProto, flow: Flow) -> tuple[str, Array]:
        """The rounded tensor, and what each of its channels has been divided by."""
        name = source = node.input[0]
        factors, step, zero = np.ones(len(flow.mean)), 1.0, 128
        if not flow.is_bytes:
            readers = [self._weights(p) for p in self._products.values() if p.input[0] == name]
            heft = _floored(np.max([np.abs(weights).max((0, 2)) for weights in readers], 0))
            share = _SMOOTHING[node.op_type]
            factors = _floored(np.maximum(flow.high, -flow.low)) ** share / heft ** (1 - share)
            shape = (1, -1, 1, 1) if node.op_type == 'Conv' else (-1,)
            scale = self._constant(f'{name}/by', 1 / factors.reshape(shape))
            source = self._add('Mul', [name, scale], f'{name}/even')
            low, high = (flow.low / factors).min(), (flow.high / factors).max()
            step = max(high - low, 1e-12) / 255
            zero = round(-low / step)
        grid = [
            self._constant(f'{name}/step', np.array(step)),
            self._constant(f'{name}/zero', np.array(zero), np.uint8),
        ]
        integers = self._add('QuantizeLinear', [source, *grid], f'{name}/integers')
        return self._add('DequantizeLinear', [integers, *grid], f'{name}/rounded'), factors

    def _product(self, node: onnx.NodeProto, flow: Flow, source: str, factors: Array) -> None:
        name, is_conv = node.output[0], node.op_type == 'Conv'
        weights = self._weights(node) * factors[:, None]
        spread = np.repeat(factors, weights.shape[2])
        moments = None if flow.moments is None else flow.moments / np.outer(spread, spread)
        integers, step = round_weights(weights.reshape(len(weights), -1), moments)
        # Rounding shifts each output's mean, which the bias takes back.
        error = (integers * step[:, None]).reshape(weights.shape) - weights
        shift = error.sum(2) @ (flow.mean / factors)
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
