"""Moves a joint goal towards targets within range, speed, acceleration and clearance."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.control.checker import Checker
from hivla_ros.control.guard import CollisionGuard

GRIPPER_SPEED, GRIPPER_ACCELERATION = 4.0, 200.0


class MotionLimiter:
    def __init__(self, checker: Checker) -> None:
        self._arm, self._lower, self._upper = checker.arm, checker.lower, checker.upper
        self.guard = CollisionGuard(checker.clearances)
        self.goal, self._velocity, self._speed, self._acceleration = np.zeros((4, len(self._arm)))

    def set_limits(self, speed: float, acceleration: float) -> None:
        self._speed = np.where(self._arm, speed, GRIPPER_SPEED)
        self._acceleration = np.where(self._arm, acceleration, GRIPPER_ACCELERATION)

    def rest_at(self, goal: Array) -> None:
        self.goal, self._velocity = goal.copy(), np.zeros_like(goal)
        self.guard.start_at(goal)

    def advance(self, target: Array | None, dt: float, guarded: bool = True) -> None:
        """One step towards `target`; with None, one step of braking."""
        change, wanted = self._acceleration * dt, 0.0
        if target is not None:
            gap = np.minimum(np.maximum(target, self._lower), self._upper) - self.goal
            distance = np.abs(gap)
            # The fastest speed from which steps of `dt` can still stop at the target.
            stoppable = np.sqrt(2 * self._acceleration * distance + change**2 / 4) - change / 2
            speed = np.minimum(np.minimum(stoppable, distance / dt), self._speed)
            wanted = np.copysign(speed, gap)
        velocity = np.minimum(np.maximum(wanted, self._velocity - change), self._velocity + change)
        # An arm found resting outside its range may come back in, but not go further out.
        lower = np.maximum(np.minimum(self._lower, self.goal), self.goal - self._speed * dt)
        upper = np.minimum(np.maximum(self._upper, self.goal), self.goal + self._speed * dt)
        goal = np.minimum(np.maximum(self.goal + velocity * dt, lower), upper)
        if guarded:
            goal = self.guard.allow(self.goal, goal, (lower, upper), dt)
        self.goal, self._velocity = goal, (goal - self.goal) / dt
