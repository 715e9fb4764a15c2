"""Whether the joint readings can be believed, and whether the arms follow their commands."""

import math
from collections import deque

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.topics import JOINT_STATES
from hivla_ros.control.checker import Checker

OUT_OF_RANGE = 0.3
"""How far outside its range a joint may read. A follower's sleep pose lies 0.2 rad outside."""
MAX_ERROR, MAX_LAG = 0.4, 0.2
"""A joint may trail its command by this angle, or by this time at the speed limit if more."""
MAX_LASTING_ERROR, LASTING = 0.15, 0.3
"""A joint must be within this angle of something that it was asked for within this time."""
_WRIST_JOINTS = ('forearm_roll', 'wrist_angle', 'wrist_rotate')
"""They get twice the angle: they are weak, and give way in an ordinary handover."""
FROZEN_AFTER = 0.1
_NOTICEABLE_MOVE = 0.05
_MAX_LEAP, _FASTEST_FALL = 0.25, 5.0


class JointWatch:
    def __init__(self, checker: Checker, sides: list[str]) -> None:
        self._checker, self._sides = checker, sides
        self.pose, self.at = np.zeros(len(checker.names)), -math.inf
        self.hint = 'Check the arm drivers.'
        """What the source of the readings knows about their absence."""
        self._refusal = ''
        is_wrist = np.array([name.endswith(_WRIST_JOINTS) for name in checker.names])
        self.lasting_limit = MAX_LASTING_ERROR * (1 + is_wrist)
        self._signs_of_life = np.zeros((len(sides), 0))
        self._goals: deque[tuple[float, Array]] = deque()
        self._goal_at_last_change = np.zeros((len(sides), len(self.pose) // len(sides)))
        self._ignored_since = np.full(len(sides), math.inf)

    def measure(self, pose: Array, at: float, efforts: Array | None, moving: bool) -> None:
        """A reading that no arm could give is ignored, and so goes stale."""
        check = self._checker
        inside = (pose >= check.lower - OUT_OF_RANGE) & (pose <= check.upper + OUT_OF_RANGE)
        bad = np.where(check.arm, ~inside, ~np.isfinite(pose))
        if moving:
            # A tracking fault holds the measured pose, so a glitch must never become that pose.
            leap = max(_MAX_LEAP, _FASTEST_FALL * min(at - self.at, JOINT_STATES.max_age))
            bad |= check.arm & (np.abs(pose - self.pose) > leap)
        if bad.any():
            joint = bad.argmax()
            self._refusal = (
                f'{check.names[joint]} reads {pose[joint]:.2f} rad, which it cannot be. '
            )
            return
        parts = [pose] if efforts is None else [pose, efforts]
        signs = np.hstack([part.reshape(len(self._sides), -1) for part in parts])
        if signs.shape == self._signs_of_life.shape and self._goals:
            alive = (signs != self._signs_of_life).any(1)
            self._goal_at_last_change[alive] = self._goals[-1][1].reshape(len(alive), -1)[alive]
            self._ignored_since[alive] = math.inf
        self.pose, self.at, self._signs_of_life, self._refusal = pose, at, signs, ''

    def stale(self, now: float) -> str:
        if abs(now - self.at) <= JOINT_STATES.max_age:
            return ''
        return f'Valid joint states are not arriving. {self._refusal}{self.hint}'

    def start(self, goal: Array, now: float) -> None:
        self._goals = deque([(now, goal)])
        self._goal_at_last_change = goal.reshape(len(self._sides), -1).copy()
        self._ignored_since[:] = math.inf

    def commanded(self, goal: Array, now: float) -> None:
        self._goals.append((now, goal))
        while self._goals[1][0] < now - LASTING:
            self._goals.popleft()
        moved = np.abs(goal.reshape(len(self._sides), -1) - self._goal_at_last_change)[:, :-1]
        unanswered = moved.max(1) > _NOTICEABLE_MOVE
        self._ignored_since[unanswered] = np.minimum(self._ignored_since[unanswered], now)

    def frozen(self) -> str:
        """A live servo answers a new goal at least with its current, even when it is blocked."""
        side = self._ignored_since.argmin()
        if self.at - self._ignored_since[side] <= FROZEN_AFTER:
            return ''
        return (
            f'The joint states of the {self._sides[side]} arm are frozen: they do not change '
            'as it is commanded. Check its driver, cable and torque.'
        )

    def astray(self, speed_limit: float) -> str:
        """Names a joint that does not follow. A gripper may stall: that is how it grips."""
        goals = np.array([goal for _, goal in self._goals])
        errors = np.abs(self.pose - goals[-1])
        lasting = np.maximum(goals.min(0) - self.pose, self.pose - goals.max(0))
        off = (errors > max(MAX_ERROR, MAX_LAG * speed_limit)) | (lasting > self.lasting_limit)
        errors *= off & self._checker.arm
        if not errors.any():
            return ''
        return (
            f'{self._checker.names[errors.argmax()]} is {errors.max():.2f} rad from its command. '
            'Clear what blocks the arm; if the joint is limp, support the arm and call `reboot`.'
        )
