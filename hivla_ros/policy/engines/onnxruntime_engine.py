"""ONNX Runtime on the CPU, for machines that OpenVINO does not serve."""

from pathlib import Path

import onnxruntime

from hivla_ros.policy.learned import Engine
from hivla_ros.policy.manifest import GRAPH


def open_engine(folder: Path, threads: int) -> Engine:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning between chunks would take a core from the tick.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    session = onnxruntime.InferenceSession(folder / GRAPH, options, ['CPUExecutionProvider'])
    return lambda inputs: session.run(None, inputs)[0]
