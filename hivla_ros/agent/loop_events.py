"""What goes into the option loop, and what it asks its host to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from hivla_ros.agent.interface import Context, Decision, Planner, Step
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import GateStatus, Subgoal, TaskStatus, Verdict


@dataclass(frozen=True)
class Words:
    """The operator's."""

    text: str


class NewTask(Words): ...


class TypedCommand(Words):
    """A command or a movement, in place of the planner's."""


class Correction(Words):
    """For the planner, in mid-task."""


class Answer(Words):
    """To the planner's question."""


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


@dataclass(frozen=True)
class Ruling:
    """The operator's word on the current command."""

    kind: Literal['skip', 'redo', 'mark_success', 'mark_failure']


class Cancel: ...


class Tick: ...


@dataclass(frozen=True)
class AskPlanner:
    request: int
    task: str
    history: tuple[Step, ...]
    context: Context


@dataclass(frozen=True)
class Concluded:
    """A task has ended, and may be noted."""

    task: str
    outcome: str
    history: tuple[Step, ...]


@dataclass(frozen=True)
class AcquireGate:
    request: int


class ReleaseGate: ...


Event = Words | PlannerReply | GateReply | Verdict | GateStatus | Ruling | Cancel | Tick
Effect = AskPlanner | AcquireGate | ReleaseGate | Concluded | Subgoal | TaskStatus


def answer(
    planner: Planner, ask: AskPlanner, look: Callable[[Sequence[str]], Images]
) -> PlannerReply:
    """Carry out an `AskPlanner`. `look` gives the pictures of the named cameras."""
    try:
        return PlannerReply(
            ask.request, planner.decide(look(planner.cameras), ask.task, ask.history, ask.context)
        )
    except HivlaError as error:
        return PlannerReply(ask.request, str(error))
