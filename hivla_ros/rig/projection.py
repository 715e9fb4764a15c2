"""Where points of the table's frame fall in a camera whose pose the rig file gives."""

import math

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.description import Camera, Rig


def camera_axes(camera: Camera) -> Array:
    """Its right, up and forward directions as rows, in the frame that it is mounted in."""
    level = np.array([math.cos(camera.yaw), math.sin(camera.yaw), 0.0])
    right = np.cross(level, (0, 0, 1))
    up = level * math.sin(camera.tilt) + (0, 0, math.cos(camera.tilt))
    cosine, sine = math.cos(camera.roll), math.sin(camera.roll)
    return np.array([cosine * right - sine * up, sine * right + cosine * up, np.cross(up, right)])


class Projection:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._chain = rig, Chain(rig)

    def pixels(self, name: str, poses: Array, points: Array) -> Array:
        """(..., n, 3) points at (..., joints) poses to pixels from the corner; NaN if behind."""
        camera = self._rig.cameras[name]
        if camera.arm is not None:
            hand = self._chain.frames(poses)[..., list(self._rig.arms).index(camera.arm), -1, :, :]
            points = (points - hand[..., None, :3, 3]) @ hand[..., :3, :3]
        right, up, ahead = np.moveaxis((points - camera.position) @ camera_axes(camera).T, -1, 0)
        scale = camera.focal_length / np.where(ahead > 0.01, ahead, np.nan)
        return np.stack([camera.width / 2 + right * scale, camera.height / 2 - up * scale], -1)
