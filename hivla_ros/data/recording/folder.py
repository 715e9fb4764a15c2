"""A folder of episodes: who may write to it, and where each episode goes."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.data.files import held_alone
from hivla_ros.data.recording.layout import Ending, Header
from hivla_ros.data.recording.parts import read_header
from hivla_ros.data.recording.recovery import recover
from hivla_ros.rig.description import Rig

MEGABYTE = 10**6
_NAME = re.compile(r'episode_([0-9]{6,})\.mcap(\.open|\.damaged)?')
_MAY_CHANGE = ('serial', 'topic', 'driver', 'exposure', 'white_balance', 'measured')
"""Keys of a rig file that say how to reach it or light it, and not what it is."""


def check_folder(settings: Settings, rig: Rig) -> None:
    """Raises if nothing could be recorded in the folder. Creates and changes nothing."""
    path, free_bytes = _usable_path(settings, rig)
    if lack := lack_of_room(free_bytes, settings.recorder.reserve_mb):
        raise BadInputError(f'{path}: {lack}')


def _usable_path(settings: Settings, rig: Rig) -> tuple[Path, int]:
    """The folder, and the bytes that are free there."""
    if not settings.recorder.folder:
        raise BadInputError('recorder.folder is empty. Name the folder that episodes go in.')
    path = Path(settings.recorder.folder).expanduser().absolute()
    with _explained(path):
        nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
        if not nearest.is_dir():
            raise BadInputError(f'{nearest} is not a folder. Record somewhere else.')
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise BadInputError(f'{nearest} cannot be written to. Record somewhere else.')
        if path == nearest:
            with _locked(path):
                _check_contents(path, rig)
        return path, shutil.disk_usage(nearest).free


def lack_of_room(free_bytes: int, reserve_mb: int) -> str:
    if free_bytes >= reserve_mb * MEGABYTE:
        return ''
    return (
        f'The disk has {free_bytes // MEGABYTE} MB free, and recorder.reserve_mb is {reserve_mb}. '
        'Free some space.'
    )


class Folder:
    """Holds the folder's lock, which ends with the process, however that ends."""

    def __init__(self, settings: Settings, rig: Rig) -> None:
        # A recorder that is started again on a full disk waits for room, and ends no run.
        self.path = _usable_path(settings, rig)[0]
        with _explained(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            self._held = contextlib.ExitStack()
            self._held.enter_context(_locked(self.path))
            self._descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
            self._held.callback(os.close, self._descriptor)
            self._next = 1 + max((number for number, _ in _episodes(self.path)), default=-1)

    def close(self) -> None:
        self._held.close()

    def free_bytes(self) -> int:
        disk = os.statvfs(self._descriptor)
        return disk.f_bavail * disk.f_frsize

    def count_kept(self) -> int:
        return sum(1 for _ in self.path.glob('episode_*.mcap'))

    def new_number(self) -> int:
        """No number is used twice, so an episode can be moved between the places by hand."""
        self._next += 1
        return self._next - 1

    def place(self, number: int, ending: Ending | None = None) -> Path:
        """Where an episode is once it has ended so, or while it is open."""
        name = f'episode_{number:06d}.mcap'
        if ending is None:
            return self.path / f'{name}.open'
        return self.path / name if ending == 'kept' else self.path / ending / name

    def move(self, source: Path, target: Path) -> None:
        target.parent.mkdir(exist_ok=True)
        if os.path.lexists(target):
            raise FileExistsError(0, f'{target} exists already')
        source.rename(target)
        os.fsync(self._descriptor)

    def left_open(self) -> list[int]:
        return sorted(number for number, path in _episodes(self.path) if path == self.place(number))

    def recover(self, number: int) -> Path:
        """Returns where the episode now is. With an OSError, it is still open and unharmed."""
        source = self.place(number)
        try:
            target = self.place(number, recover(source).ending)
        except BadInputError:
            target = self.place(number, 'unreviewed').with_suffix('.mcap.damaged')
        self.move(source, target)
        return target


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, 'strerror', error)
        raise BadInputError(f'Cannot record in {path}: {cause}. Choose another folder.') from None


def _locked(path: Path) -> contextlib.AbstractContextManager[None]:
    refusal = f'Another recorder is writing to {path}. Stop it, or choose another folder.'
    return held_alone(path, refusal)


def _episodes(path: Path) -> Iterator[tuple[int, Path]]:
    for place in (path, path / 'unreviewed', path / 'discarded'):
        for file in place.glob('episode_*'):
            if match := _NAME.fullmatch(file.name):
                yield int(match[1]), file


def _check_contents(path: Path, rig: Rig) -> None:
    if other := next(iter([*path.glob('meta/info.json'), *path.glob('*.hdf5')]), None):
        raise BadInputError(
            f'{path} holds a dataset of another format ({other.name}). Choose a new folder.'
        )
    ours = Header.of(rig).rig
    kept = sorted(file for file in path.glob('*.mcap') if not file.name.startswith('.'))
    for file in [*kept, *path.glob('unreviewed/*.mcap'), *path.glob('*.mcap.open')]:
        try:
            theirs = read_header(file).rig
        except BadInputError:
            if file.parent == path and file.suffix == '.mcap':
                raise
            continue  # What has not been kept spoils nothing.
        if theirs is None:
            raise BadInputError(f'{file} was converted, not recorded. Choose a new folder.')
        if difference := _difference(theirs, ours):
            raise BadInputError(
                f'{file} was recorded on another rig: {difference}. '
                'Use that rig, or choose a new folder.'
            )


def _difference(theirs: Any, ours: Any, key: str = '') -> str:
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return '' if theirs == ours else f'{key} was {theirs!r:.60} and is now {ours!r:.60}'
    if key in ('arms', 'cameras') and list(theirs) != list(ours):
        return _difference(list(theirs), list(ours), key)
    shared = (name for name in ours if name in theirs and name not in _MAY_CHANGE)
    found = (_difference(theirs[name], ours[name], f'{key}.{name}'.lstrip('.')) for name in shared)
    return next(filter(None, found), '')
