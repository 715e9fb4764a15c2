"""Steps the wall clock of the processes that we start, and of no other."""

import os
import struct
from pathlib import Path


class ShiftedClock:
    """It moves Python's `time.time` and `time.time_ns`, which give every stamp of ours."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0
        path.write_bytes(struct.pack('q', 0))

    @property
    def environment(self) -> dict[str, str]:
        folders = [str(Path(__file__).parent), os.environ.get('PYTHONPATH')]
        return {
            'PYTHONPATH': os.pathsep.join(filter(None, folders)),
            'HIVLA_CLOCK_OFFSET': str(self._path),
        }

    def step(self, seconds: float) -> None:
        self._offset += round(seconds * 1e9)
        with self._path.open('r+b') as file:  # In place: the readers have it mapped.
            file.write(struct.pack('q', self._offset))
