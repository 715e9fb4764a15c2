"""Does the recorder's disk work on other threads, so that a slow disk holds nothing up."""

import logging
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import NamedTuple

from hivla_ros.data.recording.folder import Folder
from hivla_ros.data.recording.layout import Ending, Header, Message
from hivla_ros.data.recording.writer import EpisodeFile, Seal

log = logging.getLogger(__name__)


class Notice(NamedTuple):
    """News from the disk, for the operator."""

    text: str
    is_trouble: bool = False


@dataclass
class _Writing:
    number: int
    file: EpisodeFile | None = None
    failure: str = ''
    placed: Future[None] = field(default_factory=Future)


class Store:
    def __init__(self, folder: Folder, header: Header) -> None:
        self.folder, self._header = folder, header
        self.notices: deque[Notice] = deque()
        self.unrecovered = deque(folder.left_open())
        self.kept = folder.count_kept()
        # Waiting for the disk to confirm has its own thread, or it would delay the next write.
        self._writer, self._syncer, self._mender = (ThreadPoolExecutor(1) for _ in range(3))
        self._open = _Writing(-1)
        self._batch: list[Message] = []
        self._accepted = self._written = 0
        self._syncing: Future[None] | None = None
        self._mending: Future[None] | None = None
        self._ending: list[Future[None]] = []

    @property
    def backlog_bytes(self) -> int:
        return self._accepted - self._written

    @property
    def failure(self) -> str:
        """Why the open episode can no longer be written."""
        return self._open.failure

    @property
    def saving(self) -> int:
        return sum(not future.done() for future in self._ending)

    def begin(self) -> int:
        self._open = _Writing(self.folder.new_number())
        return self._open.number

    def add(self, message: Message) -> None:
        self._batch.append(message)
        self._accepted += len(message.data)

    def flush(self, end: Seal | None = None) -> None:
        """With a seal, this ends the episode."""
        batch, self._batch = self._batch, []
        self._writer.submit(self._write, self._open, batch, end)
        if end:
            self._await(self._open.placed)

    def review(self, number: int, ending: Ending) -> None:
        """Moves an episode that was set aside, once it has got there."""
        done: Future[None] = Future()
        self._await(done)
        self._writer.submit(self._syncer.submit, self._review, number, ending, done)

    def settle(self, timeout: float) -> bool:
        """Waits for the episodes that have ended to be in their places."""
        return not wait(self._ending, timeout).not_done

    def recover(self, spare_bytes: int) -> Future[None]:
        """Recovers the episodes left open, where a copy leaves that much of the disk free."""
        if self._mending is None or self._mending.done():
            self._mending = self._mender.submit(self._recover, spare_bytes)
        return self._mending

    def _await(self, future: Future[None]) -> None:
        self._ending = [*(other for other in self._ending if not other.done()), future]

    def _write(self, episode: _Writing, batch: list[Message], end: Seal | None) -> None:
        try:
            if not episode.failure:
                path = self.folder.place(episode.number)
                episode.file = episode.file or EpisodeFile(path, self._header)
                episode.file.append(batch)
                if end:
                    episode.file.finish(end)
        except Exception as error:  # A future would hide it, and recording would seem to go on.
            episode.failure = _cause(error)
        self._written += sum(len(message.data) for message in batch)
        if end:
            self._syncer.submit(self._place, episode, end.summary.ending)
        elif self._syncing is None or self._syncing.done():
            self._syncing = self._syncer.submit(self._sync, episode)

    def _sync(self, episode: _Writing) -> None:
        try:
            if episode.file and not episode.failure:
                episode.file.sync()
        except OSError as error:
            episode.failure = _cause(error)

    def _place(self, episode: _Writing, ending: Ending) -> None:
        self._sync(episode)
        number = episode.number
        try:
            if episode.file:
                episode.file.close()
            if not episode.failure:
                self.folder.move(self.folder.place(number), self.folder.place(number, ending))
                self.kept = self.folder.count_kept()
        except OSError as error:
            episode.failure = _cause(error)
        if episode.failure:
            self.unrecovered.append(number)
            text = (
                f'Episode {number} could not be saved: {episode.failure}. '
                'What reached the disk will be recovered once there is room.'
            )
            self.notices.append(Notice(text, is_trouble=True))
        episode.placed.set_result(None)

    def _review(self, number: int, ending: Ending, done: Future[None]) -> None:
        try:
            source = self.folder.place(number, 'unreviewed')
            self.folder.move(source, self.folder.place(number, ending))
            self.kept = self.folder.count_kept()
        except OSError as error:
            text = f'Episode {number} could not be moved: {_cause(error)}.'
            self.notices.append(Notice(text, is_trouble=True))
        done.set_result(None)

    def _recover(self, spare_bytes: int) -> None:
        for number in list(self.unrecovered):
            try:
                size = self.folder.place(number).stat().st_size
                if self.folder.free_bytes() < size + spare_bytes:
                    continue
                place = self.folder.recover(number).relative_to(self.folder.path)
                self.kept = self.folder.count_kept()
                self.notices.append(Notice(f'Episode {number} was left open, and is now {place}.'))
            except FileNotFoundError:
                pass  # Its file was never made, or the operator has taken it.
            except OSError:
                continue
            self.unrecovered.remove(number)


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        log.warning('Writing an episode failed.', exc_info=error)
    return getattr(error, 'strerror', None) or repr(error)
