"""What happened in an episode: each command, the detector's verdicts on it, and the truth."""

import math
from collections.abc import Callable, Mapping

from hivla_ros.contract.events import GateStatus, TaskStatus, Verdict
from hivla_ros.contract.schema import Record
from hivla_ros.sim.scene import Scene, load_scene

Event = TaskStatus | Verdict | GateStatus
Truth = Callable[[], Mapping[str, str]]
"""Gives each object that rests in or on another, from the twin's physics."""
SETTLING = 0.5
"""An object that has just been let go may take this long to come to rest, in seconds."""
_TRUTH_PERIOD = 0.05


class CommandTrace(Record):
    """Times are in seconds from the start of the episode."""

    command: str
    began: float
    ended: float = 0.0
    reported: bool | None = None
    """Whether the planner was told that it succeeded; None if the task ended first."""
    confirmed: bool = False
    """The detector ended it."""
    verdicts: tuple[tuple[float, float], ...] = ()
    """Each verdict's time and probability."""
    true_at_end: bool | None = None
    """None where nobody knows: the twin cannot read the command, or no operator has judged it."""
    true_since: float | None = None
    settled: bool = False
    """It was untrue when it ended, and came true within `SETTLING`."""


class Trace(Record):
    commands: tuple[CommandTrace, ...] = ()
    seconds: float = 0.0
    waited: float = 0.0
    """For how long the arms waited for the planner."""
    fault: str = ''
    """The gate's fault, if it had one."""


def is_true(command: str, placed: Mapping[str, str], scene: Scene) -> bool | None:
    """None for a command that the twin cannot judge."""
    step = scene.placements.get(command)
    return placed.get(step.item) == step.container if step else None


class Tracer:
    """Follows one task. It only listens, so the truth never reaches the agent."""

    def __init__(
        self, clock: Callable[[], float], truth: Truth | None, scene: str = 'cups'
    ) -> None:
        self._scene = load_scene(scene)
        self._clock, self._truth, self._start = clock, truth, clock()
        self.events: list[tuple[float, Event]] = []
        self._commands: list[CommandTrace] = []
        self._status, self._status_at = TaskStatus(), 0.0
        self._running = self._said_yes = False
        self._subgoal = self._ended_subgoal = -1
        self._waited, self._fault = 0.0, ''
        self._looked_at = self._last_true = -math.inf

    @property
    def now(self) -> float:
        return round(self._clock() - self._start, 3)

    @property
    def trace(self) -> Trace:
        return Trace(
            commands=tuple(self._commands),
            seconds=self._status_at,
            waited=round(self._waited, 3),
            fault=self._fault,
        )

    @property
    def commands_ended(self) -> int:
        return len(self._commands) - self._running

    @property
    def has_finished(self) -> bool:
        return self._status.state == 'finished'

    def hear(self, event: Event) -> None:
        if self.has_finished:
            return
        self.events.append((self.now, event))
        match event:
            case TaskStatus():
                self._on_status(event)
            case Verdict() if self._running and event.subgoal > self._ended_subgoal:
                self._said_yes, self._subgoal = event.answer == 'yes', event.subgoal
                verdict = self.now, round(event.probability, 3)
                self._amend(verdicts=(*self._commands[-1].verdicts, verdict))
            case GateStatus(state='fault'):
                self._fault = self._fault or event.reason

    def tick(self) -> None:
        if self.now - self._looked_at >= _TRUTH_PERIOD:
            self._look(self.now)

    def _on_status(self, status: TaskStatus) -> None:
        if self._status.state == 'planning' and not self._status.question:
            self._waited += self.now - self._status_at
        self._status, self._status_at = status, self.now
        if self._running and (
            status.state != 'executing' or len(status.commands) > len(self._commands)
        ):
            self._end(status.results[len(self._commands) - 1 :])
        for command in status.commands[len(self._commands) :]:
            self._commands.append(CommandTrace(command=command, began=self._status_at))
            self._running, self._said_yes, self._last_true = True, False, -math.inf
            self._look(self._status_at)

    def _end(self, results: tuple[bool | None, ...]) -> None:
        self._look(self._status_at)
        reported = bool(results[0]) if results else None
        self._amend(
            ended=self._status_at, reported=reported, confirmed=bool(reported) and self._said_yes
        )
        self._running, self._ended_subgoal = False, self._subgoal

    def _look(self, now: float) -> None:
        self._looked_at = now
        if not (self._truth and self._commands):
            return
        last = self._commands[-1]
        true = is_true(last.command, self._truth(), self._scene)
        if not self._running:
            if true and not last.true_at_end and now <= last.ended + SETTLING:
                self._amend(settled=True)
            return
        # A bounce does not restart the detector's clock.
        since = last.true_since if now - self._last_true <= SETTLING else None
        if true:
            since, self._last_true = now if since is None else since, now
        if (true, since) != (last.true_at_end, last.true_since):
            self._amend(true_at_end=true, true_since=since)

    def _amend(self, **changes: object) -> None:
        self._commands[-1] = self._commands[-1].model_copy(update=changes)
