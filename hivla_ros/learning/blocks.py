"""A convolutional graph as a chain of blocks, each of which can have a precision of its own."""

from collections.abc import Sequence
from pathlib import Path

import onnx

from hivla_ros.learning.halving import replace_nodes
from hivla_ros.policy.engines import ROUNDED_FROM


def convolutions(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Those over a picture, with constant weights."""
    kernels = {tensor.name for tensor in graph.initializer if len(tensor.dims) == 4}
    return [node for node in graph.node if node.op_type == 'Conv' and node.input[1] in kernels]


def find_seams(path: Path) -> list[str]:
    """The tensors between blocks: a convolution reads each, and nothing passes it by."""
    graph = onnx.load(path).graph
    read = {node.input[0] for node in convolutions(graph)[1:]}
    last_use = {name: place for place, node in enumerate(graph.node) for name in node.input}
    last_use |= {output.name: len(graph.node) for output in graph.output}
    alive, seams = {given.name for given in graph.input}, list[str]()
    for place, node in enumerate(graph.node):
        if alive.intersection(node.input):
            alive = {name for name in (*alive, *node.output) if last_use.get(name, 0) > place}
            if len(alive) == 1 and alive <= read.intersection(node.output):
                seams += alive
    return seams


def splice(sources: Sequence[Path], seams: Sequence[str], exact: int, target: Path) -> None:
    """Takes each block from its own version of the graph. The first `exact` stay in 32 bits."""
    models = {source: onnx.load(source) for source in set(sources)}
    whole = models[sources[0]]
    ends = [*seams, whole.graph.output[0].name]
    nodes, constants, made = list[onnx.NodeProto](), dict[str, onnx.TensorProto](), set[str]()
    for place, (source, end) in enumerate(zip(sources, ends, strict=True)):
        graph = models[source].graph
        block = _leading_to(end, graph, made)
        read = {name for node in block for name in node.input}
        constants |= {tensor.name: tensor for tensor in graph.initializer if tensor.name in read}
        made.update(name for node in block for name in node.output)
        if place and place == exact:
            start = ends[place - 1]
            nodes.append(onnx.helper.make_node('Identity', [start], [ROUNDED_FROM]))
            for node in block:
                node.input[:] = [ROUNDED_FROM if name == start else name for name in node.input]
        nodes += block
    replace_nodes(whole.graph, nodes, list(constants.values()))
    onnx.save(whole, target)


def _leading_to(end: str, graph: onnx.GraphProto, made: set[str]) -> list[onnx.NodeProto]:
    wanted, nodes = {end}, []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            wanted.update(set(node.input) - made)
            nodes.append(node)
    return nodes[::-1]
