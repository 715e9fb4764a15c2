"""The gate: the only source of the followers' commands. Whatever goes wrong, the arms hold."""

import math
import secrets
from collections.abc import Sequence

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import Fault, GateState, GateStatus
from hivla_ros.contract.settings import GateSettings
from hivla_ros.contract.topics import ACTION_CHUNK, CAMERA_INFO, JOINT_TARGET, TICK
from hivla_ros.control.checker import Checker
from hivla_ros.control.controller import Target
from hivla_ros.control.limiter import MotionLimiter
from hivla_ros.control.tracking import OUT_OF_RANGE, JointWatch
from hivla_ros.rig.description import Rig

FIRST_TARGET_WAIT = 1.0
TELEOP_ACCELERATION = 100.0
IDLE = 'waiting for a task'
_NOTICEABLE = 0.02
_SOURCES = {'running': 'The controller', 'teleop': 'The teleop node', 'parking': 'The slow move'}


class Gate:
    """`cameras` must be live while a policy drives. In `shadow`, no arm is expected to follow."""

    def __init__(
        self, rig: Rig, settings: GateSettings, cameras: Sequence[str] = (), shadow: bool = False
    ) -> None:
        self._settings, self._shadow = settings, shadow
        self.checker = Checker(rig, settings)
        self.joints = JointWatch(self.checker, list(rig.arms))
        self.max_observation_age = ACTION_CHUNK.max_age
        self._limiter = MotionLimiter(self.checker)
        self._cameras = dict.fromkeys(cameras, -math.inf)
        self._moved_at = self._target_due = -math.inf
        self._speed = settings.max_speed
        self._limited = np.zeros_like(self.checker.arm)
        self._relief: Array | None = None
        self._has_goal = self._has_target = False
        self._enter('holding', IDLE)
        if settings.start_latched:
            self._enter('holding', 'The gate started latched.', latched=True)

    @property
    def goal(self) -> Array | None:
        """The command in force; None until one is known."""
        return self._limiter.goal if self._has_goal else None

    @property
    def is_owned(self) -> bool:
        return self.state in _SOURCES

    def status(self) -> GateStatus:
        limited = tuple(self.checker.names[index] for index in np.flatnonzero(self._limited))
        self._limited[:] = False
        return GateStatus(
            state=self.state,
            reason=self.reason,
            epoch=self.epoch,
            latched=self.latched,
            limited=limited,
            near=self.checker.clearances.near(self._limiter.goal, self._limiter.guard.gaps),
            shadow=self._shadow,
        )

    def measure(self, joints: Array, at: float, efforts: Array | None = None) -> None:
        self.joints.measure(joints, at, efforts, moving=self.is_owned)

    def saw_picture(self, camera: str, at: float) -> None:
        self._cameras[camera] = at

    def adopt(self, goal: Array) -> None:
        """Learn the goal that the servos already have."""
        if not self.is_owned:
            self._limiter.rest_at(goal)
            self._has_goal, self._relief = True, None

    def obstacle(self, now: float, state: GateState = 'running') -> str:
        """Why the arms cannot be acquired now, if they cannot."""
        if self.latched:
            return f'The gate is waiting for `resume`. {self.reason}'
        if self.is_owned:
            return 'Another source owns the arms. Stop it first.'
        if stale := self.joints.stale(now):
            return stale
        check, pose = self.checker, self.joints.pose
        outside = np.maximum(check.lower - pose, pose - check.upper)
        if state != 'parking' and outside.max() > OUT_OF_RANGE:
            joint = outside.argmax()
            return (
                f'{check.names[joint]} reads {pose[joint]:.2f} rad, but the rig file puts its end '
                f'stops at {check.lower[joint]} and {check.upper[joint]}. Run `hivla calibrate`.'
            )
        return self._lost_camera(now) if state == 'running' else ''

    def acquire(
        self, now: float, state: GateState = 'running', reason: str = ''
    ) -> tuple[bool, str]:
        """Whether the caller now owns the arms, and its epoch or else why not."""
        if obstacle := self.obstacle(now, state):
            return False, obstacle
        # Servos sag a little below their goals, and would sag again from each new start.
        goal, pose = self._limiter.goal, self.joints.pose
        kept = self._has_goal & (
            (np.abs(goal - pose) < self.joints.lasting_limit) | ~self.checker.arm
        )
        self.adopt(np.where(kept, goal, pose))
        if state == 'teleop':
            self._speed, acceleration = self._settings.teleop_speed, TELEOP_ACCELERATION
        else:
            self._speed, acceleration = self._settings.max_speed, self._settings.max_acceleration
        self._limiter.set_limits(self._speed, acceleration)
        self.joints.start(self._limiter.goal, now)
        self._enter(state, reason)
        self._moved_at, self._target_due, self._has_target = now, now + FIRST_TARGET_WAIT, False
        return True, self.epoch

    def release(self, reason: str = IDLE) -> None:
        if not self.latched:
            self._enter('holding', reason)

    def stop(self) -> None:
        if not self.latched:
            self._enter('holding', 'Stopped by the operator.', latched=True)

    def resume(self) -> None:
        """Allow a new owner. Nothing that was under way goes on by itself."""
        if self.latched:
            self._enter('holding', IDLE)

    def report(self, fault: Fault) -> None:
        if self.is_owned and fault.epoch == self.epoch:
            self.fail(fault.reason)

    def fail(self, reason: str) -> None:
        self._enter('fault', reason, latched=True)

    def submit(self, target: Target, now: float) -> Array | None:
        """The command to send for a target, or None if nothing may be sent."""
        if not self.is_owned or target.epoch != self.epoch:
            return None
        if problem := self._lost_input(now) or self._problem_with(target, now):
            self.fail(problem)
            return None
        self._advance(target.positions, now)
        self.joints.commanded(self._limiter.goal, now)
        if target.positions is not None:
            held_back = np.abs(target.positions - self._limiter.goal) > _NOTICEABLE
            self._limited |= self.checker.arm & held_back
        self._target_due, self._has_target = now + JOINT_TARGET.max_age, True
        return self.goal

    def watch(self, now: float) -> Array | None:
        """Call at every tick. Returns a command only while a blocked arm is being relieved."""
        if self.is_owned:
            self._look_for_faults(now)
        if self._relief is None:
            return None
        # The arm is at that pose already, so nothing can come closer on the way to it.
        self._advance(self._relief, now, guarded=False)
        if np.abs(self._limiter.goal - self._relief).max() < 1e-3:
            self.adopt(self._limiter.goal)
        return self.goal

    def _look_for_faults(self, now: float) -> None:
        check = self.checker
        if problem := self._lost_input(now):
            self.fail(problem)
        elif now > self._target_due and self.state == 'running' and not self._has_target:
            self.fail('No first target came. Check that the planner and controller are running.')
        elif now > self._target_due:
            self.fail(f'{_SOURCES[self.state]} has fallen silent. Check that it is running.')
        elif self._shadow:
            pass
        elif problem := self.joints.frozen():
            self.fail(problem)
        elif problem := self.joints.astray(self._speed):
            self.fail(problem)
            # A gripper that holds something stalls short of its goal, and that gap is its grip.
            held = np.where(check.arm, self.joints.pose, self._limiter.goal)
            self._relief = np.clip(held, check.lower, check.upper)
            self._limiter.rest_at(self._limiter.goal)

    def _advance(self, target: Array | None, now: float, guarded: bool = True) -> None:
        # Real elapsed time, so that a burst of targets gains no speed.
        elapsed = min(now - self._moved_at, 1.5 * TICK)
        if elapsed > 1e-6:
            self._limiter.advance(target, elapsed, guarded)
            self._moved_at = now

    def _lost_input(self, now: float) -> str:
        return self.joints.stale(now) or (self._lost_camera(now) if self.state == 'running' else '')

    def _lost_camera(self, now: float) -> str:
        for camera, at in self._cameras.items():
            if abs(now - at) > CAMERA_INFO.max_age:
                return f'{camera} is sending no new pictures. Check the camera and its cable.'
        return ''

    def _problem_with(self, target: Target, now: float) -> str:
        if not abs(now - target.observed_at) <= self.max_observation_age:
            return (
                f'A target rests on an observation {now - target.observed_at:.2f} s old. '
                'Check that inference is running and keeps up.'
            )
        if target.positions is None:
            return ''
        problem = self.checker.problem(target.positions[None], self._limiter.goal)
        return problem and f'A target {problem}'

    def _enter(self, state: GateState, reason: str, latched: bool = False) -> None:
        self.state, self.reason, self.latched = state, reason, latched
        self.epoch = secrets.token_hex(8)
