"""Appends to one episode's file."""

import contextlib
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import safetensors.numpy
from mcap.writer import CompressionType, Writer

from hivla_ros.contract.arrays import Array
from hivla_ros.data.recording import cdr, layout
from hivla_ros.data.recording.layout import Ending, Header, Message, Summary
from hivla_ros.data.recording.table import resample
from hivla_ros.data.recording.tally import Tally

FLUSH_PERIOD = cdr.GIGA // 2
_MAX_CHUNK_BYTES = 8 << 20


class Seal(NamedTuple):
    """What ends a file."""

    summary: Summary
    table: bytes


def seal(
    tally: Tally,
    ending: Ending,
    reason: str = '',
    extras: Mapping[str, Array] | None = None,
    warnings: Iterable[str] = (),
) -> Seal:
    """An episode in which the streams never overlap has no rows, and is always discarded."""
    columns, subtasks = resample(tally)
    columns |= {f'extras/{name}': values for name, values in (extras or {}).items()}
    table, rows, quality = safetensors.numpy.save(columns), len(columns['times']), tally.quality()
    summary = Summary(
        ending=ending if rows else 'discarded',
        reason=reason if rows else 'It holds no whole frame.',
        task=tally.task,
        outcome=tally.outcome,
        subtasks=subtasks,
        rows=rows,
        quality=quality.model_copy(update={'warnings': [*warnings, *quality.warnings]}),
        table_crc=zlib.crc32(table),
    )
    return Seal(summary, table)


class EpisodeFile:
    """Refuses a path that exists. Whatever `append` has returned from outlives the process."""

    def __init__(self, path: Path, header: Header) -> None:
        self._file = path.open('xb')
        self._mcap = Writer(self._file, _MAX_CHUNK_BYTES, CompressionType.NONE)
        self._kinds = header.channels
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._mcap.start('ros2', 'hivla_ros')
        self._describe(layout.HEADER, header.model_dump_json())

    def append(self, messages: Iterable[Message]) -> None:
        # Each camera gets chunks of its own, so that it can be read without the others.
        groups: dict[str, list[Message]] = defaultdict(list)
        for message in sorted(messages, key=lambda message: message.at):
            is_picture = self._kinds[message.topic] == 'CompressedImage'
            groups[message.topic if is_picture else ''].append(message)
        for _, group in sorted(groups.items()):
            for topic, at, data in group:
                self._mcap.add_message(self._channel(topic), at, data, at)
            self._mcap.flush()

    def finish(self, end: Seal) -> None:
        self._mcap.add_attachment(0, 0, layout.TABLE, 'application/x-safetensors', end.table)
        self._describe(layout.SUMMARY, end.summary.model_dump_json())
        self._mcap.finish()
        self._file.flush()

    def sync(self) -> None:
        """Against a power cut. Another thread may be appending meanwhile."""
        os.fdatasync(self._file.fileno())

    def close(self) -> None:
        with contextlib.suppress(OSError):  # Only after a failed write is anything left to flush.
            self._file.close()

    def _describe(self, name: str, content: str) -> None:
        self._mcap.add_metadata(name, {'version': str(layout.VERSION), 'json': content})

    def _channel(self, topic: str) -> int:
        if topic not in self._channels:
            kind = self._kinds[topic]
            if kind not in self._schemas:
                name, definition = cdr.schema(kind)
                self._schemas[kind] = self._mcap.register_schema(name, 'ros2msg', definition)
            self._channels[topic] = self._mcap.register_channel(
                layout.full_name(topic), 'cdr', self._schemas[kind]
            )
        return self._channels[topic]


def write_whole(
    path: Path, header: Header, messages: Iterable[Message], end: Callable[[Tally], Seal]
) -> Summary:
    """Writes a file at one go, in bounded memory. It takes `path`'s place only once it is whole."""
    draft = path.with_name(f'.{path.name}.part')
    draft.unlink(missing_ok=True)
    tally, batch, size = Tally(header), list[Message](), 0
    try:
        with contextlib.closing(EpisodeFile(draft, header)) as file:
            for message in filter(tally.add, messages):
                batch.append(message)
                size += len(message.data)
                if size > _MAX_CHUNK_BYTES:
                    file.append(batch)
                    batch, size = [], 0
            file.append(batch)
            file.finish(sealed := end(tally))
            file.sync()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return sealed.summary
