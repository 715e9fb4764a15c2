"""Puts what happens into lines of a log, for the terminal."""

from collections.abc import Callable

from hivla_ros.contract.events import GateStatus, TaskStatus, Verdict
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.dashboard.board import Event


class Narrator:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._task = TaskStatus()
        self._verdict: Verdict | None = None
        self._gate: tuple[str, str] | None = None
        self._recorder: RecorderStatus | None = None

    def hear(self, event: Event) -> None:
        match event:
            case TaskStatus():
                self._on_task(event)
            case Verdict():
                self._on_verdict(event)
            case GateStatus():
                self._on_gate(event)
            case RecorderStatus():
                self._on_recorder(event)

    def _on_verdict(self, verdict: Verdict) -> None:
        """The yes that ended a command may arrive after the next has begun, and is no news."""
        last, self._verdict = self._verdict, verdict
        is_old = last and verdict.is_about_the_same(last) and verdict.answer == last.answer
        if self._task.state == 'executing' and not is_old:
            self._say(f'verdict  {verdict.answer} (p = {verdict.probability:.2f})')

    def _on_task(self, status: TaskStatus) -> None:
        before, self._task = self._task, status
        if status.id != before.id:
            before = TaskStatus()
            self._say(f'task     {status.task}')
        for command in status.commands[len(before.commands) :]:
            self._say(f'command  {command}')
        if status.outcome and not before.outcome:
            self._say(f'{status.outcome:8} {status.reason}'.rstrip())

    def _on_gate(self, status: GateStatus) -> None:
        """A task's own taking and returning of the arms is no news."""
        ordinary = status.state in ('holding', 'running') and not (
            status.latched or status.taken_over
        )
        news = None if ordinary else (status.state, status.reason)
        if news != self._gate:
            self._say(f'arms     {status.state}. {status.reason}'.rstrip())
        self._gate = news

    def _on_recorder(self, status: RecorderStatus) -> None:
        before, self._recorder = self._recorder or RecorderStatus(), status
        if status.message and status.message_id != before.message_id:
            self._say(f'recorder {status.message}')
        for warning in status.warnings if not before.warnings else ():
            self._say(f'warning  {warning}')
