"""Forward kinematics of every arm of a rig, for many poses at once."""

from collections.abc import Sequence

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.description import Rig


class Chain:
    def __init__(self, rig: Rig) -> None:
        arms = list(rig.arms.values())
        self.bases = np.array([_transform(arm.position, (0, 0, 1), arm.yaw) for arm in arms])
        self._tips = np.array([[arm.fingertip, 0, 0, 1] for arm in arms])[..., None]
        # A joint's transform is fixed + sin(angle) * first + cos(angle) * second.
        terms = np.array([[_terms(j.origin, j.axis) for j in a.urdf.joints.values()] for a in arms])
        terms[:, 0] = self.bases[:, None] @ terms[:, 0]
        self._fixed, self._sine, self._cosine = np.moveaxis(terms, 2, 0)

    def frames(self, poses: Array) -> Array:
        """(..., joints) poses to (..., arms, 6, 4, 4): each moving link in the table's frame."""
        angles = poses.reshape(*poses.shape[:-1], len(self.bases), -1)[..., :-1, None, None]
        frames = self._fixed + np.sin(angles) * self._sine + np.cos(angles) * self._cosine
        for link in range(1, frames.shape[-3]):
            frames[..., link, :, :] = frames[..., link - 1, :, :] @ frames[..., link, :, :]
        return frames

    def fingertips(self, poses: Array) -> Array:
        """(..., joints) poses to (..., arms, 3): the point between the ends of the fingers."""
        return (self.frames(poses)[..., -1, :, :] @ self._tips)[..., :3, 0]


def rotation_about(axis: Sequence[float] | Array, angle: float) -> Array:
    """The matrix of a right-handed turn about a unit axis."""
    return _transform((0, 0, 0), axis, angle)[:3, :3]


def _transform(origin: Sequence[float], axis: Sequence[float] | Array, angle: float) -> Array:
    fixed, sine, cosine = _terms(origin, axis)
    return fixed + np.sin(angle) * sine + np.cos(angle) * cosine


def _terms(origin: Sequence[float], axis: Sequence[float] | Array) -> Array:
    cross = np.zeros((4, 4))
    cross[:3, :3] = np.cross(np.eye(3), axis)
    fixed = np.eye(4) + cross @ cross
    fixed[:3, 3] = origin
    return np.array([fixed, cross, -cross @ cross])
