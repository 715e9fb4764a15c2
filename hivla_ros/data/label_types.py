"""The reasoning labels of a demonstration, as `hivla label` makes them and training uses them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from hivla_ros.contract.arrays import Array

EventKind = Literal['pick', 'place', 'drop']


@dataclass(frozen=True)
class Subtask:
    start: int
    end: int
    """The frame after its last."""
    command: str = ''
    """Empty if there are no words that can be trusted."""
    paraphrases: list[str] = field(default_factory=list)
    rationale: str = ''
    succeeded: bool | None = None
    """The operator's verdict, where the recording has one."""


@dataclass(frozen=True)
class Box:
    entity: str
    xyxy: tuple[float, float, float, float]
    """In pixels from the top left corner."""


@dataclass(frozen=True)
class Event:
    """A gripper takes hold of something, lets go of it, or loses it while still closed."""

    frame: int
    arm: str
    kind: EventKind


@dataclass(frozen=True)
class Labels:
    """Of one episode. Whatever could not be trusted is empty."""

    goal: str
    subtasks: list[Subtask]
    """They tile the episode."""
    movements: list[str] = field(default_factory=list)
    """One for each frame, or none."""
    gripper_points: Mapping[str, Array] = field(default_factory=dict)
    """By camera, (frames, arms, 2) pixels of the fingertips, and NaN where they are out of view."""
    boxes: Mapping[str, Mapping[int, list[Box]]] = field(default_factory=dict)
    """By camera and keyframe."""
    arms: list[str] = field(default_factory=list)
    """The order of the arms in `gripper_points`."""
    wrist_cameras: list[str] = field(default_factory=list)
    origins: Mapping[str, str] = field(default_factory=dict)
    """Who or what made each field."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why a field, or a part of it, is missing."""
    events: list[Event] = field(default_factory=list)
    asked: Mapping[str, str] = field(default_factory=dict)
    """The costly questions that have been put, and to whom, so that none is put twice."""
    options: Mapping[str, str | list[str]] = field(default_factory=dict)
    """How the user said to read the motion, for a later run to go on in the same way."""

    @property
    def plan(self) -> list[str]:
        """Empty unless every subtask has words."""
        commands = [subtask.command for subtask in self.subtasks]
        return commands if all(commands) else []

    def subtask_at(self, frame: int) -> Subtask:
        return next(subtask for subtask in self.subtasks if subtask.start <= frame < subtask.end)

    def path(self, camera: str, frame: int, points: int = 10, stride: int = 1) -> Array:
        """(points, arms, 2) pixels of the fingertips from this frame on, `stride` frames apart.

        NaN out of view, past the episode's end, and in a camera that moves with an arm.
        """
        path = np.full((points, len(self.arms), 2), np.nan, np.float32)
        if camera in self.gripper_points and camera not in self.wrist_cameras:
            ahead = self.gripper_points[camera][frame::stride][:points]
            path[: len(ahead)] = ahead
        return path
