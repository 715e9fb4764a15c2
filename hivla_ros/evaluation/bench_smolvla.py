"""LeRobot's SmolVLA at full size, on three 640x480 cameras as its base model has."""

from typing import Any

from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.side_by_side import Example, compare

_CAMERAS = ['cam_high', 'cam_left_wrist', 'cam_right_wrist']
_EXAMPLE = Example('smolvla', _CAMERAS, {'load_vlm_weights': True})


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    return compare(settings, seconds, _EXAMPLE, target=3.0)
