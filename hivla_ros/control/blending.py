"""Turns overlapping action chunks into one target for each moment."""

import math
from dataclasses import dataclass

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.topics import TICK


@dataclass(frozen=True)
class Chunk:
    """Row i is the goal for `observed_at + i / rate`, however late the chunk arrives."""

    rows: Array
    observed_at: float
    rate: float

    @property
    def ends_at(self) -> float:
        return self.observed_at + (len(self.rows) - 1) / self.rate

    def at(self, time: float) -> Array:
        place = max(0.0, time - self.observed_at) * self.rate
        row = min(int(place), len(self.rows) - 2)
        return self.rows[row] + (place - row) * (self.rows[row + 1] - self.rows[row])

    def ahead(self, start: float, rate: float) -> Array:
        """Its goals from `start` on, at any rate."""
        count = math.floor((self.ends_at - start) * rate + 1e-6) + 1
        return np.array([self.at(start + row / rate) for row in range(count)])

    def no_finer_than_the_tick(self) -> 'Chunk':
        if self.rate <= 1 / TICK or self.ends_at < self.observed_at + TICK:
            return self
        return Chunk(self.ahead(self.observed_at, 1 / TICK), self.observed_at, 1 / TICK)


class ChunkBlender:
    """ACT's temporal ensembling, indexed by time so that delay and skipped inferences do no harm.

    A chunk observed i ticks after the oldest live one weighs exp(-decay * i). With an inference on
    every tick, these are exactly ACT's weights.
    """

    def __init__(self, ensembling: bool, decay: float) -> None:
        self.ensembling, self._decay = ensembling, decay
        self._chunks: list[Chunk] = []

    def add(self, chunk: Chunk) -> None:
        self._chunks = sorted([*self._chunks, chunk], key=lambda kept: kept.observed_at)

    def flush(self) -> None:
        self._chunks = []

    def target(self, now: float) -> Array | None:
        """None once every chunk has run out."""
        live = [chunk for chunk in self._chunks if now <= chunk.ends_at + 1e-9]
        self._chunks = live if self.ensembling else live[-1:]
        if not self._chunks:
            return None
        exponents = np.array([-self._decay * chunk.observed_at / TICK for chunk in self._chunks])
        weights = np.exp(exponents - exponents.max())
        return weights @ np.array([chunk.at(now) for chunk in self._chunks]) / weights.sum()
