"""Turns the leaders' angles into the followers' targets, with no jump as control passes."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.description import Rig, is_gripper

_FADE = 0.6
"""What a leader differs from its follower at first is worked off over this time."""
_PICK_UP = 0.15


class Teleop:
    """One spell of teleoperation, from the leaders' and followers' poses at its start."""

    def __init__(self, rig: Rig, leaders: Array, followers: Array, now: float) -> None:
        self._grippers = [
            (arm.leader.gripper, arm.gripper) for arm in rig.arms.values() if arm.leader
        ]
        self._slots = [index for index, name in enumerate(rig.joints) if is_gripper(name)]
        self._lower, self._upper = np.array(list(rig.limits.values())).T
        self._began, self._offset = now, followers - self._mapped(leaders)
        self._grips, self._first_gap = followers[self._slots], self._offset[self._slots]
        self._offset[self._slots] = 0
        self._picked_up = np.zeros(len(self._slots), bool)

    def target(self, leaders: Array, now: float) -> Array:
        target = self._mapped(leaders) + self._offset * max(0.0, 1 - (now - self._began) / _FADE)
        # A follower keeps its grip until the leader's gripper has come to it, or passed it.
        gap = self._grips - target[self._slots]
        self._picked_up |= (np.abs(gap) < _PICK_UP) | (gap * self._first_gap < 0)
        target[self._slots] = np.where(self._picked_up, target[self._slots], self._grips)
        # Leaders out-reach followers.
        return np.clip(target, self._lower, self._upper)

    def _mapped(self, leaders: Array) -> Array:
        pose = leaders.copy()
        for slot, (leader, follower) in zip(self._slots, self._grippers, strict=True):
            pose[slot] = follower.angle(leader.opening(leaders[slot]))
        return pose
