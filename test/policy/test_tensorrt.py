"""Building is tested for real. Running needs a GPU, so without one it meets a stand-in for CUDA."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import PRETRAINED
from hivla_ros.policy.engines import cuda, load_policy, tensorrt_engine

GRAPH = PRETRAINED / 'policy/policy.onnx'
OBSTACLE = tensorrt_engine.why_unavailable()


@pytest.mark.skipif(OBSTACLE is not None, reason=str(OBSTACLE))
def test_the_engine_runs_on_this_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    for _ in ('built', 'from the cache'):
        assert load_policy(GRAPH.parent, 'tensorrt').parity_error < 0.005
        assert len(list(tmp_path.glob('hivla_ros/*.engine'))) == 1


@pytest.mark.skipif(OBSTACLE is None, reason='there is a GPU')
def test_asking_for_tensorrt_with_no_gpu_does_not_fall_back():
    with pytest.raises(BadInputError, match='cannot run'):
        load_policy(GRAPH.parent, 'tensorrt')


def test_the_shipped_policy_builds_into_a_real_engine():
    assert len(tensorrt_engine.build(GRAPH)) > GRAPH.stat().st_size / 2


def test_a_graph_that_tensorrt_cannot_parse_is_reported(tmp_path):
    (tmp_path / 'policy.onnx').write_bytes(b'not a graph')
    with pytest.raises(BadInputError, match='cannot read'):
        tensorrt_engine.build(tmp_path / 'policy.onnx')


def test_the_cache_is_keyed_on_model_version_and_gpu_and_heals(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    builds, graph = [], tmp_path / 'graph'
    monkeypatch.setattr(tensorrt_engine, 'build', lambda path: builds.append(path) or b'plan')
    runtime = SimpleNamespace(
        deserialize_cuda_engine=lambda plan: 'engine' if plan == b'plan' else None
    )

    def builds_after_loading(gpu='A'):
        assert tensorrt_engine.cached_engine(graph, gpu, runtime) == 'engine'
        return len(builds)

    graph.write_bytes(b'one')
    assert [builds_after_loading(), builds_after_loading(), builds_after_loading('B')] == [1, 1, 2]
    graph.write_bytes(b'two')
    assert builds_after_loading() == 3
    monkeypatch.setattr(tensorrt_engine.library()[0], '__version__', '99')
    assert builds_after_loading() == 4
    tensorrt_engine.cache_path(graph, 'A').write_bytes(b'torn')
    assert builds_after_loading() == 5


class CudaInHostMemory:
    """Work runs only on a synchronise, and captured work only when its graph is launched."""

    def __init__(self, real):
        self.real, self.ok = real, real.cudaError_t.cudaSuccess
        self.memory, self.queue, self.capture = [], [], None

    def __getattr__(self, name):
        return getattr(self.real, name)

    def submit(self, work):
        (self.queue if self.capture is None else self.capture).append(work)
        return (self.ok,)

    def cudaMalloc(self, size):
        self.memory.append(ctypes.create_string_buffer(size))
        return self.ok, ctypes.addressof(self.memory[-1])

    cudaMallocHost = cudaMalloc

    def cudaStreamCreate(self):
        return self.ok, 1

    def cudaMemcpyAsync(self, to, source, size, kind, stream):
        return self.submit(lambda: ctypes.memmove(to, source, size))

    def cudaStreamBeginCapture(self, stream, mode):
        self.capture = []
        return (self.ok,)

    def cudaStreamEndCapture(self, stream):
        graph, self.capture = self.capture, None
        return self.ok, graph

    def cudaGraphInstantiate(self, graph, flags):
        return self.ok, graph

    def cudaGraphLaunch(self, graph, stream):
        self.queue += graph
        return (self.ok,)

    def cudaStreamSynchronize(self, stream):
        while self.queue:
            self.queue.pop(0)()
        return (self.ok,)


def test_the_graph_uploads_computes_and_downloads_on_each_call(monkeypatch):
    device = CudaInHostMemory(cuda.cudart)
    monkeypatch.setattr(cuda, 'cudart', device)
    source, result, enqueued = cuda.Buffer((1, 3), np.int32), cuda.Buffer((1, 3), np.int32), []

    def enqueue(stream):
        enqueued.append(stream)
        device.submit(lambda: ctypes.memmove(result.device, source.device, result.size))

    run = cuda.GraphRunner({'x': source}, {'y': result}, enqueue)
    assert run({'x': np.array([[1, 2, 3]])})['y'].tolist() == [[1, 2, 3]]
    assert run({'x': np.array([[4, 5, 6]])})['y'].tolist() == [[4, 5, 6]]
    source.array[...] = result.array[...] = 0
    assert run({})['y'].tolist() == [[4, 5, 6]], 'an input that is left out stays on the device'
    assert len(enqueued) == 2, 'once to warm up and once to capture'


def test_a_cuda_error_is_named():
    with pytest.raises(HivlaError, match='cudaErrorMemoryAllocation'):
        cuda.checked((cuda.cudart.cudaError_t.cudaErrorMemoryAllocation, None))
