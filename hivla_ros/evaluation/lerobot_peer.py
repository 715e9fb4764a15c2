"""LeRobot's own inference on a checkpoint, called from here while it runs in LeRobot's Python."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.foreign import converting, lerobot_process
from hivla_ros.policy.foreign.binding import Foreign, renamed
from hivla_ros.policy.foreign.samples import write_samples
from hivla_ros.policy.interface import Observation


class LerobotPeer:
    """A policy in the checkpoint's own gripper units."""

    def __init__(self, foreign: Foreign, process: Any, path: Path) -> None:
        self.cameras, self.joints = foreign.cameras, foreign.joints
        self.rate, self.pid = foreign.conventions.rate, process.pid
        self._outline, self._process, self._path = foreign.outline, process, path

    def infer(self, observation: Observation) -> Array:
        return self.time('default', renamed(observation, self._outline, self.cameras))[1]

    def time(self, way: str, seen: Observation) -> tuple[float, Array]:
        """By the checkpoint's camera names. The seconds leave out the way there and back."""
        write_samples(self._path, self._outline, [seen])
        noise = [] if seen.noise is None else seen.noise.tolist()
        print(json.dumps([way, noise]), file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            raise subprocess.CalledProcessError(self._process.wait(), way)
        seconds, chunk = json.loads(reply)
        return seconds, np.array(chunk)


@contextlib.contextmanager
def lerobot_peer(
    python: Path, foreign: Foreign, threads: int, on_gpu: bool
) -> Iterator[LerobotPeer]:
    assert foreign.checkpoint
    with tempfile.TemporaryDirectory(prefix='hivla-') as scratch:
        path = Path(scratch, 'samples')
        job = converting.job_for(foreign.checkpoint, path)
        job |= {'threads': threads, 'device': 'cuda' if on_gpu else 'cpu'}
        with lerobot_process.start(python, 'hivla_ros.evaluation.lerobot_baseline', job) as started:
            yield LerobotPeer(foreign, started[0], path)
