"""Closed-form kinematics of an arm whose two roll joints stay at zero."""

import math

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.description import Arm

GRASP_DEPTH = 0.13
"""From the gripper link to the point between the fingertips, in metres."""


class PlanarKinematics:
    """A pose is the grasp point in the table's frame and the gripper's downward pitch."""

    def __init__(self, arm: Arm) -> None:
        origin = {name: joint.origin for name, joint in arm.urdf.joints.items()}
        self._yaw = arm.yaw
        self.shoulder = np.add(arm.position, (0, 0, origin['waist'][2] + origin['shoulder'][2]))
        self._upper = math.hypot(origin['elbow'][0], origin['elbow'][2])
        self._upper_angle = math.atan2(origin['elbow'][2], origin['elbow'][0])
        self._fore = origin['forearm_roll'][0] + origin['wrist_angle'][0]
        self._hand = origin['wrist_rotate'][0] + GRASP_DEPTH

    def forward(self, joints: Array) -> Array:
        """(..., 6) joint angles to (..., 4) poses."""
        waist, shoulder, elbow, _, wrist, _ = np.moveaxis(joints, -1, 0)
        pitch = shoulder + elbow + wrist
        # In the arm's plane, a point is reach + i * height.
        tip = (
            self._upper * np.exp(1j * (self._upper_angle - shoulder))
            + self._fore * np.exp(-1j * (shoulder + elbow))
            + self._hand * np.exp(-1j * pitch)
        )
        heading = waist + self._yaw
        point = np.stack([tip.real * np.cos(heading), tip.real * np.sin(heading), tip.imag], -1)
        return np.concatenate([point + self.shoulder, pitch[..., None]], -1)

    def inverse(self, poses: Array) -> Array:
        """(..., 4) poses to (..., 6) joint angles, elbow up. Past its reach the arm stretches."""
        x, y, z = np.moveaxis(poses[..., :3] - self.shoulder, -1, 0)
        pitch = poses[..., 3]
        wrist = np.hypot(x, y) + 1j * z - self._hand * np.exp(-1j * pitch)
        cosine = (abs(wrist) ** 2 - self._upper**2 - self._fore**2) / (2 * self._upper * self._fore)
        bend = np.arccos(np.clip(cosine, -1, 1))
        upper = np.angle(wrist) - np.angle(self._upper + self._fore * np.exp(-1j * bend))
        shoulder, forearm = self._upper_angle - upper, bend - upper
        waist = np.angle((x + 1j * y) * np.exp(-1j * self._yaw))
        level = np.zeros_like(waist)
        return np.stack([waist, shoulder, forearm - shoulder, level, pitch - forearm, level], -1)
