"""Named arrays on disk with a row for each sample, so that they need not fit in memory."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.writing import replace_file

_INDEX = 'index.json'


class Table:
    """It opens as it was when last sealed. One that never was is emptied."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        index = json.loads((folder / _INDEX).read_bytes()) if (folder / _INDEX).exists() else {}
        for leftover in () if index else folder.iterdir():
            leftover.unlink(missing_ok=True)
        self._count: int = index.get('count', 0)
        self._layouts: dict[str, tuple[str, list[int]]] = index.get('layouts', {})

    def __len__(self) -> int:
        return self._count

    def extend(self, **columns: Array) -> None:
        self.put(self._count, columns)
        self._count += len(next(iter(columns.values())))

    def put(self, row: int, columns: Mapping[str, Array]) -> None:
        """Several processes may each put rows of their own, and then all `resize`."""
        for name, rows in columns.items():
            self.declare(name, rows.dtype.str, rows.shape[1:])
            self.write(name, (row,), rows)

    def resize(self, count: int) -> None:
        """Rows beyond the end stay on disk."""
        self._count = count

    def declare(self, name: str, dtype: str, shape: tuple[int, ...]) -> None:
        if name not in self._layouts:
            self._layouts[name] = dtype, list(shape)
            (self.folder / name).touch()

    def write(self, name: str, place: tuple[int, ...], values: Array) -> None:
        """At a leading index. Through a memory map, a full disk would kill the process."""
        dtype, shape = self._layouts[name]
        offset = sum(index * math.prod(shape[axis:]) for axis, index in enumerate(place))
        with (self.folder / name).open('r+b') as file:
            file.seek(offset * np.dtype(dtype).itemsize)
            file.write(np.ascontiguousarray(values, dtype).view(np.uint8).data)

    def seal(self) -> None:
        for name in self._layouts:
            with (self.folder / name).open('rb') as file:
                os.fsync(file)
        index = json.dumps({'count': self._count, 'layouts': self._layouts})
        replace_file(self.folder / _INDEX, index.encode())

    @property
    def columns(self) -> dict[str, Array]:
        return {
            name: np.memmap(self.folder / name, dtype, 'r', shape=(self._count, *shape))
            for name, (dtype, shape) in self._layouts.items()
        }
