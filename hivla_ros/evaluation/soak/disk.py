"""Checks on the disk itself that no episode is lost, changed or left unreadable."""

import functools
import re
import zlib
from collections import Counter
from pathlib import Path

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.data.pictures import Footage
from hivla_ros.data.recording.parts import read_parts
from hivla_ros.data.recording.reader import read_episode

_MAX_BYTES = 2 * 10**9
"""Past this, the oldest episodes are checked early and removed. An hour would take over 10 GB."""
_FLUSHED_AFTER = 1.5


class DiskAudit:
    def __init__(self, folder: Path) -> None:
        self.lost: list[str] = []
        self.episodes: Counter[str] = Counter()
        """By their endings. Like `pictures`, it counts those that have been checked."""
        self.pictures: Counter[str] = Counter()
        self._folder = folder
        self._finished: dict[Path, tuple[int, int]] = {}
        self._begun: set[int] = set()
        self._said_kept: set[int] = set()
        self._checked: set[int] = set()

    @property
    def left_open(self) -> list[Path]:
        return sorted(self._folder.glob('*.open'))

    def hear(self, status: RecorderStatus) -> None:
        if status.episode is not None and status.seconds > _FLUSHED_AFTER:
            self._begun.add(status.episode)
        if kept := re.match(r'Episode (\d+) \(.*?\) is kept', status.message):
            self._said_kept.add(int(kept[1]))

    def look(self) -> None:
        """Notes the files that are finished, which must never change again."""
        for path in sorted(self._folder.rglob('episode_*.mcap'), key=_number):
            if path not in self._finished:
                self._finished[path] = _fingerprint(path)
        while sum(size for size, _ in self._finished.values()) > _MAX_BYTES:
            self._check(oldest := next(iter(self._finished)))
            oldest.unlink(missing_ok=True)

    def conclude(self) -> None:
        self.look()
        for path in list(self._finished):
            self._check(path)
        for number in sorted((self._begun | self._said_kept) - self._checked):
            self.lost.append(f'Episode {number} was recorded, and has no whole file.')

    def _check(self, path: Path) -> None:
        fingerprint = self._finished.pop(path)
        self._checked.add(number := _number(path))
        if not path.exists() or _fingerprint(path) != fingerprint:
            self.lost.append(f'{path.name} was finished, and has since gone or changed.')
            return
        try:
            header, summary, _ = read_parts(path)
            if summary.rows or number in self._said_kept:
                footage = read_episode(path).frames
                assert isinstance(footage, Footage)
                for pictures in footage.sources.values():
                    sum(1 for _ in pictures())  # Each is found and passes its checksum.
        except BadInputError as error:
            self.lost.append(str(error))
            return
        self.episodes[summary.ending] += 1
        for name, stream in summary.quality.streams.items():
            if name in header.cameras:
                self.pictures.update(sent=stream.count + stream.dropped, received=stream.count)


def _number(path: Path) -> int:
    return int(path.stem.removeprefix('episode_'))


def _fingerprint(path: Path) -> tuple[int, int]:
    checksum = 0
    with path.open('rb') as file:
        for block in iter(functools.partial(file.read, 1 << 20), b''):
            checksum = zlib.crc32(block, checksum)
        return file.tell(), checksum
