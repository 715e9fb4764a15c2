"""Whether each process's memory, file handles and threads stay flat over its life."""

import contextlib
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import psutil  # type: ignore[import-untyped]

from hivla_ros.contract.arrays import Array

PERIOD = 2.0
FLAT = {'memory_mb': 8, 'handles': 1, 'threads': 1}
"""The most that each may rise with each third of a life, however long the run."""
_WARM_UP, _LEAST = 4, 9


class Footprints:
    def __init__(self) -> None:
        self._lives: dict[tuple[str, int], array[float]] = defaultdict(lambda: array('f'))

    def sample(self, pids: Mapping[str, int]) -> None:
        """Call it once a `PERIOD`."""
        for name, pid in pids.items():
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                # The middleware's shared segments fill up once, and are no process's own.
                if (memory := process.memory_info()).rss:
                    own = (memory.rss - memory.shared) / 1e6
                    self._lives[name, pid].extend([own, process.num_fds(), process.num_threads()])

    def growth(self) -> dict[str, dict[str, float]]:
        """By node, the most that any life grew from its first third to its last, and its length."""
        found: dict[str, dict[str, float]] = {}
        for name, seconds, rises in self._rises():
            life = dict(zip(FLAT, rises.sum(0).round(1).tolist(), strict=True), over_s=seconds)
            worst = found.get(name, life)
            found[name] = {key: max(value, worst[key]) for key, value in life.items()}
        return found

    def leaks(self) -> list[str]:
        """A leak goes on rising. A queue that fills when its reader is held up rises only once."""
        return [
            f'{name} rose by {first:.0f} and then by {second:.0f} in {key}.'
            for name, _, rises in self._rises()
            for (key, limit), (first, second) in zip(FLAT.items(), rises.T, strict=True)
            if min(first, second) > limit
        ]

    def _rises(self) -> Iterator[tuple[str, float, Array]]:
        """Between the low points of each life's thirds, since work in hand comes and goes."""
        for (name, _), values in self._lives.items():
            samples = np.array(values, float).reshape(-1, len(FLAT))[_WARM_UP:]
            if len(samples) >= _LEAST:
                lows = [third.min(0) for third in np.array_split(samples, 3)]
                yield name, len(samples) * PERIOD, np.diff(lows, axis=0)
