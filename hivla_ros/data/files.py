"""Names the file that cannot be read, and keeps an unfinished output from looking whole."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.limits import OverLimitError

UNFINISHED = 'UNFINISHED'
_DAMAGE = (OSError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError)


@contextlib.contextmanager
def reading(path: Path, *damage: type[Exception]) -> Iterator[Path]:
    """`damage` adds the errors of the library that reads it."""
    caught: tuple[type[Exception], ...] = (*_DAMAGE, RuntimeError, MemoryError, *damage)
    try:
        yield path
    except caught as error:
        cause, remedy = str(error).rstrip('.'), 'Restore it, or export the dataset again.'
        if isinstance(error, KeyError):
            cause = f'it lacks {error}'
        elif isinstance(error, FileNotFoundError):
            cause = 'it is missing'
        elif isinstance(error, MemoryError):
            cause, remedy = 'it needs more memory than there is', OverLimitError.remedy
        elif isinstance(error, OverLimitError):
            remedy = error.remedy
        raise BadInputError(f'Cannot read {path}: {cause:.400}. {remedy}') from None


def refuse_unfinished(path: Path) -> None:
    whole = path.resolve()
    for folder in (whole, *whole.parents[:2]):
        if (folder / UNFINISHED).is_file():
            raise BadInputError(
                f'{folder} is an unfinished conversion. Run the conversion again to replace it.'
            )


@contextlib.contextmanager
def staged_folder(out: Path) -> Iterator[Path]:
    """A folder to write in, which becomes `out` in one step once all of it is on the disk."""
    out = out.resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInputError(
            f'{out} already exists. Name a new folder, so that nothing is overwritten.'
        )
    if out.is_mount():
        raise BadInputError(f'{out} is the top of a disk. Name a new folder inside it.')
    stage = out.with_name(f'{out.name}.partial')
    stage.mkdir(parents=True, exist_ok=True)
    if any(stage.iterdir()) and not (stage / UNFINISHED).exists():
        raise BadInputError(f'{stage} is in the way. Move it, or name another output.')
    with held_alone(stage, f'Another command is writing {out}. Wait for it.'):
        (stage / UNFINISHED).touch()
        folder = stage / 'output'
        try:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            yield folder
            for path in (*folder.rglob('*'), folder):
                _sync(path)
            folder.rename(out)
            _sync(out.parent)
        except OSError as error:
            raise BadInputError(
                f'Cannot write {out}: {os.strerror(error.errno) if error.errno else error}. '
                'Nothing was kept. Check the free space and the permissions.'
            ) from None
        finally:
            # The marker goes last, so that a kill here still leaves the rest marked.
            shutil.rmtree(folder, ignore_errors=True)
            shutil.rmtree(stage, ignore_errors=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def held_alone(folder: Path, refusal: str) -> Iterator[None]:
    """The lock goes with its process, so a killed one leaves none behind."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInputError(refusal) from None
        yield
    finally:
        os.close(descriptor)
