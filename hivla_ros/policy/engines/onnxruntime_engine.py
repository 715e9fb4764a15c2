"""ONNX Runtime on the CPU, for machines that OpenVINO does not serve."""

from collections.abc import Mapping
from pathlib import Path

import onnxruntime

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.learned import Engine, Graph, Precision, whole_policy
from hivla_ros.policy.manifest import GRAPH


def open_graph(path: Path, threads: int, precision: Precision = 'fp32') -> Graph:
    """A graph marked bf16 holds 32-bit floats, and here it runs in them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    # Spinning between chunks would take a core from the tick.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    session = onnxruntime.InferenceSession(path, options, ['CPUExecutionProvider'])
    names, held = [output.name for output in session.get_outputs()], dict[str, Array]()

    def run(inputs: Mapping[str, Array]) -> dict[str, Array]:
        held.update(inputs)
        return dict(zip(names, session.run(None, held), strict=True))

    return run


def open_engine(folder: Path, threads: int) -> Engine:
    return whole_policy(open_graph(folder / GRAPH, threads))
