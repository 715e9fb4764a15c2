"""The one table of topics, their delivery and rates, and the age limits that follow from them."""

from dataclasses import dataclass, replace
from typing import Literal

NAMESPACE = '/hivla'


@dataclass(frozen=True)
class Topic:
    name: str
    type: Literal[
        'String', 'JointState', 'JointTrajectory', 'Image', 'CameraInfo', 'DiagnosticArray',
        'MarkerArray', 'InteractiveMarkerUpdate', 'InteractiveMarkerFeedback',
    ]  # fmt: skip
    delivery: Literal['latest', 'every', 'latched', 'frames']
    rate: float = 0.0
    max_age: float = 0.0
    """Older than this, the last message no longer counts."""

    @property
    def period(self) -> float:
        return 1 / self.rate

    def of(self, camera: str) -> 'Topic':
        return replace(self, name=self.name.format(camera))


TASK = Topic('task', 'String', 'every')
TASK_STATUS = Topic('task_status', 'String', 'latched')
COMMAND = Topic('command', 'String', 'every')
CORRECTION = Topic('correction', 'String', 'every')
ANSWER = Topic('answer', 'String', 'every')
SUBGOAL = Topic('subgoal', 'String', 'latest', 5, 1.0)
VERDICT = Topic('verdict', 'String', 'every')
IMAGE = Topic('cameras/{}/image_raw', 'Image', 'frames', 30, 0.3)
PREVIEW = Topic('cameras/{}/preview', 'Image', 'frames', 10, 1.0)
CAMERA_INFO = Topic('cameras/{}/camera_info', 'CameraInfo', 'every', 30, 0.27)
JOINT_STATES = Topic('joint_states', 'JointState', 'latest', 50, 0.08)
LEADER_STATES = replace(JOINT_STATES, name='leader_states')
ACTION_CHUNK = Topic('action_chunk', 'JointTrajectory', 'latest', max_age=0.6)
SIGHTINGS = Topic('sightings', 'String', 'every')
EXECUTION = Topic('execution', 'String', 'latched')
JOINT_TARGET = Topic('joint_target', 'JointState', 'latest', 50, 0.08)
JOINT_COMMAND = Topic('joint_command', 'JointState', 'latest', 50)
STATUS = Topic('status', 'String', 'latched', 10, 1.0)
FAULT = Topic('fault', 'String', 'every')
TICKS = Topic('ticks', 'String', 'every', 10)
RECORDER_TASK = Topic('recorder/task', 'String', 'every')
RECORDER_SUBTASK = Topic('recorder/subtask', 'String', 'every')
RECORDER_STATUS = Topic('recorder/status', 'String', 'latched', 5, 1.0)

# For rviz and other stock tools. The last three are the interactive marker protocol's names.
DIAGNOSTICS = Topic('/diagnostics', 'DiagnosticArray', 'every', 1)
ROBOT_DESCRIPTION = Topic('robot_description', 'String', 'latched')
PANEL = Topic('dashboard/image', 'Image', 'frames')
MARKERS = Topic('dashboard/markers', 'MarkerArray', 'latest', max_age=0.9)
CONTROLS = 'dashboard/controls'
CONTROL_UPDATE = Topic(f'{CONTROLS}/update', 'InteractiveMarkerUpdate', 'every')
CONTROL_FEEDBACK = Topic(f'{CONTROLS}/feedback', 'InteractiveMarkerFeedback', 'every')

# The twin's side of `arms`. Nothing real lives under /sim.
SIM_JOINT_STATES = replace(JOINT_STATES, name='/sim/joint_states', rate=100)
SIM_JOINT_COMMAND = replace(JOINT_COMMAND, name='/sim/joint_command')
SIM_LEADER_STATES = replace(SIM_JOINT_STATES, name='/sim/leader_states')
SIM_LEADER_COMMAND = replace(JOINT_COMMAND, name='/sim/leader_command')
SIM_HANDS = Topic('/sim/hands', 'String', 'every')
SIM_FAULT = Topic('/sim/fault', 'String', 'every')
SIM_STATE = Topic('/sim/state', 'String', 'latest', 30)
SIM_RESET = Topic('/sim/reset', 'String', 'every')

TICK = JOINT_TARGET.period
MAX_CAMERA_SKEW = 0.15
"""How far a picture's capture may lie from the joint sample that it is paired with."""
