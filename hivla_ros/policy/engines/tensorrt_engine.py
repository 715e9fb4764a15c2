"""TensorRT 10, 11 and RTX, through the part of the API that they share."""

import functools
import hashlib
import importlib
import importlib.util
import logging
import mmap
import os
import platform
import re
from pathlib import Path
from typing import Any

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.policy.engines import cache_folder
from hivla_ros.policy.learned import Engine, Graph, Precision, whole_policy
from hivla_ros.policy.manifest import GRAPH

log = logging.getLogger(__name__)
_RTX_CAPABILITIES = r' sm(86|89|12\d) '


def installed_flavour() -> str | None:
    return next(filter(importlib.util.find_spec, ['tensorrt', 'tensorrt_rtx']), None)


def why_unavailable() -> str | None:
    """What keeps an engine from running here, if anything."""
    if installed_flavour() is None:
        return 'TensorRT is not installed'
    try:
        from hivla_ros.policy.engines.cuda import gpu_name
    except ImportError:
        return 'cuda-bindings is not installed'
    gpu = gpu_name()
    if gpu and installed_flavour() == 'tensorrt_rtx' and not re.search(_RTX_CAPABILITIES, gpu):
        return f'TensorRT-RTX does not support the {gpu}'
    return None if gpu else 'there is no NVIDIA GPU'


@functools.cache
def library() -> tuple[Any, Any]:
    """The TensorRT module, and the one logger that must outlive all its objects."""
    trt = importlib.import_module(installed_flavour() or 'tensorrt')
    return trt, trt.Logger(trt.Logger.ERROR)


def build(graph: Path) -> bytes:
    """A serialised engine. TensorRT-RTX needs no GPU for this."""
    trt, logger = library()
    builder = trt.Builder(logger)
    # Strong typing is incomplete before 10.12, as on Jetson. There a half graph needs a flag.
    version = tuple(map(int, trt.__version__.split('.')[:2]))
    strong = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    weak = (10, 0) <= version < (10, 12)
    network = builder.create_network(0 if weak else strong)
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(graph)):
        causes = '; '.join(parser.get_error(index).desc() for index in range(parser.num_errors))
        raise BadInputError(f'TensorRT cannot read {graph}: {causes}. Export it again.')
    config = builder.create_builder_config()
    # TF32 keeps ten bits of each mantissa, too few to be sure of passing the parity check.
    config.clear_flag(trt.BuilderFlag.TF32)
    if weak and _has_halves(trt, network):
        config.set_flag(trt.BuilderFlag.FP16)
        config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise HivlaError(f'TensorRT could not build {graph}. Its own message is above.')
    return bytes(plan)


def _has_halves(trt: Any, network: Any) -> bool:
    layers = map(network.get_layer, range(network.num_layers))
    return any(layer.get_output(0).dtype == trt.float16 for layer in layers)


def cache_path(graph: Path, gpu: str) -> Path:
    """In the user's cache, never in a policy folder: an engine is code, so only ours are loaded."""
    trt, _ = library()
    target = f'{trt.__name__} {trt.__version__} {gpu} {platform.system()} {platform.machine()}'
    key = hashlib.sha256(target.encode())
    # A large graph keeps its weights in a second file.
    for path in (graph, *graph.parent.glob(f'{graph.name}.data')):
        with path.open('rb') as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            key.update(content)
    return cache_folder() / f'{key.hexdigest()}.engine'


def cached_engine(graph: Path, gpu: str, runtime: Any) -> Any:
    path = cache_path(graph, gpu)
    if path.exists() and (engine := runtime.deserialize_cuda_engine(path.read_bytes())):
        return engine
    log.info('Building a TensorRT engine for %s. It is kept for next time.', gpu)
    plan = build(graph)
    engine = runtime.deserialize_cuda_engine(plan)
    if engine is None:
        raise HivlaError(f'TensorRT cannot run on {gpu}. Set controller.engine to openvino.')
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f'.{os.getpid()}')
    partial.write_bytes(plan)
    partial.replace(path)
    return engine


class _Context:
    """Keeps the runtime and engine alive for as long as their execution context."""

    def __init__(self, graph: Path, gpu: str) -> None:
        trt, logger = library()
        self.runtime = trt.Runtime(logger)
        self.engine = cached_engine(graph, gpu, self.runtime)
        self.execution = self.engine.create_execution_context()
        if self.execution is None:
            raise HivlaError('TensorRT could not start its engine. Check the free GPU memory.')

    def enqueue(self, stream: int) -> None:
        if not self.execution.execute_async_v3(stream_handle=stream):
            raise HivlaError('TensorRT could not start inference. Its own message is above.')


def open_graph(path: Path, threads: int, precision: Precision = 'fp32') -> Graph:
    if obstacle := why_unavailable():
        raise BadInputError(f'The tensorrt engine cannot run: {obstacle}. Choose another engine.')
    from hivla_ros.policy.engines import cuda

    trt, _ = library()
    context = _Context(path, str(cuda.gpu_name()))
    engine, buffers = context.engine, {}
    for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
        shape, dtype = (
            tuple(engine.get_tensor_shape(name)),
            trt.nptype(engine.get_tensor_dtype(name)),
        )
        buffers[name] = cuda.Buffer(shape, dtype)
        if not context.execution.set_tensor_address(name, buffers[name].device):
            raise HivlaError(f'TensorRT refused the buffer for {name}. Its own message is above.')
    inputs = [name for name in buffers if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT]
    return cuda.GraphRunner({name: buffers.pop(name) for name in inputs}, buffers, context.enqueue)


def open_engine(folder: Path, threads: int) -> Engine:
    return whole_policy(open_graph(folder / GRAPH, threads))
