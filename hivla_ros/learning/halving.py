"""FP16 for TensorRT, written into the graph, since its newer versions have no flag for it."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_PRODUCTS = {'Conv', 'ConvTranspose', 'Gemm', 'MatMul'}
_FOLLOWERS = {
    *('Add', 'Mul', 'Relu', 'Gelu', 'Sigmoid', 'Softmax', 'MaxPool'),
    *('Reshape', 'Transpose', 'Slice', 'Concat', 'Squeeze', 'Unsqueeze'),
}
"""These stay in halves if all their data is. So norms and residual streams keep their range."""
_LARGEST = float(np.finfo(np.float16).max)


def halve(source: Path, target: Path) -> None:
    """Inputs and outputs stay 32-bit."""
    model = onnx.shape_inference.infer_shapes(onnx.load(source))
    graph = model.graph
    constants = {t.name: t for t in graph.initializer if t.data_type == TensorProto.FLOAT}
    described = (*graph.input, *graph.value_info, *graph.output)
    floats = {x.name for x in described if x.type.tensor_type.elem_type == TensorProto.FLOAT}
    floats |= constants.keys()
    nodes, born_half, available = list[onnx.NodeProto](), set[str](), set[str]()

    def as_half(name: str) -> str:
        half = f'{name}/half'
        if half not in available and name in constants:
            values = numpy_helper.to_array(constants[name]).clip(-_LARGEST, _LARGEST)
            graph.initializer.append(numpy_helper.from_array(values.astype(np.float16), half))
        elif half not in available:
            nodes.append(helper.make_node('Cast', [name], [half], to=TensorProto.FLOAT16))
        available.add(half)
        return half

    def restore(name: str) -> None:
        if name in born_half and name not in available:
            nodes.append(helper.make_node('Cast', [f'{name}/half'], [name], to=TensorProto.FLOAT))
            available.add(name)

    for node in graph.node:
        data = [name for name in node.input if name in floats and name not in constants]
        follows = node.op_type in _FOLLOWERS and born_half.issuperset(data)
        if data and (follows or node.op_type in _PRODUCTS):
            node.input[:] = [as_half(name) if name in floats else name for name in node.input]
            born_half.add(node.output[0])
            node.output[0] += '/half'
            available.add(node.output[0])
        else:
            for name in node.input:
                restore(name)
        nodes.append(node)
    for output in graph.output:
        restore(output.name)
    replace_nodes(graph, nodes, list(graph.initializer))
    onnx.save(model, target)


def replace_nodes(
    graph: onnx.GraphProto, nodes: list[onnx.NodeProto], constants: list[TensorProto]
) -> None:
    """Drops the constants that no node reads."""
    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in constants if tensor.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
