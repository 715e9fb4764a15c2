"""gym-aloha's cube transfer as seen from our Python: its rig, and a handle on its process."""

import base64
import contextlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.policy.foreign.lerobot_process import start
from hivla_ros.rig.description import Arm, Camera, Gripper, Rig

REQUIREMENT = 'gym-aloha==0.1.5'
TASK = 'pick up the cube with the right arm and hand it to the left'
CAMERA, RATE, SUCCESS = 'top', 50, 4
RIG = Rig(
    version=1,
    name='gym-aloha',
    arms={
        side: Arm(
            model='aloha_vx300s', position=(x, 0.5, 0), yaw=yaw, gripper=Gripper(closed=0, open=1)
        )
        for side, x, yaw in [('left', -0.469, 0.0), ('right', 0.469, math.pi)]
    },
    cameras={
        CAMERA: Camera(
            position=(0, 0.6, 0.8), yaw=math.pi / 2, tilt=math.pi / 2, vertical_fov=math.radians(78)
        )
    },
)
"""Where the scene's files put the arms and the camera. Grippers are openings from 0 to 1."""


@dataclass(frozen=True)
class Step:
    joints: list[float]
    reward: int
    out_of_time: bool
    cube: list[float]
    """Position and quaternion. Like `touching`, it is for the expert and the score alone."""
    touching: list[str]
    """The names of the shapes that the cube touches."""


class World(Protocol):
    def reset(self, seed: int) -> tuple[Step, Array]:
        """The first state, and the top camera's picture of it."""

    def play(self, actions: Array) -> tuple[list[Step], Array]:
        """The state after each action, and a picture of the last."""


class _Remote:
    def __init__(self, python: Path, process: Any, log: Path) -> None:
        self._python, self._process, self._log = python, process, log

    def reset(self, seed: int) -> tuple[Step, Array]:
        (step,), picture = self._ask({'seed': seed})
        return step, picture

    def play(self, actions: Array) -> tuple[list[Step], Array]:
        return self._ask({'actions': actions.tolist()})

    def _ask(self, request: dict[str, Any]) -> tuple[list[Step], Array]:
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            cause = self._log.read_text(errors='replace').strip().rpartition('\n')[2]
            raise BadInputError(
                f'gym-aloha failed: {cause[:400]!r}. Check that {self._python} has {REQUIREMENT}.'
            )
        reply, camera = json.loads(line), RIG.cameras[CAMERA]
        picture = np.frombuffer(base64.b64decode(reply['picture']), np.uint8)
        steps = [Step(**step) for step in reply['steps']]
        return steps, picture.reshape(camera.height, camera.width, 3)


@contextlib.contextmanager
def open_world(python: Path, plain: bool = False) -> Iterator[World]:
    """A plain world also draws the pictures that nobody looks at."""
    with start(python, 'hivla_ros.evaluation.gym_process', {'plain': plain}) as (process, job):
        yield _Remote(python, process, job.with_name('log'))
