"""The option loop: ask the planner, run one command until its rule ends it, and ask again.

It has no clock, threads or ROS. Its host feeds it events and carries out its effects.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from hivla_ros.agent import loop_events as events
from hivla_ros.agent.consulting import Consultation
from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.lookahead import Guess
from hivla_ros.agent.loop_state import LoopState
from hivla_ros.agent.moving import Arrival, Mover
from hivla_ros.agent.options import Option, Options
from hivla_ros.agent.senses import Senses
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import (
    GateStatus,
    Outcome,
    TaskStatus,
    Verdict,
    clean_task,
    means_stop,
)
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.topics import STATUS

_GATE_TIMEOUT = 60.0
"""The gate answers only once it has woken the arms."""
_SETTLING = 0.5
"""For this long after a grant, a status may still be one that was sent before it."""
_NO_CORRECTIONS = (
    'This planner takes no corrections in words: see agent.corrections. '
    'Give a command, a movement or a new task.'
)

_SILENT_GATE = 'The gate has fallen silent. Check that `arms` is running.'
_HELD_UP = "The planner was held up for too long. Check its machine's load, and give the task anew."


class OptionLoop:
    """`commands` are those that the policy knows. With none, it takes any text."""

    def __init__(self, settings: Settings, senses: Senses, commands: Sequence[str] = ()) -> None:
        self._settings, self._design, self._state = settings, settings.design, LoopState()
        self._mover = Mover(senses, settings.gate)
        self._options = Options(settings, commands, self._mover)
        self._planner = Consultation(settings, senses, self._state)
        self._option: Option | None = None
        """The one that runs, or that waits for the gate or the end of a takeover."""
        self._last: Option | None = None
        self._has_planner, self._held, self._yeses = True, False, 0
        self._began = self._ticked_at = self._gate_heard_at = self._granted_at = 0.0

    @property
    def status(self) -> TaskStatus:
        return self._state.status

    @property
    def history(self) -> tuple[Step, ...]:
        return tuple(self._planner.history)

    def step(self, event: events.Event, now: float) -> list[events.Effect]:
        state = self._state
        state.now, state.effects = now, []
        match event:
            case events.Words():
                self._on_words(event)
            case events.GateReply(request, True) if request != state.request:
                state.effects.append(events.ReleaseGate())  # Granted to a task that has ended.
            case events.PlannerReply():
                self._on_decision(self._planner.hear(event))
            case _ if not state.is_active:
                pass
            case events.GateReply(request, granted, text) if request == state.request:
                self._on_gate_reply(granted, text)
            case Verdict():
                self._on_verdict(event)
            case GateStatus():
                self._on_gate_status(event)
            case events.Ruling(kind):
                self._on_ruling(kind)
            case events.Cancel():
                self._finish('stopped', 'Cancelled by the operator.')
            case events.Tick():
                self._on_tick()
        return state.effects

    @property
    def _running(self) -> Option | None:
        return self._option if len(self.status.commands) > len(self.status.results) else None

    def _on_words(self, words: events.Words) -> None:
        """Words that cannot be followed leave a running task as it is."""
        is_task, is_stop = isinstance(words, events.NewTask), means_stop(words.text)
        is_new = is_task or is_stop or not self._state.is_active
        if is_new:
            if self._state.is_active:
                self._finish('stopped', 'A new task took its place.')
            self._state.status, self._has_planner = TaskStatus(id=self.status.id + 1), False
            self._planner.restart()
        try:
            text = clean_task(words.text)
            self._state.note(task=text if is_new else self.status.task)
            if is_stop:
                raise BadInputError('That is no task, so the arms hold. `stop` also latches.')
            self._obey(words, text)
        except BadInputError as error:
            if is_new:
                self._finish('refused', str(error))
            else:
                self._state.publish(reason=str(error))

    def _obey(self, words: events.Words, text: str) -> None:
        if self.status.state == 'paused':
            raise BadInputError('The operator has the arms. Call `hand_back` first.')
        if isinstance(words, events.TypedCommand):
            self._begin(self._options.typed(text, self._option))
        elif isinstance(words, events.Answer):
            if not self.status.question:
                raise BadInputError('The planner has asked nothing.')
            self._remark(f'You asked "{self.status.question}" The answer: {text}')
        elif movement := self._options.movement(text, self._option):
            self._begin(movement)
        elif isinstance(words, events.NewTask):
            self._has_planner = True
            self._ask()
        elif not self._has_planner:
            raise BadInputError('No task is being planned, so there is nothing to correct.')
        elif self._design.corrections == 'off':
            raise BadInputError(_NO_CORRECTIONS)
        else:
            during = f', which interrupted "{self._option.command}"' if self._option else ''
            self._remark(f'A correction{during}: {text}')

    def _remark(self, words: str) -> None:
        self._planner.remark(words)
        self._drop()
        self._ask()

    def _on_ruling(self, kind: str) -> None:
        again = self._running or self._last
        # A movement is relative, so a second try would add to the first.
        if kind == 'redo' and again and not again.steps and self.status.state != 'paused':
            self._drop(Step(again.command, False, by_operator=True))
            self._begin(again)
        elif kind != 'redo' and self._running:
            why = 'the operator said so' if kind == 'mark_failure' else ''
            self._end(Step(self._running.command, not why, True, judged=kind != 'skip', why=why))

    def _ask(self, guess: Guess | None = None) -> None:
        self._on_decision(self._planner.ask(guess))

    def _on_decision(self, result: Decision | str | None) -> None:
        history, state = self._planner.history, self._state
        if result is None:
            pass
        elif isinstance(result, str):
            self._finish('failed', result)
        elif result.kind == 'done':
            self._finish('done', '' if history else 'There was nothing left to do.')
        elif result.kind == 'cannot':
            self._finish('failed' if history else 'refused', result.text)
        elif result.kind == 'ask':
            state.wait(self._design.answer_timeout, f'Nobody answered: {result.text}')
            state.publish(question=result.text)
        elif problem := self._options.exhausted(result.text, history):
            self._finish('failed', problem)
        else:
            try:
                self._begin(self._options.planned(result))
            except BadInputError as error:
                history.append(Step(result.text, False, why=str(error)))
                state.note(reason=str(error))
                self._ask()

    def _begin(self, option: Option) -> None:
        state = self._state
        self._drop()
        self._option = option
        if state.subgoal.epoch:
            self._run(option, state.subgoal.epoch)
        elif not state.awaits_gate:
            # The gate is taken only now, so a refused task never had the means to move.
            if self.status.state != 'planning' or self.status.question:
                state.publish(state='planning', question='')
            state.wait(_GATE_TIMEOUT, 'The gate did not answer. Check that `arms` is running.')
            state.awaits_gate, self._gate_heard_at = True, state.now
            state.effects.append(events.AcquireGate(state.request))

    def _on_gate_reply(self, granted: bool, text: str) -> None:
        if granted and self._option:
            self._granted_at = self._gate_heard_at = self._state.now
            self._run(self._option, text)
        else:
            self._finish('failed', text)

    def _run(self, option: Option, epoch: str) -> None:
        state, timeout = self._state, self._settings.planner.command_timeout
        state.wait(math.inf if option.steps else option.horizon or timeout)
        self._last, self._yeses, self._began = option, 0, state.now
        self._held = self._planner.is_holding()
        commands = (*self.status.commands, option.command)
        state.note(is_movement=bool(option.steps))
        state.publish(state='executing', reason='', question='', commands=commands)
        state.lease(epoch, None if option.steps else option.command)
        if option.steps:
            self._mover.start(option.steps, state.now)

    def _on_verdict(self, verdict: Verdict) -> None:
        subgoal, option = self._state.subgoal, self._running
        is_current = (verdict.epoch, verdict.subgoal) == (subgoal.epoch, subgoal.id)
        if is_current and option and subgoal.is_for_the_policy and option.horizon is None:
            if self._yeses and verdict.answer != 'yes':
                self._planner.lookahead.deny()
            self._yeses = self._yeses + 1 if verdict.answer == 'yes' else 0
            if self._yeses >= self._settings.detector.confirmations:
                self._end(Step(option.command, True))

    def _end(self, step: Step) -> None:
        option, state = self._option, self._state
        assert option is not None
        step = replace(step, seconds=state.now - self._began, held=self._held)
        guess = self._drop(step)
        if not option.is_aside:
            self._planner.history.append(step)
        if option.steps and step.why and (option.resumes or self._has_planner):
            state.publish(reason=step.why)
        if option.resumes:
            self._begin(option.resumes)
        elif self._has_planner and (step.goes_on or option.is_aside or not option.steps):
            self._ask(guess)
        elif step.goes_on:
            self._finish('done', '' if step.succeeded else 'It ran for its horizon, unjudged.')
        else:
            self._finish('failed', step.why if option.steps else 'It did not work.')

    def _drop(self, step: Step | None = None) -> Guess | None:
        """The arms come to rest. With no `step`, the option was cut short."""
        state, status = self._state, self.status
        if option := self._running:
            if option.steps and not (option.is_aside or step):
                # It counts as skipped, or the planner would give all of it again.
                self._planner.history.append(Step(option.command, False, True, judged=False))
            succeeded = step.succeeded if step and (step.judged or step.succeeded) else None
            ruling = succeeded if step and step.by_operator and step.judged else None
            state.note(results=(*status.results, succeeded), rulings=(*status.rulings, ruling))
            state.lease(state.subgoal.epoch)
        self._option = None
        return self._planner.lookahead.take(step)

    def _on_gate_status(self, gate: GateStatus) -> None:
        state = self._state
        self._gate_heard_at, paused = state.now, self.status.state == 'paused'
        if gate.latched:
            outcome: Outcome = 'failed' if gate.state == 'fault' else 'stopped'
            self._finish(outcome, f'{gate.reason} The arms hold until `resume`.')
        elif gate.taken_over:
            if not paused:
                self._pause()
        elif gate.operator_move or (
            state.subgoal.epoch not in ('', gate.epoch) and state.now > self._granted_at + _SETTLING
        ):
            self._finish('stopped', 'The arms were taken from this task.', release=False)
        elif paused and self._has_planner:
            self._option = None
            self._ask()
        elif paused and self._option:
            self._begin(self._option)
        elif paused:
            self._finish('stopped', 'The operator took the arms over.')

    def _pause(self) -> None:
        """A movement never goes on afterwards, since the arm is then somewhere else."""
        state, option = self._state, self._option
        state.wait()
        self._drop()
        self._option = option.resumes if option and option.steps else option
        if state.subgoal.epoch:
            state.lease('')
        state.publish(state='paused', question='')

    def _on_tick(self) -> None:
        state, option = self._state, self._running
        needs_gate = state.subgoal.epoch or state.awaits_gate or self.status.state == 'paused'
        was_held_up, self._ticked_at = state.now - self._ticked_at > STATUS.max_age, state.now
        if needs_gate and state.now - self._gate_heard_at > STATUS.max_age:
            self._finish('failed', _HELD_UP if was_held_up else _SILENT_GATE)
        elif state.now > state.deadline and option:
            why = f'it was not confirmed in {state.now - self._began:.0f} s' * (not option.horizon)
            self._end(Step(option.command, False, judged=not option.horizon, why=why))
        elif state.now > state.deadline:
            unanswered = self.status.question and not self.status.commands
            self._finish('refused' if unanswered else 'failed', state.overdue)
        elif option and option.steps:
            progress = self._mover.advance(state.now)
            if isinstance(progress, Arrival):
                self._end(Step(option.command, not progress.problem, why=progress.problem))
            elif progress:
                state.lease(state.subgoal.epoch, option.command, progress)
        elif option and self._has_planner:
            self._planner.ask_ahead(option, state.now - self._began, self._yeses > 0)
        state.renew()

    def _finish(self, outcome: Outcome, reason: str, release: bool = True) -> None:
        state = self._state
        state.wait()
        self._option = self._last = None
        self._planner.lookahead.take(None)
        if state.subgoal.epoch:
            state.effects += [events.ReleaseGate()] if release else []
            state.lease('')
        if self.history:
            state.effects.append(events.Concluded(self.status.task, outcome, self.history))
        state.publish(state='finished', outcome=outcome, reason=reason, question='')
