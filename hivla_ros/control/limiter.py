"""Moves a joint goal towards targets without breaking range, speed or acceleration."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.settings import GateSettings
from hivla_ros.rig.description import Rig, is_gripper

GRIPPER_SPEED, GRIPPER_ACCELERATION = 4.0, 200.0


class MotionLimiter:
    def __init__(self, rig: Rig, settings: GateSettings) -> None:
        self.grippers = np.array([is_gripper(name) for name in rig.joints])
        self.lower, self.upper = np.array(list(rig.limits.values())).T
        self.max_speed = np.where(self.grippers, GRIPPER_SPEED, settings.max_speed)
        self._acceleration = np.where(
            self.grippers, GRIPPER_ACCELERATION, settings.max_acceleration
        )
        self.goal, self._velocity = np.zeros((2, len(self.grippers)))

    def rest_at(self, goal: Array) -> None:
        self.goal, self._velocity = goal.copy(), np.zeros_like(goal)

    def advance(self, target: Array | None, dt: float) -> None:
        """One step towards `target`; with None, one step of braking."""
        change, wanted = self._acceleration * dt, 0.0
        if target is not None:
            gap = np.minimum(np.maximum(target, self.lower), self.upper) - self.goal
            distance = np.abs(gap)
            # The fastest speed from which steps of `dt` can still stop at the target.
            stoppable = np.sqrt(2 * self._acceleration * distance + change**2 / 4) - change / 2
            speed = np.minimum(np.minimum(stoppable, distance / dt), self.max_speed)
            wanted = np.copysign(speed, gap)
        velocity = np.minimum(np.maximum(wanted, self._velocity - change), self._velocity + change)
        # An arm found resting outside its range may come back in, but not go further out.
        lower, upper = np.minimum(self.lower, self.goal), np.maximum(self.upper, self.goal)
        goal = np.minimum(np.maximum(self.goal + velocity * dt, lower), upper)
        self.goal, self._velocity = goal, (goal - self.goal) / dt
