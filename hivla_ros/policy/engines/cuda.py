"""The few CUDA runtime calls that an engine needs: pinned buffers, one stream and one graph."""

import ctypes
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from cuda.bindings import runtime as cudart

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError


def checked(result: tuple[Any, ...]) -> Any:
    """The value of a runtime call, which returns its status first."""
    status, *values = result
    if status != cudart.cudaError_t.cudaSuccess:
        raise HivlaError(f'CUDA reports {status.name}. Check the GPU with nvidia-smi.')
    return values[0] if values else None


def gpu_name() -> str | None:
    """The first GPU with its compute capability and CUDA's version; None if there is none."""
    status, count = cudart.cudaGetDeviceCount()
    if status != cudart.cudaError_t.cudaSuccess or not count:
        return None
    gpu = checked(cudart.cudaGetDeviceProperties(0))
    name = gpu.name.rstrip(b'\0').decode()
    return f'{name} sm{gpu.major}{gpu.minor} cuda{checked(cudart.cudaRuntimeGetVersion())}'


class Buffer:
    """Pinned host memory and device memory of one size. Both last as long as the process."""

    def __init__(self, shape: Sequence[int], dtype: Any) -> None:
        self.size = math.prod(shape) * np.dtype(dtype).itemsize
        self.pinned = int(checked(cudart.cudaMallocHost(self.size)))
        self.device = int(checked(cudart.cudaMalloc(self.size)))
        memory = (ctypes.c_byte * self.size).from_address(self.pinned)
        self.array = np.frombuffer(memory, dtype).reshape(shape)


class GraphRunner:
    """Compute and download, captured once and replayed with a single launch."""

    def __init__(
        self,
        inputs: Mapping[str, Buffer],
        outputs: Mapping[str, Buffer],
        enqueue: Callable[[int], None],
    ) -> None:
        self._inputs, self._outputs, self._enqueue = inputs, outputs, enqueue
        self._stream = checked(cudart.cudaStreamCreate())
        self._upload(dict.fromkeys(inputs, np.zeros(())))
        # TensorRT finishes setting itself up on its first run, which a capture must not see.
        self._submit()
        checked(cudart.cudaStreamSynchronize(self._stream))
        mode = cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        checked(cudart.cudaStreamBeginCapture(self._stream, mode))
        self._submit()
        graph = checked(cudart.cudaStreamEndCapture(self._stream))
        self._graph = checked(cudart.cudaGraphInstantiate(graph, 0))

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        self._upload(inputs)
        checked(cudart.cudaGraphLaunch(self._graph, self._stream))
        checked(cudart.cudaStreamSynchronize(self._stream))
        return {name: buffer.array for name, buffer in self._outputs.items()}

    def _upload(self, inputs: Mapping[str, Array]) -> None:
        """Outside the graph, so that an input which has not changed stays on the device."""
        up, stream = cudart.cudaMemcpyKind.cudaMemcpyHostToDevice, self._stream
        for name, values in inputs.items():
            buffer = self._inputs[name]
            buffer.array[...] = values
            checked(cudart.cudaMemcpyAsync(buffer.device, buffer.pinned, buffer.size, up, stream))

    def _submit(self) -> None:
        down, stream = cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost, self._stream
        self._enqueue(int(stream))
        for out in self._outputs.values():
            checked(cudart.cudaMemcpyAsync(out.pinned, out.device, out.size, down, stream))
