"""Measures what flows into a graph's products, on real observations."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from hivla_ros.contract.arrays import Array

_ROWS, _KEPT_ROWS = 1000, 8
_MAX_WIDTH = 4608
"""That of a ResNet's widest product. The cost of using moments grows with its cube."""
_DOUBT = 0.03
"""Moments from few rows miss directions that other frames will have, so all get this share."""


class Flow:
    """Of one tensor, by channel, with the second moments of what goes into one output."""

    def __init__(self, kernel: tuple[int, ...] | None) -> None:
        self._kernel, self._rng = kernel, np.random.default_rng(0)
        self._lows, self._highs, self._means = list[Array](), list[Array](), list[Array]()
        self._moments: Array | None = None
        self._count = 0
        self.some_rows, self._variances = list[Array](), list[Array]()

    def add(self, tensor: Array) -> None:
        rows = np.moveaxis(tensor, 1, -1) if self._kernel else tensor
        others = tuple(range(rows.ndim - 1))
        self._lows.append(rows.min(others))
        self._highs.append(rows.max(others))
        self._means.append(rows.mean(others, float))
        if not self._kernel:
            flat = rows.reshape(-1, rows.shape[-1])
            chosen = flat[self._rng.permutation(len(flat))[:_ROWS]]
            self.some_rows += list(chosen[:_KEPT_ROWS].copy())
            self._variances += [chosen.var(0)] * (len(chosen) > 1)
            if flat.shape[1] <= _MAX_WIDTH:
                # The bias makes up for the mean.
                self._add_moments(chosen - self._means[0].astype(chosen.dtype))
        elif rows.shape[-1] * np.prod(self._kernel) <= _MAX_WIDTH:
            margins = [(0, 0), *((side // 2, side // 2) for side in self._kernel)]
            windows = sliding_window_view(np.pad(tensor[0], margins), self._kernel, (1, 2))
            chosen = self._rng.permutation(windows.shape[1] * windows.shape[2])[:_ROWS]
            down, across = np.divmod(chosen, windows.shape[2])
            self._add_moments(windows[:, down, across].swapaxes(0, 1).reshape(len(chosen), -1))

    def _add_moments(self, rows: Array) -> None:
        self._moments = rows.T @ rows + (0 if self._moments is None else self._moments)
        self._count += len(rows)

    @property
    def moments(self) -> Array | None:
        if self._moments is None:
            return None
        doubt = _DOUBT * len(self._moments) / self._count
        return self._moments + doubt * np.diag(self._moments.diagonal())

    @property
    def likeness(self) -> float:
        """The share of the rows' variance that all rows of a frame have in common."""
        if not self._variances:
            return 0.0
        common = np.var(self._means, 0).sum()
        return float(common / (common + np.mean(self._variances, 0).sum() + 1e-30))

    @property
    def centre(self) -> Array:
        """What to take off each channel before rounding. A convolution pads with true zeros."""
        low, high = np.min(self._lows, 0), np.max(self._highs, 0)
        if self._kernel:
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
