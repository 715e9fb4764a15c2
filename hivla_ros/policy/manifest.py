"""`manifest.json`: what a policy folder's network expects and returns."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Record, read_file, validate
from hivla_ros.policy.design import Design, Vlm
from hivla_ros.policy.interface import Description
from hivla_ros.rig.description import MAX_CAMERAS, Gripper, Rig

MANIFEST, WEIGHTS, GRAPH, SAMPLES = (
    'manifest.json',
    'weights.safetensors',
    'policy.onnx',
    'samples.safetensors',
)
LEAST_SCALE = 0.01
"""Of the actions of a joint that moves at all, so that its noise is not blown up."""
_SAME_STOP = 0.1
GripperConvention = Literal['servo_angle', 'as_recorded']


class View(Record):
    """A camera's picture size, and the part of it (left, top, width, height) that is used."""

    size: tuple[int, int]
    crop: tuple[int, int, int, int]

    @model_validator(mode='after')
    def _crop_is_inside(self) -> 'View':
        left, top, width, height = self.crop
        if not (
            0 <= left < left + width <= self.size[0] and 0 <= top < top + height <= self.size[1]
        ):
            raise ValueError('the crop must lie inside the picture')
        return self

    def fractions(self, pixels: Array) -> Array:
        """(..., 2) pixels as shares of the crop's width and height; NaN outside it."""
        shares = (pixels - self.crop[:2]) / self.crop[2:]
        return np.where(((shares >= 0) & (shares <= 1)).all(-1, keepdims=True), shares, np.nan)


class Statistics(Record):
    """Per joint. An action is `anchor * state + action_mean + action_scale * output`."""

    state_mean: list[float]
    state_scale: list[float]
    anchor: list[float]
    action_mean: list[float]
    action_scale: list[float]


class Manifest(Record):
    version: Literal[1]
    trained_on: str
    simulated: bool = False
    """True if its recordings were made on the twin."""
    cameras: dict[str, View] = Field(min_length=1, max_length=MAX_CAMERAS)
    image_size: tuple[int, int]
    colour_order: Literal['rgb']
    joints: list[str] = Field(min_length=1, max_length=128)
    gripper_convention: GripperConvention
    gripper_stops: dict[str, Gripper] = Field(default_factory=dict)
    """Those of the rig that it was trained on, by joint, where they are known."""
    rate: float = Field(gt=0, le=1000)
    chunk_length: int = Field(ge=2, le=1000)
    max_prefix: int = Field(0, ge=0, le=500)
    """How many committed rows the network can go on from. They follow the joints in `state`."""
    commands: list[str] = Field(min_length=1)
    vocabulary: list[str]
    statistics: Statistics
    design: Design | None = None
    """None for the small network with its direct head."""

    @model_validator(mode='after')
    def _statistics_fit(self) -> 'Manifest':
        for name, values in self.statistics:
            if len(values) != len(self.joints):
                raise ValueError(
                    f'statistics.{name} has {len(values)} values for {len(self.joints)} joints'
                )
        return self

    @property
    def vlm(self) -> Vlm | None:
        return self.design.vlm if self.design else None

    @property
    def knows_only_the_twin(self) -> bool:
        return self.simulated or self.trained_on == 'twin'

    @property
    def description(self) -> Description:
        return Description(
            self.commands,
            self.joints,
            self.rate,
            list(self.cameras),
            knows_only_the_twin=self.knows_only_the_twin,
            max_prefix=self.max_prefix,
        )

    def check_against(self, rig: Rig) -> None:
        problems = camera_problems(self.cameras, rig)
        if self.gripper_convention != 'servo_angle':
            problems.append('its grippers are not in servo angles')
        for side, arm in rig.arms.items():
            ours, own = arm.gripper, self.gripper_stops.get(f'{side}_gripper', arm.gripper)
            if max(abs(own.closed - ours.closed), abs(own.open - ours.open)) > _SAME_STOP:
                problems.append(
                    f'its {side} gripper closes at {own.closed} and opens at {own.open} rad, but '
                    f"the rig's at {ours.closed} and {ours.open} (`hivla data convert --rig` "
                    'fits its training data to this rig)'
                )
        refuse_misfit(rig, self.joints, problems)


def refuse_misfit(rig: Rig, joints: list[str], problems: list[str]) -> None:
    if sorted(joints) != sorted(rig.joints):
        problems = [*problems, f'its joints are {joints}, but the rig has {rig.joints}']
    if problems:
        raise BadInputError(
            f'The policy does not fit the rig {rig.name!r}: {"; ".join(problems)}. '
            'Use a policy that was trained for this rig.'
        )


def camera_problems(views: dict[str, View], rig: Rig) -> list[str]:
    sizes = {name: (camera.width, camera.height) for name, camera in rig.cameras.items()}
    return [
        f'it needs a camera {name} of {view.size[0]}x{view.size[1]}'
        for name, view in views.items()
        if sizes.get(name) != view.size
    ]


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise BadInputError(
            f'{folder} is not a policy: it has no {MANIFEST}. '
            'Give a folder that `hivla train` or `hivla export` wrote.'
        )
    return validate(Manifest, read_file(folder / MANIFEST), str(folder / MANIFEST))
