"""What the files of a checkpoint say, in a form that is the same for each kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hivla_ros.policy.foreign.manifest import Outline, Scaling

STATE, ACTION, IMAGES = 'observation.state', 'action', 'observation.images.'
Sizes = Mapping[str, tuple[int, int]]


@dataclass(frozen=True)
class CameraInput:
    key: str
    """The model's name for it."""
    recorded_as: str
    """Its name before the preprocessor renames it."""
    colours: Scaling


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    outline: Outline
    inputs: list[CameraInput]
    files: list[Path]
    """Those that an export depends on."""
    details: dict[str, Any] = field(default_factory=dict)
    """What else the exporter needs."""
