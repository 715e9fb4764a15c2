"""What every kind of camera delivers."""

import math
from dataclasses import dataclass

from hivla_ros.rig.description import Camera


@dataclass(frozen=True)
class Lens:
    """In pixels, with the distortion as `camera_info` names it."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0.0,) * 5
    model: str = 'plumb_bob'

    @classmethod
    def pinhole(cls, camera: Camera) -> 'Lens':
        focal = camera.height / 2 / math.tan(camera.vertical_fov / 2)
        return cls(focal, focal, (camera.width - 1) / 2, (camera.height - 1) / 2)
