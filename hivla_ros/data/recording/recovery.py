"""Makes a whole file of an episode that was left open."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.writer import MCAP0_MAGIC

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.limits import MAX_FRAMES
from hivla_ros.data.recording.cdr import GIGA
from hivla_ros.data.recording.layout import Header, Message, Summary, full_name
from hivla_ros.data.recording.parts import DAMAGE, read_header, read_parts, records_from
from hivla_ros.data.recording.tally import Tally
from hivla_ros.data.recording.writer import Seal, seal, write_whole

_MAX_TORN_BYTES, _LATEST = 16 << 20, 1 << 62


def recover(path: Path) -> Summary:
    """Mends the file in place; it can be interrupted at any moment, and run again.

    Raises BadInputError if that would lose more than a torn end, and OSError with no room.
    """
    with contextlib.suppress(BadInputError):
        return read_parts(path).summary  # It was finished, and only not yet moved.
    header = read_header(path)
    with path.open('rb') as file:

        def end(tally: Tally) -> Seal:
            if path.stat().st_size - file.tell() > _MAX_TORN_BYTES:
                raise BadInputError(f'{path} is damaged at byte {file.tell()}, before its end.')
            times = tally.commands.times or [0]
            if (times[-1] - times[0]) / GIGA * header.rate > MAX_FRAMES:
                raise BadInputError(f'{path} spans more than the limit of {MAX_FRAMES:,} frames.')
            return seal(tally, 'unreviewed', 'It was cut short, and recovered.')

        return write_whole(path, header, _whole_messages(file, header), end)


def _whole_messages(file: BinaryIO, header: Header) -> Iterator[Message]:
    """Those in the chunks that pass their checksums, up to the first that does not."""
    known = {full_name(topic): topic for topic in header.channels}
    channels = {}
    with contextlib.suppress(*DAMAGE):
        for record in records_from(file, len(MCAP0_MAGIC)):
            if isinstance(record, records.Channel):
                channels[record.id] = known[record.topic]
            elif isinstance(record, records.Message) and record.log_time < _LATEST:
                yield Message(channels[record.channel_id], record.log_time, record.data)
