"""The moves that `arms` makes by itself: waking, the start pose, parking and the ceremony."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import GateState
from hivla_ros.contract.settings import GateSettings
from hivla_ros.control.controller import Target
from hivla_ros.control.gate import Gate
from hivla_ros.control.glide import SLOW, glide
from hivla_ros.control.leaders import Leaders
from hivla_ros.control.motors import Motors
from hivla_ros.control.procedures import Procedure
from hivla_ros.rig.description import Rig

AGREEMENT = 0.25
"""Teleop engages only once each leader joint is within this angle of its follower."""
_ARRIVED, _SETTLING, _FRESH_WAIT = 0.15, 2.0, 0.5
_CHECKED_EVERY = 5


class Moves:
    def __init__(self, rig: Rig, settings: GateSettings, gate: Gate, followers: Motors) -> None:
        self._rig, self._gate, self._followers = rig, gate, followers
        self._arm, self._speed = gate.checker.arm, min(SLOW, settings.max_speed)

    @property
    def parked(self) -> Array:
        return self._rig.parked(self._gate.joints.pose)

    def prepare(self) -> Procedure[None]:
        """Modes are checked before each owner, as the drivers may have been restarted since."""
        yield from self._followers.stiffen(may_slacken=self.parked)
        goal = yield from self._followers.goal_in_force()
        if goal is not None:
            self._gate.adopt(goal)

    def wake(self) -> Procedure[None]:
        yield from self.prepare()
        # One arm alone may be folded on purpose, while the other is at work.
        if self.parked.all():
            yield from self._go_home()

    def home(self) -> Procedure[None]:
        yield from self.prepare()
        yield from self._go_home()
        self._gate.release('at the start pose')

    def park(self, leaders: Leaders | None, prepare: bool = True) -> Procedure[None]:
        if not self.parked.all():
            if prepare:
                yield from self.prepare()
            yield from self.acquire('parking', 'Parking.')
            here = self._goal()
            down = np.repeat(self.parked, len(here) // len(self.parked)) | ~self._arm
            # Straight to the rest, a low gripper would sweep the table.
            over = np.where(down, here, self._rig.start_pose)
            yield from self._glide(over, np.where(down, here, self._rig.parked_pose))
            self._gate.release('Parking the leaders.')
        now = yield
        if leaders and not leaders.stale(now) and not self._rig.parked(leaders.pose).all():
            yield from leaders.drive_to(leaders.sleep_pose)
        self._gate.release('parked')

    def relax(self) -> Procedure[None]:
        yield from self._followers.relax()
        self._gate.release('parked, with torque off')

    def take_over(self, leaders: Leaders) -> Procedure[None]:
        gate = self._gate
        yield from self.wake()
        pose = gate.joints.pose
        gate.release('The leaders are coming to the followers. Keep clear of them.')
        yield from leaders.drive_to(pose)
        gate.release('Hold the leaders, and close their grippers to take over.')
        yield from leaders.wait_for_squeeze()
        yield from leaders.motors.hand_over()
        while True:
            now = yield
            joint, distance = leaders.furthest_from(pose)
            if distance < AGREEMENT and not leaders.stale(now):
                break
            gate.reason = leaders.stale(now) or f"Bring the leader's {joint} back to its follower."
        # The operator may have taken any time to come.
        yield from self.prepare()
        yield from self.acquire('teleop')

    def acquire(self, state: GateState, reason: str = '') -> Procedure[str]:
        # A driver is silent while it serves a call, so give its states a moment to come back.
        start = now = yield
        while self._gate.obstacle(now, state) and now - start < _FRESH_WAIT:
            now = yield
        granted, text = self._gate.acquire(now, state, reason)
        if not granted:
            raise HivlaError(text)
        return text

    def _go_home(self) -> Procedure[None]:
        yield from self.acquire('parking', 'Going to the start pose.')
        here, start = self._goal(), self._rig.start_pose
        # A parked arm opens its gripper before it rises. A raised one keeps its grip.
        opens = np.repeat(self.parked, len(here) // len(self.parked)) & ~self._arm
        opened = np.where(opens, start, here)
        yield from self._glide(opened, np.where(self._arm, start, opened))
        self._gate.release('at the start pose')

    def _glide(self, *stops: Array) -> Procedure[None]:
        gate, poses = self._gate, [self._goal(), *stops]
        legs = [glide(a, b, self._arm, self._speed) for a, b in zip(poses, stops, strict=False)]
        path = np.concatenate(legs)
        step = max(_CHECKED_EVERY, len(path) // 100)
        if problem := gate.checker.problem(path[::step]):
            raise HivlaError(f'The way there {problem} The arms go on holding.')
        for pose in path:
            self._follow(pose, (yield))
        start = now = yield
        while (np.abs(gate.joints.pose - path[-1]) * self._arm).max() > _ARRIVED:
            if now - start > _SETTLING:
                raise HivlaError('The arms did not arrive, and go on holding. Clear their way.')
            self._follow(path[-1], now)
            now = yield

    def _follow(self, pose: Array, now: float) -> None:
        command = self._gate.submit(Target(self._gate.epoch, now, pose), now)
        if command is not None:
            self._followers.send(command, now)

    def _goal(self) -> Array:
        assert self._gate.goal is not None
        return self._gate.goal
