"""Times LeRobot's data loader as `lerobot-train` sets it up. It runs in LeRobot's Python."""

import itertools
import json
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader

_WORKERS = (4, 2, 0)
"""Its default first. None comes last, as workers would share the files that it leaves open."""


def samples_per_second(dataset: Any, workers: int, batch: int, seconds: float) -> float:
    options: dict[str, Any] = {'prefetch_factor': 4, 'persistent_workers': True} if workers else {}
    loader = DataLoader(dataset, batch, shuffle=True, num_workers=workers, **options)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    next(batches)  # Starting the workers is not counted.
    count, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        count += len(next(batches)['action'])
    return count / (time.perf_counter() - started)


def main() -> None:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset  # type: ignore[import-not-found]

    job = json.loads(Path(sys.argv[1]).read_text())
    ahead = {'action': [row / job['rate'] for row in range(job['chunk_length'])]}
    dataset = LeRobotDataset('bench/train', job['root'], delta_timestamps=ahead, return_uint8=True)
    rates = {
        workers: samples_per_second(dataset, workers, job['batch'], job['seconds'])
        for workers in _WORKERS
    }
    result = {'version': version('lerobot'), 'decoder': dataset._video_backend, 'rates': rates}
    Path(sys.argv[1]).write_text(json.dumps(result))


if __name__ == '__main__':
    main()
