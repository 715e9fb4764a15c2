"""The rig file: which arms and cameras there are, and where."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.schema import UserRecord
from hivla_ros.rig.arm_model import ArmModel, arm_model

MAX_ARMS, MAX_CAMERAS = 8, 16
START_POSE = (0.0, -0.96, 1.16, 0.0, -0.3, 0.0)
_SHOULDER, _ELBOW, _PARKED_WITHIN = 1, 2, 0.12
Name = Annotated[str, Field(pattern=r'^[a-z][a-z0-9]*(_[a-z0-9]+)*$', max_length=40)]
Driver = Annotated[str, Field(pattern=r'^([a-z]\w*(/[a-z]\w*)*)?$', max_length=100)]
Metres = Annotated[float, Field(ge=-5, le=5)]
Radians = Annotated[float, Field(ge=-6.2832, le=6.2832)]


class Gripper(UserRecord):
    """Servo angles at the two end stops."""

    closed: float = Field(ge=-3.1, le=3.1)
    open: float = Field(ge=-3.1, le=3.1)

    @model_validator(mode='after')
    def _has_travel(self) -> 'Gripper':
        if abs(self.open - self.closed) < 0.1:
            raise ValueError('open and closed must be at least 0.1 rad apart')
        return self

    def opening(self, angle: Any) -> Any:
        """0 when closed and 1 when open."""
        return (angle - self.closed) / (self.open - self.closed)

    def angle(self, opening: float) -> float:
        return self.closed + opening * (self.open - self.closed)


class Leader(UserRecord):
    model: Literal['aloha_wx250s'] = 'aloha_wx250s'
    driver: Driver = ''
    gripper: Gripper = Gripper(closed=-0.0552, open=0.8298)

    @property
    def urdf(self) -> ArmModel:
        return arm_model(self.model)


class Arm(UserRecord):
    model: Literal['aloha_vx300s']
    driver: Driver = ''
    position: tuple[Metres, Metres, Metres]
    yaw: Radians
    measured: bool = True
    """False while the pose is a nominal one, which no touch-off has confirmed."""
    fingertip: float = Field(0.1427, ge=0.08, le=0.3)
    """From the gripper link to the end of the fingers."""
    gripper: Gripper
    leader: Leader | None = None

    @property
    def urdf(self) -> ArmModel:
        return arm_model(self.model)


class Camera(UserRecord):
    """With a `serial` or a `topic` it is a real camera. With neither, the twin draws it."""

    serial: str = Field('', pattern=r'^[0-9]{0,20}$')
    topic: str = Field('', pattern=r'^(/[A-Za-z_]\w*)*$', max_length=200)
    position: tuple[Metres, Metres, Metres] | None = None
    yaw: Radians = 0.0
    tilt: Radians = 0.0
    roll: Radians = 0.0
    """About its line of sight, with its right side going down."""
    measured: bool = False
    """True once its pose and field of view are calibrated. Labels rest on no other pose."""
    arm: str | None = None
    width: int = Field(640, ge=64, le=1280)
    height: int = Field(480, ge=64, le=720)
    rate: int = Field(30, ge=15, le=90)
    exposure: int | None = Field(None, ge=1, le=165_000)
    """In microseconds; automatic if left out, like `white_balance`, which is in kelvin."""
    white_balance: int | None = Field(None, ge=2800, le=6500)
    vertical_fov: float = Field(1.0123, gt=0.1, lt=3.0)

    @model_validator(mode='after')
    def _has_one_source(self) -> 'Camera':
        if self.serial and self.topic:
            raise ValueError('Give a serial or a topic, not both: one program owns a camera')
        return self

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.height / 2 / math.tan(self.vertical_fov / 2)

    @property
    def is_real(self) -> bool:
        return bool(self.serial or self.topic)


class Rig(UserRecord):
    version: Literal[1]
    name: str = Field(min_length=1, max_length=100)
    hardware: bool = False
    table_height: Metres = 0.0
    arms: dict[Name, Arm] = Field(min_length=1, max_length=MAX_ARMS)
    cameras: dict[Name, Camera] = Field(min_length=1, max_length=MAX_CAMERAS)

    @field_validator('version', mode='before')
    @classmethod
    def _may_be_quoted(cls, version: object) -> object:
        return 1 if version == '1' else version

    @model_validator(mode='after')
    def _is_consistent(self) -> 'Rig':
        for name, camera in self.cameras.items():
            if camera.arm is not None and camera.arm not in self.arms:
                raise ValueError(
                    f'cameras.{name}.arm is {camera.arm!r}. Choose from {list(self.arms)}'
                )
            if not (self.hardware or camera.is_real or camera.position):
                raise ValueError(f'cameras.{name}.position is missing. The twin needs it to draw')
        for side, arm in self.arms.items():
            if not -0.05 <= arm.position[2] - self.table_height <= 1.5:
                raise ValueError(
                    f'arms.{side}.position has z = {arm.position[2]}, with table_height '
                    f'{self.table_height}. A base stands from 0.05 m below it to 1.5 m above'
                )
        if len(self.leaders) not in (0, len(self.arms)):
            raise ValueError('Give every arm a leader, or none')
        sources = [camera.serial or camera.topic for camera in self.cameras.values()]
        for names in (sources, [*self.followers.values(), *self.leaders.values()]):
            if repeated := [name for name in names if name and names.count(name) > 1]:
                raise ValueError(f'{repeated[0]!r} is given twice. Each device has its own name')
        return self

    @property
    def followers(self) -> dict[str, str]:
        """Each follower's driver namespace, by side."""
        return {
            side: self._driver(arm.driver or f'follower_{side}') for side, arm in self.arms.items()
        }

    @property
    def leaders(self) -> dict[str, str]:
        return {
            side: self._driver(arm.leader.driver or f'leader_{side}')
            for side, arm in self.arms.items()
            if arm.leader
        }

    def _driver(self, name: str) -> str:
        return f'/{name}' if self.hardware else f'/sim/{name}'

    @property
    def lacks(self) -> list[str]:
        """What `hivla calibrate` must find before real arms may move."""
        if not self.hardware:
            return []
        return [
            *(
                f'the base pose of arm {side}'
                for side, arm in self.arms.items()
                if not arm.measured
            ),
            *(
                f'the serial of {name}'
                for name, camera in self.cameras.items()
                if not camera.is_real
            ),
        ]

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """Every joint's range, in the rig's joint order."""
        ranges: dict[str, tuple[float, float]] = {}
        for side, arm in self.arms.items():
            ranges |= {f'{side}_{name}': (j.lower, j.upper) for name, j in arm.urdf.joints.items()}
            stops = arm.gripper.closed, arm.gripper.open
            ranges[f'{side}_gripper'] = min(stops), max(stops)
        return ranges

    @property
    def joints(self) -> list[str]:
        return list(self.limits)

    @property
    def start_pose(self) -> Array:
        return np.array([(*START_POSE, arm.gripper.open) for arm in self.arms.values()]).ravel()

    @property
    def parked_pose(self) -> Array:
        """The vendor's sleep pose lies outside the joint limits; this is the nearest inside."""
        asleep = [(*arm.urdf.sleep_pose, arm.gripper.open) for arm in self.arms.values()]
        return np.clip(np.ravel(asleep), *np.array(list(self.limits.values())).T)

    def parked(self, pose: Array) -> Array:
        """For each arm, whether it lies folded on its rest, where it can lose torque safely."""
        gap = (pose - self.parked_pose).reshape(len(self.arms), -1)
        return (gap[:, _SHOULDER] < _PARKED_WITHIN) & (gap[:, _ELBOW] > -_PARKED_WITHIN)


def is_gripper(joint: str) -> bool:
    return joint.endswith('gripper')
