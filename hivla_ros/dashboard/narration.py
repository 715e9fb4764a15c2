"""Puts a task's progress into words, for the terminal and the video."""

from collections.abc import Callable

from hivla_ros.contract.events import TaskStatus, Verdict


class Narrator:
    def __init__(self, say: Callable[[str], None]) -> None:
        self.say = say
        self._status, self._answer = TaskStatus(), ''

    @property
    def task(self) -> str:
        return self._status.task

    @property
    def activity(self) -> str:
        status = self._status
        if status.state == 'executing':
            finished = f'    finished? {self._answer}' if self._answer else ''
            return f'{len(status.commands)}. {status.commands[-1]}{finished}'
        return f'{status.outcome} {status.reason}' if status.outcome else status.state

    def on_status(self, status: TaskStatus) -> None:
        before, self._status, self._answer = self._status, status, ''
        if status.id != before.id:
            self.say(f'task     {status.task}')
        if status.state == 'executing':
            self.say(f'command  {status.commands[-1]}')
        elif status.outcome:
            self.say(f'{status.outcome:8} {status.reason}'.rstrip())

    def on_verdict(self, verdict: Verdict) -> None:
        if self._status.state == 'executing' and verdict.answer != self._answer:
            self._answer = verdict.answer
            self.say(f'verdict  {verdict.answer} (p = {verdict.probability:.2f})')
