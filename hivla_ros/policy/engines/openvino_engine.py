"""OpenVINO on the CPU."""

import functools
import logging
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.engines import ROUNDED_FROM
from hivla_ros.policy.learned import Graph, Precision
from hivla_ros.policy.manifest import GRAPH

# Importing OpenVINO reports to Intel, unless its telemetry package cannot be imported.
sys.modules['openvino_telemetry'] = None  # type: ignore[assignment]
import openvino  # noqa: E402
from openvino import opset13  # noqa: E402

log = logging.getLogger(__name__)


class _Request:
    """A compiled graph, with NumPy views of its own input and output memory."""

    def __init__(self, model: Any, threads: int, **options: str) -> None:
        chosen = {
            # Left alone it picks bfloat16, which strays too far where the policy decides to grasp.
            'INFERENCE_PRECISION_HINT': 'f32',
            'INFERENCE_NUM_THREADS': threads,
            'ENABLE_CPU_PINNING': False,
        }
        compiled = openvino.Core().compile_model(model, 'CPU', chosen | options)
        request = compiled.create_infer_request()
        self.inputs = [tensor.data for tensor in request.input_tensors]
        self.outputs = [tensor.data for tensor in request.output_tensors]
        self.run = functools.partial(request.infer, share_outputs=True)


def has_bf16() -> bool:
    return 'BF16' in openvino.Core().get_property('CPU', 'OPTIMIZATION_CAPABILITIES')


def open_graph(path: Path, threads: int, precision: Precision = 'fp32') -> Graph:
    """`precision` is that of its floats. Any integer products are written in the graph."""
    model, floats = openvino.Core().read_model(path), 'bf16' if precision == 'bf16' else 'f32'
    if floats == 'bf16' and not has_bf16():
        log.warning('This CPU has no bf16, so %s runs in 32 bits, which is slower.', path.name)
        floats = 'f32'
    seams = [out for node in model.get_ops() for out in node.outputs() if ROUNDED_FROM in out.names]
    if floats == 'f32' or not seams:
        return _compile(model, threads, floats)
    first, rest = _split_at(model, seams[0])
    exact, rounded = _compile(first, threads, 'f32'), _compile(rest, threads, floats)
    return lambda inputs: rounded(dict(zip([ROUNDED_FROM], exact(inputs).values(), strict=True)))


def _split_at(model: Any, seam: Any) -> tuple[Any, Any]:
    """The seam crosses as the kernels keep it, in bf16 with channels last, to save reordering."""
    readers = list(seam.get_target_inputs())
    handed = opset13.convert(opset13.transpose(seam, [0, 2, 3, 1]), 'bf16').output(0)
    taken = opset13.parameter(handed.shape, handed.element_type)
    taken.output(0).tensor.set_names({ROUNDED_FROM})
    restored = opset13.transpose(opset13.convert(taken, 'f32'), [0, 3, 1, 2])
    for port in readers:
        port.replace_source_output(restored.output(0))
    first = openvino.Model([handed], model.get_parameters())
    return first, openvino.Model(model.get_results(), [taken])


def _compile(model: Any, threads: int, floats: str) -> Graph:
    request = _Request(model, threads, INFERENCE_PRECISION_HINT=floats)
    buffers = {
        name: buffer
        for port, buffer in zip(model.inputs, request.inputs, strict=True)
        for name in port.names
    }
    names = [result.get_friendly_name().split('/')[0] for result in model.get_results()]
    outputs = dict(zip(names, request.outputs, strict=True))

    def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        for name, values in inputs.items():
            buffers[name][...] = values
        request.run()
        return outputs

    return run


def _stand_in(port: Any) -> Any:
    """A new input of the model, which the port then reads in place of its value."""
    value = port.get_source_output()
    parameter = opset13.parameter(value.shape, value.element_type)
    port.replace_source_output(parameter.output(0))
    return parameter


def _split_off_command(model: Any) -> tuple[Any, Any]:
    """The part that depends on the command alone, and the rest, which takes its results."""
    views, state, tokens = (model.input(name).get_node() for name in ('views', 'state', 'tokens'))
    observed, worded, seam = {views, state}, {tokens}, []
    for node in model.get_ordered_ops():
        sources = node.input_values()
        if any(source.get_node() in observed for source in sources):
            observed.add(node)
            seam += [
                port for port in node.inputs() if port.get_source_output().get_node() in worded
            ]
        elif any(source.get_node() in worded for source in sources):
            worded.add(node)
    encodings = [port.get_source_output() for port in seam]
    stand_ins = [_stand_in(port) for port in seam]
    return (
        openvino.Model(encodings, [tokens]),
        openvino.Model(model.get_results(), [views, state, *stand_ins]),
    )


class OpenVinoEngine:
    """Encodes the command only when it changes."""

    def __init__(self, graph: Path, threads: int) -> None:
        parts = _split_off_command(openvino.Core().read_model(graph))
        # With one thread, the snippets passes of 2026.5 crash on this graph.
        self._command, self._rest = (_Request(p, threads, SNIPPETS_MODE='DISABLE') for p in parts)
        self._encoded = b''

    def __call__(self, inputs: Mapping[str, Array]) -> Array:
        views, state, *encodings = self._rest.inputs
        if (tokens := inputs['tokens'].tobytes()) != self._encoded:
            self._command.inputs[0][...], self._encoded = inputs['tokens'], tokens
            self._command.run()
            for buffer, encoding in zip(encodings, self._command.outputs, strict=True):
                buffer[...] = encoding
        views[...], state[...] = inputs['views'], inputs['state']
        self._rest.run()
        return self._rest.outputs[0].copy()


def open_engine(folder: Path, threads: int) -> OpenVinoEngine:
    return OpenVinoEngine(folder / GRAPH, threads)
