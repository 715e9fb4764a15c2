"""Reads parquet files, once it is known how large they unpack."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from hivla_ros.data.files import reading
from hivla_ros.data.limits import Allowance

_NUMBER_BYTES = 8


@contextlib.contextmanager
def opened(path: Path, **options: Any) -> Iterator[Any]:
    with (
        reading(path, pyarrow.ArrowException),
        pyarrow.parquet.ParquetFile(path, **options) as file,
    ):
        yield file


def read_columns(path: Path, file: Any, wanted: Collection[str], allowance: Allowance) -> Any:
    """A table of those that the file has."""
    names = [name for name in file.schema_arrow.names if name in wanted]
    leaves = leaves_of(file, names)
    allowance.spend(path, declared_bytes(file, leaves, range(file.num_row_groups)))
    for column in map(file.schema.column, leaves):
        if column.physical_type == 'BYTE_ARRAY':
            allowance.spend(path, _text_bytes(path, column.path))
    return file.read(names, use_threads=False)


def leaves_of(file: Any, names: Collection[str]) -> list[int]:
    """The stored columns that make up these, which may be nested."""
    return [leaf for leaf, parts in enumerate(file.reader.column_paths) if parts[0] in names]


def declared_bytes(file: Any, leaves: Collection[int], groups: Collection[int]) -> int:
    total = 0
    for leaf in leaves:
        width = max(_NUMBER_BYTES, file.schema.column(leaf).length)
        for chunk in (file.metadata.row_group(group).column(leaf) for group in groups):
            total += max(chunk.num_values * width, chunk.total_uncompressed_size, 0)
    return total


def _text_bytes(path: Path, leaf: str) -> int:
    """A text is stored once however many rows hold it, and is unpacked for each."""
    total = 0
    with opened(path, read_dictionary=[leaf]) as file:
        for group in range(file.num_row_groups):
            for values in file.read_row_group(group, [leaf], use_threads=False)[0].chunks:
                while pyarrow.types.is_nested(values.type):
                    is_struct = pyarrow.types.is_struct(values.type)
                    values = values.field(0) if is_struct else values.values
                if not pyarrow.types.is_dictionary(values.type):
                    total += values.nbytes
                    continue
                lengths = np.array([len(text) for text in values.dictionary.to_pylist()], int)
                total += int(lengths[values.indices.drop_null().to_numpy()].sum())
    return total
