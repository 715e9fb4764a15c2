"""The low-rate messages between nodes. Each travels as JSON in a `std_msgs/String`."""

import difflib
import itertools
import re
import unicodedata
from typing import Literal

from pydantic import Field

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Record

MAX_TASK_LENGTH = 500
MAX_LEGS, MAX_LEG_SECONDS = 8, 60.0
Outcome = Literal['done', 'failed', 'refused', 'stopped']
GateState = Literal['holding', 'running', 'teleop', 'parking', 'fault']
"""`parking` is any slow move that `arms` makes by itself; the status's reason says which."""


class Leg(Record):
    """Part of a movement: evenly spaced poses in the rig's joint order, from rest to rest."""

    poses: tuple[tuple[float, ...], ...] = Field(min_length=2, max_length=64)
    seconds: float = Field(gt=0, le=MAX_LEG_SECONDS)


class Subgoal(Record):
    """A lease on the arms, renewed until it is replaced. With no command, the arms wait."""

    epoch: str
    id: int
    command: str | None
    legs: tuple[Leg, ...] = Field((), max_length=MAX_LEGS)
    """For a movement phrase: the path that the controller plays, in place of any chunks."""

    @property
    def is_for_the_policy(self) -> bool:
        return bool(self.command) and not self.legs

    @property
    def tag(self) -> str:
        """What a chunk for this subgoal carries in its `frame_id`."""
        return f'{self.epoch}/{self.id}'


class Verdict(Record):
    epoch: str
    subgoal: int
    answer: Literal['yes', 'no', 'uncertain']
    probability: float = Field(ge=0, le=1)

    def is_about_the_same(self, other: 'Verdict | None') -> bool:
        return other is not None and (self.epoch, self.subgoal) == (other.epoch, other.subgoal)

    @classmethod
    def judge(cls, subgoal: Subgoal, probability: float, threshold: float) -> 'Verdict':
        answer: Literal['yes', 'no', 'uncertain'] = 'uncertain'
        if probability >= threshold:
            answer = 'yes'
        elif probability <= 1 - threshold:
            answer = 'no'
        return cls(epoch=subgoal.epoch, subgoal=subgoal.id, answer=answer, probability=probability)


class TaskStatus(Record):
    id: int = 0
    task: str = ''
    state: Literal['idle', 'planning', 'executing', 'paused', 'finished'] = 'idle'
    """A task is paused while the operator has taken the arms over."""
    outcome: Outcome | None = None
    reason: str = ''
    commands: tuple[str, ...] = ()
    results: tuple[bool | None, ...] = ()
    """Whether each command that has ended succeeded; None if it was interrupted or unjudged."""
    rulings: tuple[bool | None, ...] = ()
    """For each result, the operator's own verdict if they gave one. `redo` counts as False."""
    is_movement: bool = False
    """The last command is a movement, in which the policy and the detector have no part."""
    question: str = ''
    """The planner waits for the operator to answer this."""


class Near(Record):
    """A point of an arm, in the table's frame, that is close to what the gate keeps it from."""

    what: Literal['table', 'arm']
    point: tuple[float, float, float]
    clearance: float


class GateStatus(Record):
    state: GateState
    reason: str
    epoch: str
    latched: bool
    """After a stop or a fault, nothing moves until `resume`."""
    limited: tuple[str, ...] = ()
    """The joints whose targets were slowed or clamped since the last status."""
    near: tuple[Near, ...] = ()
    taken_over: bool = False
    """True from `take_over` until `hand_back`, the leaders' approach included."""
    operator_move: bool = False
    """True while `home`, `park` or `relax` is being carried out."""
    parked: bool = False
    shadow: bool = False
    hardware: bool = False


class Fault(Record):
    """The gate's owner reports that it cannot go on."""

    epoch: str
    reason: str


Method = Literal['ensemble', 'rtc', 'trained_prefix', 'roll_forward', 'newest', 'stop_and_go']
MAX_OBSERVATION_AGE = 30.0


class ExecutionStatus(Record):
    """How chunks are being played. Times are in seconds."""

    method: Method
    reason: str
    delay: float
    """From an observation to its chunk."""
    horizon: float
    interval: float
    """From one chunk to the next."""
    max_observation_age: float = Field(gt=0, le=MAX_OBSERVATION_AGE)
    """The gate takes a target that rests on anything older as hung inference."""


class Sighting(Record):
    """When the joint sample and pictures behind one chunk were taken, on the monotonic clock."""

    tag: str
    observed_at: float
    captured: dict[str, float]


class TickReport(Record):
    lateness: list[float]
    missed: int


class TwinFault(Record):
    """Makes the twin misbehave, until `clear`. `name` is a joint or a camera."""

    kind: Literal['bus_error', 'overload', 'frozen', 'blocked', 'camera_stall', 'clear']
    name: str = ''


class Hands(Record):
    """What the hands on the twin's leaders do: on one `side`, or on both."""

    side: str = ''
    move: tuple[float, float, float, float] = (0, 0, 0, 0)
    """A step of the gripper: x, y, z and downward pitch."""
    opening: float | None = Field(None, ge=0, le=1)
    command: str | None = None
    """For the scripted expert to carry out; empty to pause it."""


class TwinState(Record):
    """Simulator state, for scoring and the scripted expert only."""

    seed: int
    placed: dict[str, str]
    qpos: list[float]
    lag: float
    """Wall time that the simulation has skipped since it started, in seconds."""


def clean_task(text: str) -> str:
    """A task on one line, or an error if there are no words or too many."""
    if len(text) <= MAX_TASK_LENGTH:
        text = unicodedata.normalize('NFKC', text)  # One character can become eighteen.
    if len(text) > MAX_TASK_LENGTH:
        raise BadInputError(
            f'The task has {len(text)} characters, and the limit is {MAX_TASK_LENGTH}. Shorten it.'
        )
    text = ' '.join(text.split())
    task = ''.join(filter(str.isprintable, text)).strip()
    if not task:
        raise BadInputError(
            'The task is empty. Say what to do: "put the red cube in the blue cup".'
        )
    return task


def means_stop(text: str) -> bool:
    """A policy that takes free text would move on any words, these included."""
    words = re.findall(r'[^\W\d_]+', text[:MAX_TASK_LENGTH].lower())
    words = list(itertools.dropwhile(('please', 'no', 'oh').__contains__, words))
    if len(words) == 1 and difflib.get_close_matches(words[0], ['stop'], cutoff=0.7):
        return True
    if words in (['stay', 'still'], ['hold', 'still']):
        return True
    return bool(words) and words[0] in ('stop', 'halt', 'wait', 'freeze', 'abort', 'pause')
