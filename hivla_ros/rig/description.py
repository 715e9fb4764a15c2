"""The rig file: which arms and cameras there are, and where."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Record, read_file, validate
from hivla_ros.rig.arm_model import ArmModel, arm_model, model_names

CONFIG_FOLDER = Path(__file__).with_name('config')
START_POSE = (0.0, -0.96, 1.16, 0.0, -0.3, 0.0)
Name = Annotated[str, Field(pattern=r'^[a-z][a-z0-9]*(_[a-z0-9]+)*$', max_length=40)]


class Gripper(Record):
    """Servo angles at the two end stops."""

    closed: float
    open: float

    @model_validator(mode='after')
    def _has_travel(self) -> 'Gripper':
        if abs(self.open - self.closed) < 0.1:
            raise ValueError('open and closed must be at least 0.1 rad apart')
        return self


class Arm(Record):
    model: str
    position: tuple[float, float, float]
    yaw: float
    gripper: Gripper

    @field_validator('model')
    @classmethod
    def _is_known(cls, model: str) -> str:
        if model not in model_names():
            raise ValueError(f'Choose from {", ".join(model_names())}')
        return model

    @property
    def urdf(self) -> ArmModel:
        return arm_model(self.model)


class Camera(Record):
    position: tuple[float, float, float]
    yaw: float = 0.0
    tilt: float = 0.0
    arm: str | None = None
    width: int = Field(640, ge=64, le=1280)
    height: int = Field(480, ge=64, le=720)
    vertical_fov: float = Field(1.0123, gt=0.1, lt=3.0)


class Rig(Record):
    version: Literal[1]
    name: str = Field(min_length=1, max_length=100)
    arms: dict[Name, Arm] = Field(min_length=1, max_length=8)
    cameras: dict[Name, Camera] = Field(min_length=1, max_length=16)

    @model_validator(mode='after')
    def _cameras_have_their_arms(self) -> 'Rig':
        for name, camera in self.cameras.items():
            if camera.arm is not None and camera.arm not in self.arms:
                raise ValueError(f'{name} is on arm {camera.arm!r}. Choose from {list(self.arms)}')
        return self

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


def is_gripper(joint: str) -> bool:
    return joint.endswith('gripper')


def load_rig(name_or_path: str = 'twin') -> Rig:
    shipped = {path.stem: path for path in CONFIG_FOLDER.glob('*.yaml')}
    path = shipped.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise BadInputError(
            f'There is no rig {name_or_path!r}. Give a rig file, or one of: {", ".join(shipped)}.'
        )
    return validate(Rig, read_file(path), str(path))
