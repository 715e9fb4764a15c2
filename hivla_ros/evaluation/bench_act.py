"""LeRobot's ACT at full size, on four 640x480 cameras."""

from typing import Any

from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.side_by_side import compare

_CAMERAS = ['cam_high', 'cam_low', 'cam_left_wrist', 'cam_right_wrist']
_OPTIONS = {
    'pretrained_backbone_weights': None,
    'backbone': 'timm/resnet18.a1_in1k',
    'lessons': 128,
}


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    return compare(settings, seconds, 'act', _CAMERAS, _OPTIONS, target=5.0)
