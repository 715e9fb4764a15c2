"""OpenVINO on the CPU."""

import sys
from collections.abc import Mapping
from pathlib import Path

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.manifest import GRAPH

# Importing OpenVINO reports to Intel, unless its telemetry package cannot be imported.
sys.modules['openvino_telemetry'] = None  # type: ignore[assignment]
import openvino  # noqa: E402


class OpenVinoEngine:
    def __init__(self, graph: Path, threads: int) -> None:
        options = {
            # Left alone it picks bfloat16, which strays too far where the policy decides to grasp.
            'INFERENCE_PRECISION_HINT': 'f32',
            'INFERENCE_NUM_THREADS': threads,
            'ENABLE_CPU_PINNING': False,
            # With one thread, the attention-fusing pass of 2026.5 crashes on this graph.
            'SNIPPETS_MODE': 'DISABLE',
        }
        compiled = openvino.Core().compile_model(graph, 'CPU', options)
        request = compiled.create_infer_request()
        self._inputs = {port.any_name: request.get_tensor(port).data for port in compiled.inputs}
        self._output = request.get_output_tensor().data
        self._request = request

    def __call__(self, inputs: Mapping[str, Array]) -> Array:
        for name, buffer in self._inputs.items():
            buffer[...] = inputs[name]
        self._request.infer(share_outputs=True)
        return self._output.copy()


def open_engine(folder: Path, threads: int) -> OpenVinoEngine:
    return OpenVinoEngine(folder / GRAPH, threads)
