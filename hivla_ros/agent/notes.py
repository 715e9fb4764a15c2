"""Notes on what a policy can do, kept in a file across tasks and restarts."""

import contextlib
import fcntl
import logging
import os
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field

from hivla_ros.agent.interface import Step
from hivla_ros.agent.loop_events import Concluded
from hivla_ros.agent.memory import step_words
from hivla_ros.contract.addresses import without_secrets
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import UserRecord, read_file, validate
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.writing import replace_file

MAX_TALLIES, MAX_RECENT, MAX_LESSONS, MAX_LINE, _MAX_STEPS = 200, 50, 10, 200, 12
Line = Annotated[str, Field(max_length=MAX_LINE)]
log = logging.getLogger(__name__)


class Tally(UserRecord):
    command: Line
    held: bool = False
    """Whether a gripper held something as the command began."""
    successes: int = Field(0, ge=0)
    failures: int = Field(0, ge=0)


class Attempt(UserRecord):
    task: Line
    outcome: Line
    steps: tuple[Line, ...] = Field(max_length=_MAX_STEPS)


class Notes(UserRecord):
    version: Literal[1, '1']
    policy: str
    lessons: tuple[Line, ...] = Field((), max_length=MAX_LESSONS)
    tallies: tuple[Tally, ...] = Field((), max_length=MAX_TALLIES)
    recent: tuple[Attempt, ...] = Field((), max_length=MAX_RECENT)
    """The tasks since the lessons were last written."""


def counted(tallies: Sequence[Tally], history: Sequence[Step]) -> tuple[Tally, ...]:
    """With the judged steps added. Past the limit, those used longest ago go."""
    found = {(tally.command, tally.held): tally for tally in tallies}
    for step in history:
        if step.judged and len(step.command) <= MAX_LINE:
            key = step.command, step.held
            old = found.pop(key, Tally(command=step.command, held=step.held))
            count = 'successes' if step.succeeded else 'failures'
            found[key] = old.model_copy(update={count: getattr(old, count) + 1})
    return tuple(found.values())[-MAX_TALLIES:]


def _own_file(rig: str, policy: str) -> Path:
    """What a policy can do on the twin says little of a real rig."""
    state = Path(os.environ.get('XDG_STATE_HOME') or '~/.local/state')
    return state / 'hivla_ros' / f'notes-{zlib.crc32(f"{rig} {policy}".encode()):08x}.yaml'


class Notebook:
    """With `agent.notes` off, it stays empty. Several processes may share one file."""

    def __init__(self, settings: Settings) -> None:
        design, policy = settings.design, without_secrets(settings.policy) or 'shipped'
        if settings.policy and settings.policy_folder.exists():
            policy = str(settings.policy_folder.resolve())
        self._empty, self._is_ours = Notes(version=1, policy=policy), design.notes == 'on'
        path = _own_file(settings.rig, policy) if self._is_ours else Path(design.notes)
        self._path = path.expanduser().resolve() if design.keeps_notes else None
        self._is_shadow = settings.shadow
        """Nothing then moves, so its failures say nothing of the policy."""

    def check(self) -> None:
        self.read()
        if self._path and self._is_ours:
            with contextlib.suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._path and not os.access(self._path.parent, os.W_OK):
            raise BadInputError(
                f'agent.notes cannot be written in {self._path.parent}. Make that folder, or '
                'name another.'
            )

    def read(self) -> Notes:
        if self._path is None or not self._path.exists():
            return self._empty
        notes = validate(Notes, read_file(self._path), str(self._path))
        if notes.policy != self._empty.policy:
            raise BadInputError(
                f'{self._path} holds notes on the policy {notes.policy!r}, not on '
                f'{self._empty.policy!r}. Name another file in agent.notes, or change its `policy`.'
            )
        return notes

    def record(self, task: Concluded) -> None:
        steps = tuple(step_words(step)[:MAX_LINE] for step in task.history[-_MAX_STEPS:])
        attempt = Attempt(task=task.task[:MAX_LINE], outcome=task.outcome, steps=steps)
        self._change(
            lambda notes: {
                'tallies': counted(notes.tallies, task.history),
                'recent': (*notes.recent, attempt)[-MAX_RECENT:],
            }
        )

    def learn(self, lessons: Sequence[str], from_tasks: int) -> None:
        """New lessons take the place of the old, and of the oldest tasks, which they sum up."""
        kept = tuple(lesson[:MAX_LINE] for lesson in lessons[:MAX_LESSONS])
        self._change(lambda notes: {'lessons': kept, 'recent': notes.recent[from_tasks:]})

    def _change(self, changes: Callable[[Notes], dict[str, Any]]) -> None:
        """A failure leaves the file as it was, and ends no task."""
        if (path := self._path) is None or self._is_shadow:
            return
        try:
            with path.with_name(f'.{path.name}.lock').open('a') as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                notes = self.read()
                values = notes.model_copy(update=changes(notes)).model_dump(mode='json')
                text = yaml.safe_dump(values, allow_unicode=True, sort_keys=False, width=1000)
                replace_file(path, text.encode())
        except (OSError, BadInputError) as error:
            log.warning('The notes were not kept. %s', error)
