"""The gate: the only source of motor commands. Whatever goes wrong, the arms hold."""

import math
import secrets
from typing import Literal

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import Fault, GateStatus
from hivla_ros.contract.settings import GateSettings
from hivla_ros.contract.topics import ACTION_CHUNK, JOINT_STATES, JOINT_TARGET, TICK
from hivla_ros.control.controller import Target
from hivla_ros.control.limiter import MotionLimiter
from hivla_ros.rig.description import Rig

MAX_TRACKING_ERROR = 0.4
FIRST_TARGET_WAIT = 1.0
_OUT_OF_RANGE = 0.3
"""How far outside its range a joint may read. A follower's sleep pose lies 0.2 rad outside."""
_MAX_LEAP = 0.25
_NOTICEABLE = 0.02


class Gate:
    def __init__(self, rig: Rig, settings: GateSettings) -> None:
        self._names, self._settings = rig.joints, settings
        self._limiter = MotionLimiter(rig, settings)
        self._arm = ~self._limiter.grippers
        self._measured = np.zeros(len(self._names))
        self._measured_at = self._moved_at = self._target_due = -math.inf
        self._limited = np.zeros_like(self._arm)
        self._has_commanded = False
        self._enter('holding', 'waiting for a task')

    @property
    def goal(self) -> Array | None:
        """The command in force; None until there has been one."""
        return self._limiter.goal if self._has_commanded else None

    def status(self) -> GateStatus:
        limited = tuple(self._names[index] for index in np.flatnonzero(self._limited))
        self._limited[:] = False
        return GateStatus(
            state=self.state,
            reason=self._reason,
            epoch=self.epoch,
            latched=self._latched,
            limited=limited,
        )

    def measure(self, joints: Array, at: float) -> None:
        """Note the arms' pose. A reading that no arm could give is ignored, and so goes stale."""
        low, high = self._limiter.lower - _OUT_OF_RANGE, self._limiter.upper + _OUT_OF_RANGE
        if joints.shape != low.shape or not ((joints >= low) & (joints <= high)).all():
            return
        # A tracking fault holds the measured pose, so a glitch must never become that pose.
        if self.state != 'running' or np.abs(joints - self._measured)[self._arm].max() <= _MAX_LEAP:
            self._measured, self._measured_at = joints, at

    def acquire(self, now: float) -> tuple[bool, str]:
        """Whether the caller now owns the arms, and its epoch or else why not."""
        if self._latched:
            return False, f'The gate is waiting for `resume`. {self._reason}'
        if self.state == 'running':
            return False, 'Another source owns the arms. Stop it first.'
        if self._stale_joints(now):
            return False, 'There are no fresh joint states. Check the arm drivers.'
        self._adopt_measured_pose()
        self._enter('running', '')
        self._moved_at, self._target_due = now, now + FIRST_TARGET_WAIT
        return True, self.epoch

    def release(self) -> None:
        if self.state == 'running':
            self._enter('holding', 'waiting for a task')

    def stop(self) -> None:
        if not self._latched:
            self._enter('holding', 'Stopped by the operator.', latched=True)

    def resume(self) -> None:
        """Allow a new owner. Nothing that was under way goes on by itself."""
        if self._latched:
            self._enter('holding', 'waiting for a task')

    def report(self, fault: Fault) -> None:
        if self._owned_by(fault.epoch):
            self._fail(fault.reason)

    def submit(self, target: Target, now: float) -> Array | None:
        """The command to send for a target, or None if nothing may be sent."""
        if not self._owned_by(target.epoch):
            return None
        if problem := self._stale_joints(now) or self._problem_with(target, now):
            self._fail(problem)
            return None
        # Real elapsed time, so that a burst of targets gains no speed.
        elapsed = min(now - self._moved_at, 1.5 * TICK)
        if elapsed > 1e-6:
            self._limiter.advance(target.positions, elapsed)
            self._moved_at = now
        if target.positions is not None:
            self._limited |= self._arm & (
                np.abs(target.positions - self._limiter.goal) > _NOTICEABLE
            )
        self._target_due, self._has_commanded = now + JOINT_TARGET.max_age, True
        return self.goal

    def watch(self, now: float) -> Array | None:
        """Call at every tick. Returns a command only if one is needed to relieve a blocked arm."""
        if self.state != 'running':
            return None
        if problem := self._stale_joints(now):
            self._fail(problem)
        elif now > self._target_due:
            self._fail('The controller has fallen silent. Check that it is running.')
        elif problem := self._furthest(self._measured, MAX_TRACKING_ERROR):
            self._fail(f'{problem} from its command. Clear what blocks the arm.')
            self._adopt_measured_pose()
            return self.goal
        return None

    def _owned_by(self, epoch: str) -> bool:
        return self.state == 'running' and epoch == self.epoch

    def _stale_joints(self, now: float) -> str:
        if abs(now - self._measured_at) > JOINT_STATES.max_age:
            return 'Valid joint states have stopped arriving. Check the arm drivers.'
        return ''

    def _problem_with(self, target: Target, now: float) -> str:
        if not abs(now - target.observed_at) <= ACTION_CHUNK.max_age:
            return (
                f'A target rests on an observation {now - target.observed_at:.2f} s old. '
                'Check that inference is running and keeps up.'
            )
        if target.positions is None:
            return ''
        if target.positions.shape != self._arm.shape or not np.isfinite(target.positions).all():
            return f'A target lacks a finite value for some of {self._names}. Check its source.'
        if problem := self._furthest(target.positions, self._settings.max_jump):
            return f'The target for {problem} away. Start nearer the pose that the policy expects.'
        return ''

    def _furthest(self, pose: Array, limit: float) -> str:
        """Names the arm joint furthest from the goal, if that is past a limit."""
        distances = np.abs(pose - self._limiter.goal) * self._arm
        worst = distances.argmax()
        return (
            f'{self._names[worst]} is {distances[worst]:.2f} rad'
            if distances[worst] > limit
            else ''
        )

    def _adopt_measured_pose(self) -> None:
        # A gripper that holds something stalls short of its goal, and that gap is its grip.
        kept = self._limiter.grippers & self._has_commanded
        self._limiter.rest_at(np.where(kept, self._limiter.goal, self._measured))

    def _fail(self, reason: str) -> None:
        self._enter('fault', reason, latched=True)

    def _enter(
        self, state: Literal['holding', 'running', 'fault'], reason: str, latched: bool = False
    ) -> None:
        self.state, self._reason, self._latched = state, reason, latched
        self.epoch = secrets.token_hex(8)
