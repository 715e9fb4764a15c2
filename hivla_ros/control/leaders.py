"""The leader arms: driven slowly, let go on resistance, and handed to the operator."""

import math

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.topics import LEADER_STATES
from hivla_ros.control.glide import glide
from hivla_ros.control.motors import Motors, Reading
from hivla_ros.control.procedures import Procedure, wait_for
from hivla_ros.rig.description import Rig, is_gripper

MAX_RESISTANCE = 0.15
"""A driven leader that falls this far behind, in radians, is being held."""
SQUEEZED, OPENED = 0.12, 0.4
_OFFERED_OPENING = 0.7
_STILL_SPEED, _STILL_TIME, _STILL_WAIT = 0.2, 0.2, 5.0


class Leaders:
    def __init__(self, rig: Rig, motors: Motors) -> None:
        self.motors, self._names = motors, rig.joints
        self._leaders = [arm.leader for arm in rig.arms.values() if arm.leader]
        self._arm = np.array([not is_gripper(name) for name in self._names])
        limits = [
            [(j.lower, j.upper) for j in leader.urdf.joints.values()] for leader in self._leaders
        ]
        self._lower, self._upper = np.reshape(limits, (-1, 2)).T
        self.sleep_pose = np.ravel([(*leader.urdf.sleep_pose, 0) for leader in self._leaders])
        self.pose, self._at = np.zeros(len(self._names)), -math.inf

    def read(self) -> Reading | None:
        reading = self.motors.read()
        if reading is None or not np.isfinite(reading.positions).all():
            return None
        self.pose, self._at = reading.positions, reading.at
        return reading

    def stale(self, now: float) -> str:
        if abs(now - self._at) <= LEADER_STATES.max_age:
            return ''
        return f"The leaders' joint states are not arriving. {self.motors.why_silent(now)}"

    def furthest_from(self, pose: Array) -> tuple[str, float]:
        distances = np.abs(self.pose - pose) * self._arm
        return self._names[distances.argmax()], float(distances.max())

    def drive_to(self, pose: Array) -> Procedure[None]:
        """Bring the leaders' arm joints to a pose, and open their grippers for the operator."""
        yield from self._wait_until_still()
        # A leader is light, and a change of mode frees each joint only for a moment.
        yield from self.motors.stiffen(may_slacken=np.ones(len(self._leaders), bool))
        yield from self._wait_until_still()
        end = pose.copy()
        end[self._arm] = np.clip(pose[self._arm], self._lower, self._upper)
        end[~self._arm] = [leader.gripper.angle(_OFFERED_OPENING) for leader in self._leaders]
        for goal in glide(self.pose, end, self._arm):
            now = yield
            if stale := self.stale(now):
                raise HivlaError(stale)
            joint, behind = self.furthest_from(goal)
            if behind > MAX_RESISTANCE:
                self.motors.send(self.pose, now)
                yield from self.motors.hand_over()
                raise HivlaError(
                    f"The leader's {joint} met resistance, so the leaders were let go. "
                    'Keep clear of them while they move.'
                )
            self.motors.send(goal, now)
        yield from self.motors.relax(grippers_only=True)

    def wait_for_squeeze(self) -> Procedure[None]:
        """A gripper that merely lies closed does not show that a hand is there to take the arm."""
        opened = np.zeros(len(self._leaders), bool)
        while True:
            yield
            angles = zip(self._leaders, self.pose[~self._arm], strict=True)
            openings = np.array([leader.gripper.opening(angle) for leader, angle in angles])
            opened |= openings > OPENED
            if (opened & (openings < SQUEEZED)).all():
                return

    def _wait_until_still(self) -> Procedure[None]:
        now = start = yield
        while now - start < _STILL_WAIT:
            before, seen_at = self.pose, now
            yield from wait_for(lambda since=seen_at: self._at > since + _STILL_TIME, _STILL_WAIT)  # type: ignore[misc]
            now = yield
            if not self.stale(now) and self.furthest_from(before)[1] < _STILL_SPEED * _STILL_TIME:
                return
        raise HivlaError(self.stale(now) or 'The leaders keep moving. Let them come to rest.')
