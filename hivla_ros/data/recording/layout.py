"""What a recording holds beside its messages, and which topics those are on."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from hivla_ros.contract import topics
from hivla_ros.contract.events import Outcome
from hivla_ros.contract.schema import Record
from hivla_ros.data.limits import LEAST_RATE, MAX_CAMERAS, MAX_RATE, MAX_WIDTH
from hivla_ros.rig.description import Gripper, Rig

VERSION = 1
HEADER, SUMMARY, TABLE = 'hivla.header', 'hivla.summary', 'hivla.table'
"""The names of two metadata records and an attachment."""
MAX_RECORD_BYTES = 1 << 29
Ending = Literal['kept', 'discarded', 'unreviewed']
Rate = Annotated[float, Field(ge=LEAST_RATE, le=MAX_RATE)]

STATES, COMMANDS, LEADERS = (
    topic.name for topic in (topics.JOINT_STATES, topics.JOINT_COMMAND, topics.LEADER_STATES)
)
EVENTS = (topics.STATUS, topics.VERDICT, topics.TASK_STATUS, topics.SUBGOAL)
"""In the order in which a tick hears them: a verdict comes before the end that it brings."""
STAMPED = (topics.JOINT_STATES, topics.JOINT_COMMAND, topics.LEADER_STATES, topics.ACTION_CHUNK)


class Message(NamedTuple):
    topic: str
    at: int
    """The capture time, or for an event its arrival, in nanoseconds since 1970."""
    data: bytes


def picture_topic(camera: str) -> str:
    return f'{topics.IMAGE.of(camera).name}/compressed'


def full_name(topic: str) -> str:
    return f'{topics.NAMESPACE}/{topic}'


class CameraHeader(Record):
    width: int = Field(gt=0, le=65535)
    height: int = Field(gt=0, le=65535)
    rate: Rate
    real: bool = False


class Header(Record):
    """Written before the first message."""

    joints: list[str] = Field(min_length=1, max_length=MAX_WIDTH)
    cameras: dict[str, CameraHeader] = Field(max_length=MAX_CAMERAS)
    rate: Rate = topics.JOINT_COMMAND.rate
    simulated: bool
    gripper_convention: Literal['servo_angle', 'as_recorded'] = 'servo_angle'
    gripper_stops: dict[str, Gripper] = Field(default_factory=dict)
    rig: dict[str, Any] | None = None
    """The whole rig file. An episode converted from another format has none."""

    @classmethod
    def of(cls, rig: Rig) -> 'Header':
        return cls(
            joints=rig.joints,
            cameras={
                name: CameraHeader(width=c.width, height=c.height, rate=c.rate, real=c.is_real)
                for name, c in rig.cameras.items()
            },
            simulated=not rig.hardware,
            gripper_stops={f'{side}_gripper': arm.gripper for side, arm in rig.arms.items()},
            rig=rig.model_dump(mode='json'),
        )

    @property
    def channels(self) -> dict[str, str]:
        """Each topic's message type."""
        plain = [*STAMPED, *EVENTS, topics.RECORDER_TASK, topics.RECORDER_SUBTASK]
        plain += [topics.CAMERA_INFO.of(camera) for camera in self.cameras]
        pictures = dict.fromkeys(map(picture_topic, self.cameras), 'CompressedImage')
        return {topic.name: topic.type for topic in plain} | pictures


class StreamQuality(Record):
    count: int
    rate: float
    gaps: int
    longest_gap: float
    repeated: int = 0
    """Pictures that are the same as the one before."""
    dropped: int = 0
    """Messages that were malformed, or that a camera announced and the recorder never got."""


class Quality(Record):
    streams: dict[str, StreamQuality]
    clamped: dict[str, int]
    """By joint, how many of the gate's statuses said that it was limited."""
    statuses: int
    faults: list[str]
    warnings: list[str]


class Summary(Record):
    """Written after the last message."""

    ending: Ending
    reason: str = ''
    task: str
    outcome: Outcome | None = None
    subtasks: list[str]
    """The table's `subtask` column indexes this."""
    rows: int = Field(ge=0)
    quality: Quality
    table_crc: int
