"""LeRobot's ACT at full size, on four 640x480 cameras."""

from pathlib import Path
from typing import Any

from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.side_by_side import Example, compare, prepare

_CAMERAS = ['cam_high', 'cam_low', 'cam_left_wrist', 'cam_right_wrist']
_OPTIONS = {
    'pretrained_backbone_weights': None,
    'backbone': 'timm/resnet18.tv_in1k',  # torchvision's weights, from which ACT's training starts
    'lessons': 320,
}
_EXAMPLE = Example('act', _CAMERAS, _OPTIONS)


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    return compare(settings, seconds, _EXAMPLE, target=5.0)


def example(settings: Settings) -> tuple[Path, Path]:
    """The folders of the benchmark's checkpoint and of its export."""
    foreign, exported = prepare(settings, _EXAMPLE)
    assert foreign.checkpoint
    return foreign.checkpoint.folder, exported
