"""One recorded demonstration, whatever format it was stored in."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from hivla_ros.contract.arrays import Array, Images
from hivla_ros.data.pictures import Footage, Picture
from hivla_ros.rig.description import Gripper, Rig

_UNNAMED = re.compile(r'(subtask [0-9]+)?')


def commands(subtasks: Sequence[str], tasks: Sequence[str]) -> list[str]:
    """Each frame's subtask, or else its task. A subtask that has only a number commands nothing."""
    named = {text for text in set(subtasks) if not _UNNAMED.fullmatch(text)}
    return [text if text in named else task for text, task in zip(subtasks, tasks, strict=True)]


@dataclass(frozen=True)
class Episode:
    """Row k of everything is at `k / rate` seconds. It holds no open file, and can be pickled."""

    name: str
    rate: float
    joints: list[str]
    cameras: dict[str, tuple[int, int]]
    """Each camera's width and height."""
    tasks: list[str]
    """The command that a policy is given at each frame: the subtask, or else the task."""
    states: Array
    actions: Array
    frames: Callable[[], Iterator[Images]]
    """Decodes the pictures as they are needed. Readers give a `Footage`."""
    gripper_convention: Literal['servo_angle', 'as_recorded'] = 'as_recorded'
    simulated: bool = False
    """True if it was recorded in simulation."""
    task: str = ''
    """What the whole episode does."""
    subtasks: list[str] | None = None
    """One for each frame, and empty where there is none."""
    by_human: Array | None = None
    """True at each frame where a person drove the arms. None if that was not recorded."""
    velocities: Array | None = None
    efforts: Array | None = None
    """Motor currents, in mA."""
    capture_times: Mapping[str, Array] = field(default_factory=dict)
    """When each row's sample was taken, in seconds from row 0, by camera name or `joints`."""
    extras: Mapping[str, Array] = field(default_factory=dict)
    """Other arrays with a row for each frame, such as `base_action`."""
    gripper_stops: Mapping[str, Gripper] = field(default_factory=dict)
    """The end stops that are known, by joint name, such as `left_gripper`."""
    rig: Rig | None = None
    """The rig file that it was recorded with."""
    warnings: list[str] = field(default_factory=list)
    """What the reader found wrong, assumed or left out, in sentences without the episode's name."""

    def __len__(self) -> int:
        return len(self.states)

    def chunk(self, frame: int, length: int) -> Array:
        """The actions from a frame on. Past the end, the last one is held."""
        return np.take(self.actions, range(frame, frame + length), axis=0, mode='clip')

    def pictures(self, camera: str) -> Iterator[Picture]:
        """One camera's picture for each frame, undecoded if it is stored as a JPEG."""
        if isinstance(self.frames, Footage):
            return self.frames.sources[camera]()
        return (images[camera] for images in self.frames())
