"""Reads batches from a table, a few steps ahead of the model."""

import functools
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.samples import texts_of
from hivla_ros.learning.team import Team

Batch = dict[str, Tensor]
Encoders = Mapping[str, Callable[[str], Array]]
_AHEAD = 4


def read_rows(columns: Mapping[str, Array], rows: Array, encoders: Encoders) -> Batch:
    """A column of text becomes token ids, by the encoder of its name."""
    batch = {}
    for name, column in columns.items():
        values = np.take(np.asarray(column), rows, 0)
        if name in encoders:
            values = np.stack([encoders[name](text) for text in texts_of(values)])
        batch[name] = torch.from_numpy(values)
    return batch


class Batches:
    """Shuffled anew for each pass. A batch depends only on its step, so a run can resume."""

    def __init__(
        self, read: Callable[[Array], Batch], rows: Array, size: int, seed: int, team: Team
    ) -> None:
        self._read, self._size, self._team = read, size, team
        self._order = functools.lru_cache(2)(
            lambda epoch: np.random.default_rng([seed, epoch]).permutation(rows)
        )
        self._count = len(rows)
        self._readers = ThreadPoolExecutor(_AHEAD)
        self._coming: dict[int, Future[Batch]] = {}
        self.waited = 0.0
        """Seconds that the model has spent waiting."""

    def __call__(self, step: int) -> Batch:
        started = time.perf_counter()
        for later in range(step, step + _AHEAD + 1):
            if later not in self._coming:
                self._coming[later] = self._readers.submit(self._read, self.rows(later))
        batch = self._coming.pop(step).result()
        self.waited += time.perf_counter() - started
        return batch

    def rows(self, step: int) -> Array:
        first = (step * self._team.size + self._team.rank) * self._size
        epochs, places = np.divmod(np.arange(first, first + self._size), self._count)
        return np.concatenate(
            [self._order(epoch)[places[epochs == epoch]] for epoch in np.unique(epochs).tolist()]
        )

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
