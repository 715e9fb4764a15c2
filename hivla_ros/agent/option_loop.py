"""The option loop: ask the planner, run one command, wait for its verdict, and ask again.

It has no clock, threads or ROS. Its host feeds it events and carries out its effects.
"""

import math
from collections.abc import Sequence
from typing import Any

from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.loop_events import (
    AcquireGate,
    AskPlanner,
    Cancel,
    Effect,
    Event,
    GateReply,
    NewTask,
    PlannerReply,
    ReleaseGate,
    Ruling,
    Tick,
    TypedCommand,
)
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import (
    GateStatus,
    Outcome,
    Subgoal,
    TaskStatus,
    Verdict,
    clean_task,
    means_stop,
)
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.topics import STATUS, SUBGOAL

_GATE_TIMEOUT = 60.0
"""The gate answers only once it has woken the arms."""
_REPLY_GRACE = 2.0
_SETTLING = 0.5
"""For this long after a grant, a status may still be one that was sent before it."""


class OptionLoop:
    """`commands` are those that the policy knows. With none, it takes any text."""

    def __init__(self, settings: Settings, commands: Sequence[str] = ()) -> None:
        self._known = {_plain(command): command for command in commands}
        self._has_planner, self._awaits_gate = True, False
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
            case NewTask(text) | TypedCommand(text) if means_stop(text):
                self._start(text, has_planner=False)
                if not self.status.outcome:
                    self._finish(
                        'refused', 'That is no task, so the arms hold. `stop` also latches.'
                    )
            case NewTask(text):
                self._start(text)
            case TypedCommand(text):
                self._on_typed_command(text)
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
            case Ruling(kind):
                self._on_ruling(kind)
            case Cancel():
                self._finish('stopped', 'Cancelled by the operator.')
            case Tick():
                self._on_tick()
        return self._effects

    @property
    def _active(self) -> bool:
        return self.status.state in ('planning', 'executing', 'paused')

    def _start(self, text: str, has_planner: bool = True) -> None:
        self._has_planner = has_planner
        if self._active:
            self._finish('stopped', 'A new task took its place.')
        self.status, self._history = TaskStatus(id=self.status.id + 1), []
        try:
            self.status = self.status.model_copy(update={'task': clean_task(text)})
        except BadInputError as error:
            self._finish('refused', str(error))
        else:
            if has_planner:
                self._ask_planner()

    def _on_typed_command(self, text: str) -> None:
        """During a task, the planner goes on afterwards. Otherwise it is a task of one command."""
        if not self._active:
            self._start(text, has_planner=False)
            if self.status.outcome:
                return
            self._publish_status(state='planning')
        try:
            text = clean_task(text)
            if self._known and _plain(text) not in self._known:
                raise BadInputError(
                    f'The policy does not know "{text}". It knows commands such as '
                    f'"{next(iter(self._known.values()))}".'
                )
        except BadInputError as error:
            if self._has_planner or self.status.commands:
                self._publish_status(reason=str(error))
            else:
                self._finish('refused', str(error))
        else:
            if self.status.state != 'paused':
                self._drop_command()
                self._begin(self._known.get(_plain(text), text))

    def _on_ruling(self, kind: str) -> None:
        if kind == 'redo' and self.status.commands and self.status.state != 'paused':
            self._drop_command()
            self._begin(self.status.commands[-1])
        elif self._subgoal.command:
            self._end_command(succeeded=kind != 'mark_failure', by_operator=True)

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
        elif (tries := self._failures(result.text)) > self._limits.retries:
            self._finish('failed', f'"{result.text}" did not work in {tries} tries.')
        elif len(self._history) >= self._limits.max_commands:
            self._finish('failed', f'The task was not done after {len(self._history)} commands.')
        else:
            self._begin(result.text)

    def _failures(self, command: str) -> int:
        return sum(step.command == command and not step.succeeded for step in self._history)

    def _begin(self, command: str) -> None:
        if self._subgoal.epoch:
            self._run(command, self._subgoal.epoch)
        else:
            # The gate is taken only now, so a refused task never had the means to move.
            self._chosen, self._gate_heard_at = command, self._now
            self._await_reply(
                _GATE_TIMEOUT, 'The gate did not answer. Check that `arms` is running.'
            )
            self._awaits_gate = True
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
        self._publish_status(
            state='executing', reason='', commands=(*self.status.commands, command)
        )
        self._publish_subgoal(epoch, command)

    def _on_verdict(self, verdict: Verdict) -> None:
        subgoal = self._subgoal
        if subgoal.command and (verdict.epoch, verdict.subgoal) == (subgoal.epoch, subgoal.id):
            self._yeses = self._yeses + 1 if verdict.answer == 'yes' else 0
            if self._yeses >= self._confirmations:
                self._end_command(succeeded=True)

    def _end_command(self, succeeded: bool, by_operator: bool = False) -> None:
        self._history.append(Step(str(self._subgoal.command), succeeded, by_operator))
        self._drop_command(succeeded)
        if self._has_planner:
            self._ask_planner()
        else:
            self._finish('done' if succeeded else 'failed', '' if succeeded else 'It did not work.')

    def _drop_command(self, succeeded: bool = False) -> None:
        if self._subgoal.command:
            self.status = self.status.model_copy(
                update={'results': (*self.status.results, succeeded)}
            )
            self._publish_subgoal(self._subgoal.epoch, None)

    def _on_gate_status(self, gate: GateStatus) -> None:
        self._gate_heard_at, paused = self._now, self.status.state == 'paused'
        if gate.latched:
            outcome: Outcome = 'failed' if gate.state == 'fault' else 'stopped'
            self._finish(outcome, f'{gate.reason} The arms hold until `resume`.')
        elif gate.taken_over:
            if not paused:
                self._pause()
        elif gate.operator_move or (
            self._subgoal.epoch not in ('', gate.epoch) and self._now > self._granted_at + _SETTLING
        ):
            self._finish('stopped', 'The arms were taken from this task.', release=False)
        elif paused and self._has_planner:
            self._ask_planner()
        elif paused:
            self._begin(self.status.commands[-1] if self.status.commands else self._chosen)

    def _pause(self) -> None:
        self._await_reply(math.inf, '')
        self._drop_command()
        if self._subgoal.epoch:
            self._publish_subgoal('', None)
        self._publish_status(state='paused')

    def _on_tick(self) -> None:
        needs_gate = self._subgoal.epoch or self._awaits_gate or self.status.state == 'paused'
        if needs_gate and self._now - self._gate_heard_at > STATUS.max_age:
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
        self._request, self._awaits_gate = self._request + 1, False
        self._deadline, self._overdue = self._now + seconds, overdue

    def _publish_subgoal(self, epoch: str, command: str | None) -> None:
        self._subgoal = Subgoal(epoch=epoch, id=self._subgoal.id + 1, command=command)
        self._renewed_at = self._now
        self._effects.append(self._subgoal)

    def _publish_status(self, **changes: Any) -> None:
        self.status = self.status.model_copy(update=changes)
        self._effects.append(self.status)


def _plain(command: str) -> str:
    return command.casefold().rstrip('.!')
