"""Measures what flows into a graph's products, on real observations."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from hivla_ros.contract.arrays import Array

_PATCHES, _ROWS, _KEPT_ROWS = 2000, 256, 8
_MAX_PATCH = 1200
"""Wider products are slow to measure, and their weights' rounding does less harm."""


class Flow:
    """Of one tensor, by channel, with the second moments of what goes into one output."""

    def __init__(self, kernel: tuple[int, ...] | None) -> None:
        self._kernel, self._rng = kernel, np.random.default_rng(0)
        self._lows, self._highs, self._means = list[Array](), list[Array](), list[Array]()
        self.is_bytes = True
        self.moments: Array | None = None
        self.some_rows = list[Array]()

    def add(self, tensor: Array) -> None:
        rows = np.moveaxis(tensor, 1, -1) if self._kernel else tensor
        others = tuple(range(rows.ndim - 1))
        self._lows.append(rows.min(others))
        self._highs.append(rows.max(others))
        self._means.append(rows.mean(others, float))
        self.is_bytes = self.is_bytes and bool((rows == rows.astype(np.int8)).all())
        if not self._kernel:
            flat = rows.reshape(-1, rows.shape[-1])
            chosen = flat[self._rng.permutation(len(flat))[:_ROWS]]
            self.some_rows += list(chosen[:_KEPT_ROWS].copy())
            if flat.shape[1] <= _MAX_PATCH:
                self._add_moments(chosen - self._means[0])  # The bias makes up for the mean.
        elif rows.shape[-1] * np.prod(self._kernel) <= _MAX_PATCH:
            margins = [(0, 0), *((side // 2, side // 2) for side in self._kernel)]
            windows = sliding_window_view(np.pad(tensor[0], margins), self._kernel, (1, 2))
            down, across = (self._rng.integers(side, size=_PATCHES) for side in windows.shape[1:3])
            self._add_moments(windows[:, down, across].swapaxes(0, 1).reshape(_PATCHES, -1))

    def _add_moments(self, rows: Array) -> None:
        self.moments = rows.T @ rows + (0 if self.moments is None else self.moments)

    @property
    def centre(self) -> Array:
        """What to take off each channel before rounding. A convolution pads with true zeros."""
        low, high = np.min(self._lows, 0), np.max(self._highs, 0)
        if self._kernel or self.is_bytes:
            return np.zeros_like(low)
        # The same place in every channel's range, so that one zero point suits them all.
        return low + (high - low) * (self.mean - low).sum() / ((high - low).sum() + 1e-12)

    @property
    def low(self) -> Array:
        """From the centre, as `high` is."""
        return np.minimum(np.min(self._lows, 0) - self.centre, 0)

    @property
    def high(self) -> Array:
        return np.maximum(np.max(self._highs, 0) - self.centre, 0)

    @property
    def mean(self) -> Array:
        return np.mean(self._means, 0)


def measure(
    model: onnx.ModelProto,
    watched: Sequence[tuple[str, Flow]],
    inputs: Iterable[Mapping[str, Array]],
) -> None:
    """Adds each named tensor to its flow."""
    names, outputs = list(dict(watched)), model.graph.output
    count, known = len(outputs), {output.name for output in outputs}
    outputs.extend(onnx.helper.make_empty_tensor_value_info(n) for n in names if n not in known)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    del outputs[count:]
    for values in inputs:
        tensors = dict(zip(names, session.run(names, dict(values)), strict=True))
        for name, flow in watched:
            flow.add(tensors[name])
