"""The statistics by which LeRobot normalises. Quantiles are of all rows, never pooled."""

from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.data.pictures import Picture, as_rgb

QUANTILES = {'q01': 0.01, 'q10': 0.1, 'q50': 0.5, 'q90': 0.9, 'q99': 0.99}
_STRIDE = 4


def of_numbers(column: Array) -> dict[str, Any]:
    values = column.astype(float).reshape(len(column), *(column.shape[1:] or (1,)))
    found = {
        'min': values.min(0),
        'max': values.max(0),
        'mean': values.mean(0),
        'std': values.std(0),
        **dict(zip(QUANTILES, np.quantile(values, list(QUANTILES.values()), 0), strict=True)),
    }
    return {name: value.tolist() for name, value in found.items()} | {'count': [len(values)]}


def histogram(picture: Picture) -> Array:
    """The share of pixels at each level of each channel. That of several pictures is the sum."""
    pixels = as_rgb(picture)[::_STRIDE, ::_STRIDE].reshape(-1, 3)
    return np.array([np.bincount(channel, minlength=256) for channel in pixels.T]) / len(pixels)


def of_pictures(summed: Array) -> dict[str, Any]:
    levels, count = np.arange(256) / 255, summed[0].sum()
    shares = summed / count
    mean = shares @ levels
    found = {
        'min': levels[(shares > 0).argmax(1)],
        'max': levels[255 - (shares[:, ::-1] > 0).argmax(1)],
        'mean': mean,
        'std': np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(1)),
        **{name: levels[(shares.cumsum(1) >= q).argmax(1)] for name, q in QUANTILES.items()},
    }
    nested = {name: value.reshape(3, 1, 1).tolist() for name, value in found.items()}
    return nested | {'count': [round(count)]}
