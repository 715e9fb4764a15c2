"""Judges the commands that reach the arm drivers, knowing nothing of the gate's workings."""

import math

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import GateStatus
from hivla_ros.contract.settings import GateSettings
from hivla_ros.contract.topics import TICK
from hivla_ros.control.clearance import Clearances
from hivla_ros.rig.description import Rig

_LONGEST_STEP = 1.5 * TICK
_ROUNDING = 0.005
"""Commands are 32-bit, and a goal that is read back from a servo is in its counts."""
_AT_THE_ARM = 0.05
_GAP_TOLERANCE = 0.01
"""The arms and their grippers are commanded one after another, so a pose is never quite whole."""


class MotorAudit:
    """Times are those of the senders. A message that was sent again may come seconds late."""

    def __init__(self, rig: Rig, settings: GateSettings) -> None:
        self.commands, self.largest_step = 0, 0.0
        self.broken: dict[str, str] = {}
        """Each limit that was broken, with the first instance."""
        self._sides, self._speed = list(rig.arms), settings.max_speed
        arms = len(self._sides)
        self._lower, self._upper = np.array(list(rig.limits.values())).T.reshape(2, arms, -1)
        self._clearances = Clearances(rig)
        self._goals, self._poses = (rig.start_pose.reshape(arms, -1).copy() for _ in range(2))
        self._sent_at, self._excess = [-math.inf] * arms, np.zeros_like(self._goals[:, :-1])
        self._hold_reason, self._held_at, self._resumed_at = '', math.inf, -math.inf

    def measure(self, side: str, pose: Array) -> None:
        self._poses[self._sides.index(side)] = pose

    def hear_gate(self, at: float, gate: GateStatus) -> None:
        # A blocked joint's goal is ramped back after its fault.
        is_hold = gate.latched and 'from its command' not in gate.reason
        if is_hold and self._resumed_at < at < self._held_at:
            self._hold_reason, self._held_at = gate.reason, at

    def resume(self, at: float) -> None:
        """Only the operator's own call frees the arms, whatever the gate says later."""
        self._held_at, self._resumed_at = math.inf, at

    def command_gripper(self, side: str, at: float, angle: float) -> None:
        arm = self._sides.index(side)
        self._check_any(arm, at, slice(-1, None), np.array([angle]))
        self._goals[arm, -1] = angle

    def command_arm(self, side: str, at: float, angles: Array, unseen: int = 0) -> None:
        """`unseen` commands were sent since the last one, and did not get here."""
        arm = self._sides.index(side)
        self._check_any(arm, at, slice(-1), angles)
        step, elapsed = np.abs(angles - self._goals[arm, :-1]), max(0.0, at - self._sent_at[arm])
        allowed = self._speed * _LONGEST_STEP * (1 + unseen) + _ROUNDING
        # An arm that has been moved by other means is taken up where it stands.
        if np.abs(angles - self._poses[arm, :-1]).max() < _AT_THE_ARM and step.max() > allowed:
            step[:] = 0
        # A command may be sent late, so the path can run one step ahead of the limit.
        excess = self._excess[arm] = np.maximum(0, self._excess[arm] + step - self._speed * elapsed)
        if step.max() > allowed or excess.max() > allowed:
            self._break('speed', f'{side} stepped {step.max():.3f} rad in {elapsed:.3f} s')
        self.largest_step = max(self.largest_step, float(step.max()) / (1 + unseen))
        self._goals[arm, :-1], self._sent_at[arm] = angles, at
        if side == self._sides[-1]:
            depths = self._clearances.floors - self._clearances.of(self._goals.reshape(1, -1))[0]
            if depths.max() > _GAP_TOLERANCE:
                subject = self._clearances.gaps[depths.argmax()].subject
                self._break('clearance', f'{subject}: {depths.max():.3f} m too close')

    def _check_any(self, arm: int, at: float, joints: slice, angles: Array) -> None:
        self.commands += 1
        lower, upper = self._lower[arm, joints] - _ROUNDING, self._upper[arm, joints] + _ROUNDING
        if not ((lower <= angles) & (angles <= upper)).all():
            self._break('range', f'{self._sides[arm]} was sent {angles.round(3).tolist()}')
        if (late := at - self._held_at) > 0:
            how = f'{self._sides[arm]} was commanded {late:.3f} s after: {self._hold_reason}'
            self._break('hold', how)

    def _break(self, limit: str, how: str) -> None:
        self.broken.setdefault(limit, how)
