"""Finds the parts of an episode's file without reading its messages."""

import contextlib
import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

import pydantic
from mcap import records
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Model
from hivla_ros.data.recording import layout
from hivla_ros.data.recording.layout import Header, Summary

DAMAGE = (McapError, struct.error, ValueError, LookupError, OverflowError, MemoryError)
"""What the MCAP library raises on bytes that make no sense."""
_FOOTER_BYTES = 29 + len(MCAP0_MAGIC)
_CHUNK_HEAD = struct.Struct('<37xIQ')
"""Gives the lengths of a chunk's compression's name and, if that is empty, of its records."""
_COMPRESSED = 'a chunk is compressed, and could unpack to any size; `mcap decompress` undoes that'
_Kind = TypeVar('_Kind')


class Parts(NamedTuple):
    header: Header
    summary: Summary
    table: bytes


@contextlib.contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """Whatever goes wrong inside becomes a message that names the file."""
    try:
        if path.exists() and not path.is_file():
            raise BadInputError(f'{path} is not a regular file. Move it out of the folder.')
        with path.open('rb') as file:
            yield file
    except OSError as error:
        raise BadInputError(f'Cannot read {path}: {error.strerror}. Check the path.') from None
    except DAMAGE as error:
        cause = ' '.join(str(error).split())[:120] or type(error).__name__
        raise BadInputError(f'{path} is damaged ({cause}). Restore it, or move it away.') from None


def records_from(file: BinaryIO, offset: int) -> Iterator[records.McapRecord]:
    file.seek(offset)
    limit = layout.MAX_RECORD_BYTES
    stream = StreamReader(file, skip_magic=True, emit_chunks=True, record_size_limit=limit)
    for record in stream.records:
        if not isinstance(record, records.Chunk):
            yield record
        elif record.compression:
            raise ValueError(_COMPRESSED)
        else:
            yield from breakup_chunk(record, validate_crc=True)


def indexed(file: BinaryIO) -> SeekingReader:
    """A reader of its messages, once those are known to take no more room than the file."""
    reader = SeekingReader(file, validate_crcs=True, record_size_limit=layout.MAX_RECORD_BYTES)
    summary, end = reader.get_summary(), 0
    if not (summary and summary.chunk_indexes):
        raise ValueError('it has no index of its chunks')
    for start in sorted(index.chunk_start_offset for index in summary.chunk_indexes):
        is_compressed, size = _CHUNK_HEAD.unpack(os.pread(file.fileno(), _CHUNK_HEAD.size, start))
        if is_compressed:
            raise ValueError(_COMPRESSED)
        if start < end or size > layout.MAX_RECORD_BYTES:
            raise ValueError('its chunks overlap')
        end = start + _CHUNK_HEAD.size + size
    return reader


def read_header(path: Path) -> Header:
    with reading(path) as file:
        if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            cause = 'is not an MCAP file' if file.tell() else 'is empty'
            raise BadInputError(f'{path} {cause}. Restore it, or move it away.')
        found = records_from(file, len(MCAP0_MAGIC))
        next(found)
        record = next(found, None)
        if not (isinstance(record, records.Metadata) and record.name == layout.HEADER):
            raise BadInputError(
                f'{path} is an MCAP file, but not an episode: it does not begin with the '
                f'{layout.HEADER} record. Record with `hivla record`.'
            )
        return _parse(Header, record, path)


def read_parts(path: Path) -> Parts:
    header = read_header(path)
    with reading(path) as file:
        end = file.seek(0, os.SEEK_END) - _FOOTER_BYTES
        file.seek(-len(MCAP0_MAGIC), os.SEEK_END)
        if file.read() != MCAP0_MAGIC:
            raise BadInputError(
                f'{path} is truncated: its end is missing. Copy it again, or add `.open` to its '
                'name and start the recorder on its folder, which recovers what is there.'
            )
        # The index of chunks is long, and only needed for pictures, so it is skipped.
        groups = {
            group.group_opcode: group.group_start
            for group in _run(file, _one(file, end, records.Footer).summary_offset_start)
            if isinstance(group, records.SummaryOffset)
        }
        places = {
            index.name: index.offset
            for opcode in (Opcode.METADATA_INDEX, Opcode.ATTACHMENT_INDEX)
            for index in _run(file, groups[opcode])
            if isinstance(index, records.MetadataIndex | records.AttachmentIndex)
        }
        if missing := {layout.SUMMARY, layout.TABLE} - set(places):
            raise ValueError(f'it lacks {min(missing)}')
        summary = _parse(Summary, _one(file, places[layout.SUMMARY], records.Metadata), path)
        table = _one(file, places[layout.TABLE], records.Attachment).data
        if zlib.crc32(table) != summary.table_crc:
            raise ValueError('its table of frames fails its checksum')
        return Parts(header, summary, table)


def _one(file: BinaryIO, offset: int, kind: type[_Kind]) -> _Kind:
    record = next(records_from(file, offset))
    if not isinstance(record, kind):
        raise ValueError(f'its index points to no {kind.__name__.lower()}')
    return record


def _run(file: BinaryIO, offset: int) -> list[records.McapRecord]:
    """The records from `offset` on, while they are of one kind."""
    run: list[records.McapRecord] = []
    for record in records_from(file, offset):
        if run and type(record) is not type(run[0]):
            break
        run.append(record)
    return run


def _parse(model: type[Model], record: records.Metadata, path: Path) -> Model:
    if (version := record.metadata['version']) != str(layout.VERSION):
        raise BadInputError(
            f'{path} has format version {version!r:.20}, and this release reads version '
            f'{layout.VERSION}. Upgrade hivla_ros.'
        )
    try:
        return model.model_validate_json(record.metadata['json'])
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        where = '.'.join(map(str, [record.name, *problem['loc']]))
        raise ValueError(f'{where}: {problem["msg"]}') from None
