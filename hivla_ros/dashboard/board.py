"""What has been heard from the graph, and when. Nothing is handed out once it is stale."""

import math
from collections import defaultdict, deque
from typing import NamedTuple

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import ExecutionStatus, GateStatus, TaskStatus, TickReport, Verdict
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.contract.settings import Settings
from hivla_ros.control.blending import Chunk
from hivla_ros.dashboard.controls import Job
from hivla_ros.rig.description import Rig

STALE = 0.55
"""With a fifth of a second to hear and another to draw, a silence shows within a second."""
RATE_WINDOW = 2.0
HISTORY = 20.0
"""How long verdicts are kept, in seconds."""
_NOTE_TIME, _PAUSE, _CONNECTING = 6.0, 0.3, 2.0
_OWNERS = {'running': 'controller', 'teleop': 'teleop'}
Event = ExecutionStatus | GateStatus | TaskStatus | Verdict | TickReport | RecorderStatus


class Pulse:
    """The times of one stream's latest messages."""

    def __init__(self) -> None:
        self.count = 0
        self._times: deque[float] = deque()

    def beat(self, at: float) -> None:
        self.count += 1
        # A pause is shown as one, and does not drag the rate down afterwards.
        if at - self.last > max(_PAUSE, 3 / (self.rate or 1)):
            self._times.clear()
        self._times.append(at)
        while at - self._times[0] > RATE_WINDOW or len(self._times) > 1000:
            self._times.popleft()

    @property
    def last(self) -> float:
        return self._times[-1] if self._times else -math.inf

    @property
    def rate(self) -> float | None:
        span = self._times[-1] - self._times[0] if self._times else 0.0
        return (len(self._times) - 1) / span if span > 0 else None


class Note(NamedTuple):
    """The answer to the operator's last control."""

    text: str
    accepted: bool


class Board:
    """`now` is set by whoever feeds it. Pulses go by the name of a topic, or of a node."""

    def __init__(self, rig: Rig, settings: Settings, now: float, job: Job = 'autonomy') -> None:
        self.rig, self.settings, self.job = rig, settings, job
        self.now = self.opened_at = now
        self.is_replay = False
        """A recording holds no tick timing, and nothing about the disk."""
        self.joint_rate = topics.JOINT_STATES.rate
        self.nodes: list[str] = []
        """Those that are expected to give signs of life."""
        self.pulses: dict[str, Pulse] = defaultdict(Pulse)
        self.verdicts: deque[tuple[float, Verdict]] = deque(maxlen=int(10 * HISTORY))
        self.command_began = now
        self._earlier: Verdict | None = None
        """On the last command. The yes that ended it may arrive after the next has begun."""
        self.execution: ExecutionStatus | None = None
        self._ticks: deque[tuple[float, TickReport]] = deque(maxlen=100)
        self._gate: GateStatus | None = None
        self._limited_at: dict[str, float] = {}
        self._task: TaskStatus | None = None
        self._recorder: RecorderStatus | None = None
        self._pose: Array | None = None
        self._chunk: tuple[str, Chunk] | None = None
        self._pictures: dict[str, Array] = {}
        self._note: tuple[float, Note] | None = None

    def hear(self, event: Event) -> None:
        match event:
            case GateStatus():
                self._gate = event
                self.beat('arms')
                self._limited_at |= dict.fromkeys(event.limited, self.now)
                # The gate would have left this state within 0.1 s of losing its owner.
                if event.state in _OWNERS:
                    self.beat(_OWNERS[event.state])
            case TaskStatus():
                before, self._task = self._task or TaskStatus(), event
                if (before.id, before.commands) != (event.id, event.commands):
                    self.command_began = self.now
                    self._earlier = self.verdicts[-1][1] if self.verdicts else None
            case Verdict():
                self.verdicts.append((self.now, event))
                self.beat('detector')
            case ExecutionStatus():
                self.execution = event
            case TickReport():
                self._ticks.append((self.now, event))
            case RecorderStatus():
                if (
                    self._recorder
                    and event.message
                    and event.message_id != self._recorder.message_id
                ):
                    self.tell(Note(event.message, True))
                self._recorder = event
                self.beat('recorder')

    def beat(self, name: str, at: float | None = None) -> None:
        self.pulses[name].beat(self.now if at is None else at)

    def measure(self, pose: Array) -> None:
        self._pose = pose

    def predict(self, tag: str, chunk: Chunk) -> None:
        self._chunk = tag, chunk

    def show(self, camera: str, picture: Array, captured_at: float) -> None:
        self._pictures[camera] = picture
        self.beat(topics.PREVIEW.of(camera).name, captured_at)

    def tell(self, note: Note) -> None:
        self._note = self.now, note

    def silence(self, name: str) -> float:
        return self.now - max(self.pulses[name].last, self.opened_at)

    def is_fresh(self, name: str) -> bool:
        return self.now - self.pulses[name].last <= STALE

    def is_lost(self, name: str, patience: float = STALE) -> bool:
        """Unlike `not is_fresh`, this allows a new subscription time to connect."""
        if self.execution and name in ('inference', topics.ACTION_CHUNK.name):
            # A slow policy is silent for as long as it thinks.
            patience += self.execution.max_observation_age - topics.ACTION_CHUNK.max_age
        return self.silence(name) > (patience if self.pulses[name].count else _CONNECTING)

    @property
    def gate(self) -> GateStatus | None:
        return self._gate if self.is_fresh('arms') else None

    @property
    def limited(self) -> list[str]:
        """The gate names a joint for a tenth of a second, which is too short to read."""
        return [joint for joint, at in self._limited_at.items() if self.now - at < STALE]

    @property
    def task(self) -> TaskStatus | None:
        return None if 'planner' in self.nodes and self.is_lost('planner') else self._task

    @property
    def is_executing(self) -> bool:
        return self.task is not None and self.task.state == 'executing'

    @property
    def verdict(self) -> Verdict | None:
        """The detector's present answer about the current command."""
        if not (self.verdicts and self.is_executing):
            return None
        at, verdict = self.verdicts[-1]
        overdue = self.now - at > STALE + 1 / self.settings.detector.rate
        lost = 'detector' in self.nodes and self.is_lost('detector')
        return None if overdue or lost or verdict.is_about_the_same(self._earlier) else verdict

    @property
    def recorder(self) -> RecorderStatus | None:
        return self._recorder if self.is_fresh('recorder') else None

    @property
    def pose(self) -> Array | None:
        return self._pose if self.is_fresh(topics.JOINT_STATES.name) else None

    @property
    def chunk(self) -> Chunk | None:
        if self._chunk is None or self.gate is None or not self.is_executing:
            return None
        tag, chunk = self._chunk
        ends = chunk.observed_at + (len(chunk.rows) / chunk.rate if chunk.rate > 0 else 0)
        return chunk if tag.partition('/')[0] == self.gate.epoch and self.now < ends else None

    @property
    def ticks(self) -> list[TickReport]:
        """The latest reports, or none if the tick has stopped."""
        if not self._ticks or self.now - self._ticks[-1][0] > STALE:
            return []
        return [report for at, report in self._ticks if self.now - at <= RATE_WINDOW]

    @property
    def note(self) -> Note | None:
        return self._note[1] if self._note and self.now - self._note[0] < _NOTE_TIME else None

    def picture(self, camera: str) -> Array | None:
        return self._pictures[camera] if self.is_fresh(topics.PREVIEW.of(camera).name) else None
