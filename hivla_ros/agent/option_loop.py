"""The option loop: ask the planner, run one command, wait for its verdict, and ask again.

It has no clock, threads or ROS. Its host feeds it events and carries out its effects.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hivla_ros.agent.interface import Decision, Planner, Step
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.events import GateStatus, Outcome, Subgoal, TaskStatus, Verdict, clean_task
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.topics import STATUS, SUBGOAL

_GATE_TIMEOUT = 2.0
_REPLY_GRACE = 2.0
_SETTLING = 0.5
"""For this long after a grant, a status may still be one that was sent before it."""


@dataclass(frozen=True)
class NewTask:
    text: str


@dataclass(frozen=True)
class PlannerReply:
    """A decision, or the message of an error."""

    request: int
    result: Decision | str


@dataclass(frozen=True)
class GateReply:
    request: int
    granted: bool
    epoch_or_reason: str


class Cancel: ...


class Tick: ...


@dataclass(frozen=True)
class AskPlanner:
    request: int
    task: str
    history: tuple[Step, ...]


@dataclass(frozen=True)
class AcquireGate:
    request: int


class ReleaseGate: ...


Event = NewTask | PlannerReply | GateReply | Verdict | GateStatus | Cancel | Tick
Effect = AskPlanner | AcquireGate | ReleaseGate | Subgoal | TaskStatus


def answer(
    planner: Planner, ask: AskPlanner, look: Callable[[Sequence[str]], Images]
) -> PlannerReply:
    """Carry out an `AskPlanner`. `look` gives the pictures of the named cameras."""
    try:
        return PlannerReply(
            ask.request, planner.decide(look(planner.cameras), ask.task, ask.history)
        )
    except HivlaError as error:
        return PlannerReply(ask.request, str(error))


class OptionLoop:
    def __init__(self, settings: Settings) -> None:
        self._limits, self._confirmations = settings.planner, settings.detector.confirmations
        self.status = TaskStatus()
        self._subgoal = Subgoal(epoch='', id=0, command=None)
        self._history: list[Step] = []
        self._effects: list[Effect] = []
        self._request = self._yeses = 0
        self._chosen = self._overdue = ''
        self._now = self._renewed_at = self._gate_heard_at = self._granted_at = 0.0
        self._deadline = math.inf

    def step(self, event: Event, now: float) -> list[Effect]:
        self._now, self._effects = now, []
        match event:
            case NewTask(text):
                self._start(text)
            case GateReply(request, True) if request != self._request:
                self._effects.append(ReleaseGate())  # Granted to a task that has since ended.
            case _ if not self._active:
                pass
            case PlannerReply(request, result) if request == self._request:
                self._on_decision(result)
            case GateReply(request, granted, text) if request == self._request:
                self._on_gate_reply(granted, text)
            case Verdict():
                self._on_verdict(event)
            case GateStatus():
                self._on_gate_status(event)
            case Cancel():
                self._finish('stopped', 'Cancelled by the operator.')
            case Tick():
                self._on_tick()
        return self._effects

    @property
    def _active(self) -> bool:
        return self.status.state in ('planning', 'executing')

    def _start(self, text: str) -> None:
        if self._active:
            self._finish('stopped', 'A new task took its place.')
        self.status, self._history = TaskStatus(id=self.status.id + 1), []
        try:
            self.status = self.status.model_copy(update={'task': clean_task(text)})
        except BadInputError as error:
            self._finish('refused', str(error))
        else:
            self._ask_planner()

    def _ask_planner(self) -> None:
        wait = self._limits.reply_timeout + _REPLY_GRACE
        self._await_reply(wait, 'The planner did not answer in time. Raise planner.reply_timeout.')
        self._publish_status(state='planning')
        self._effects.append(AskPlanner(self._request, self.status.task, tuple(self._history)))

    def _on_decision(self, result: Decision | str) -> None:
        if isinstance(result, str):
            self._finish('failed', result)
        elif result.kind == 'done':
            self._finish('done', '' if self._history else 'There was nothing left to do.')
        elif result.kind == 'cannot':
            self._finish('failed' if self._history else 'refused', result.text)
        elif (tries := self.status.commands.count(result.text)) > self._limits.retries:
            self._finish('failed', f'"{result.text}" did not work in {tries} tries.')
        elif len(self._history) >= self._limits.max_commands:
            self._finish('failed', f'The task was not done after {len(self._history)} commands.')
        elif self._subgoal.epoch:
            self._run(result.text, self._subgoal.epoch)
        else:
            # The gate is taken only now, so a refused task never had the means to move.
            self._chosen = result.text
            self._await_reply(
                _GATE_TIMEOUT, 'The gate did not answer. Check that `arms` is running.'
            )
            self._effects.append(AcquireGate(self._request))

    def _on_gate_reply(self, granted: bool, text: str) -> None:
        if granted:
            self._granted_at = self._gate_heard_at = self._now
            self._run(self._chosen, text)
        else:
            self._finish('failed', text)

    def _run(self, command: str, epoch: str) -> None:
        self._await_reply(self._limits.command_timeout, '')
        self._yeses = 0
        self._publish_status(state='executing', commands=(*self.status.commands, command))
        self._publish_subgoal(epoch, command)

    def _on_verdict(self, verdict: Verdict) -> None:
        subgoal = self._subgoal
        if subgoal.command and (verdict.epoch, verdict.subgoal) == (subgoal.epoch, subgoal.id):
            self._yeses = self._yeses + 1 if verdict.answer == 'yes' else 0
            if self._yeses >= self._confirmations:
                self._end_command(succeeded=True)

    def _end_command(self, succeeded: bool) -> None:
        self._history.append(Step(str(self._subgoal.command), succeeded))
        self._publish_subgoal(self._subgoal.epoch, None)
        self._ask_planner()

    def _on_gate_status(self, gate: GateStatus) -> None:
        self._gate_heard_at = self._now
        if gate.latched:
            outcome: Outcome = 'failed' if gate.state == 'fault' else 'stopped'
            self._finish(outcome, f'{gate.reason} The arms hold until `resume`.')
        elif (
            self._subgoal.epoch not in ('', gate.epoch) and self._now > self._granted_at + _SETTLING
        ):
            self._finish('stopped', 'The arms were taken from this task.', release=False)

    def _on_tick(self) -> None:
        if self._subgoal.epoch and self._now - self._gate_heard_at > STATUS.max_age:
            self._finish('failed', 'The gate has fallen silent. Check that `arms` is running.')
        elif self._now > self._deadline and self._subgoal.command:
            self._end_command(succeeded=False)
        elif self._now > self._deadline:
            self._finish('failed', self._overdue)
        elif self._subgoal.epoch and self._now - self._renewed_at >= 0.9 * SUBGOAL.period:
            self._renewed_at = self._now
            self._effects.append(self._subgoal)

    def _finish(self, outcome: Outcome, reason: str, release: bool = True) -> None:
        self._await_reply(math.inf, '')
        if self._subgoal.epoch:
            self._effects += [ReleaseGate()] if release else []
            self._publish_subgoal('', None)
        self._publish_status(state='finished', outcome=outcome, reason=reason)

    def _await_reply(self, seconds: float, overdue: str) -> None:
        """Start a new wait. Replies to earlier requests no longer count."""
        self._request += 1
        self._deadline, self._overdue = self._now + seconds, overdue

    def _publish_subgoal(self, epoch: str, command: str | None) -> None:
        self._subgoal = Subgoal(epoch=epoch, id=self._subgoal.id + 1, command=command)
        self._renewed_at = self._now
        self._effects.append(self._subgoal)

    def _publish_status(self, **changes: Any) -> None:
        self.status = self.status.model_copy(update=changes)
        self._effects.append(self.status)
