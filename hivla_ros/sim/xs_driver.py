"""How Interbotix's `xs_sdk` behaves, its delays and its failings included, with no ROS.

It does one thing at a time. Each job is a generator that yields the time for which it sleeps.
"""

import math
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np

from hivla_ros.rig.arm_model import ArmModel
from hivla_ros.sim import xs_servo_bank as bank
from hivla_ros.sim.servos import Servos

Job = Generator[float, None, dict[str, Any] | None]
WRITE_TIME, READ_TIME, REBOOT_TIME, STATE_PERIOD = 0.01, 0.001, 1.0, 0.01
_MODES = {
    'position': bank.POSITION,
    'linear_position': bank.POSITION,
    'current_based_position': bank.CURRENT_BASED_POSITION,
    'current': bank.CURRENT,
    'velocity': 1,
    'pwm': 16,
}
_LINKAGES = {'aloha_vx300s': (0.0275, 0.035), 'aloha_wx250s': (0.02, 0.02)}
_IDS = (1, 2, 4, 6, 7, 8, 9)
_GRAVITY_CURRENTS = (0.0, -180.0, -260.0, 0.0, -40.0, 0.0)


class XsDriver:
    """It starts as ALOHA's mode files leave a follower, or a leader."""

    def __init__(self, servos: Servos, model: ArmModel, is_follower: bool) -> None:
        self.bank, self._model = bank.ServoBank(servos, model), model
        self._names = self.bank.names
        self._groups = {'arm': range(6), 'all': range(7)}
        self._servos = {name: index for index, name in enumerate((*self._names, *bank.SHADOWS))}
        # The driver's memory of each group's and each servo's mode and profile type.
        self.modes = dict.fromkeys([*self._groups, *self._servos], ('position', 'velocity'))
        if is_follower:
            self.modes['gripper'] = 'linear_position', 'velocity'
            for servo in self._groups['all']:
                self.bank.write(servo, 'Torque_Enable', 1)
        self.crashed = self.compensating = False
        self.unreadable_from: int | None = None
        self.frozen_state: dict[str, Any] | None = None
        self._jobs: deque[tuple[Job, Callable[[dict[str, Any]], None] | None]] = deque()
        self._trajectory: deque[tuple[float, str, dict[str, Any]]] = deque()
        self._mid_job = False
        self._now = self._busy_until = self._state_due = -math.inf

    def request(
        self, what: str, reply: Callable[[dict[str, Any]], None] | None = None, **fields: Any
    ) -> None:
        """Queue a command or a service call, by the name of its topic or service."""
        self._jobs.append((getattr(self, f'_{what}')(**fields), reply))

    def advance(self, now: float) -> dict[str, Any] | None:
        """Work until `now`. Returns the fields of a joint state, if one went out."""
        if (dt := now - self._now) > 0:
            self.bank.step(min(dt, 0.1))
        self._busy_until, self._now, state = max(self._busy_until, now - STATE_PERIOD), now, None
        while self._trajectory and self._trajectory[0][0] <= now:
            _, what, fields = self._trajectory.popleft()
            self.request(what, **fields)
        while not self.crashed and self._busy_until <= now + 1e-9:
            if not self._mid_job and not state and now >= self._state_due:
                state, self._state_due = self.state(), now + STATE_PERIOD / 2
                if self.compensating:
                    self.request('joint_group', name='arm', cmd=_GRAVITY_CURRENTS)
            elif not self._jobs:
                self._busy_until = now
                break
            else:
                self._work()
        return state

    def state(self) -> dict[str, Any]:
        if self.frozen_state:
            return self.frozen_state
        servos = self.bank.servos
        values = np.array([servos.positions, servos.velocities, servos.currents])
        steps = np.array([[bank.RADIANS_PER_COUNT], [0.024], [bank.MILLIAMPS_PER_COUNT]])
        values = np.round(values / steps) * steps
        if self.unreadable_from is not None:  # One silent servo fails the whole sync read.
            values[:] = [[-math.pi], [0], [0]]
        position, velocity, effort = values.tolist()
        finger = self._finger(position[-1])
        return {
            'name': [*self._names, 'left_finger', 'right_finger'],
            'position': [*position, finger, -finger],
            'velocity': [*velocity, 0.0, 0.0],
            'effort': [*effort, 0.0, 0.0],
        }

    def _work(self) -> None:
        job, reply = self._jobs[0]
        try:
            self._busy_until += next(job)
            self._mid_job = True
        except StopIteration as end:
            self._jobs.popleft()
            self._mid_job = False
            if reply:
                reply(end.value or {})

    def _addressed(self, cmd_type: str, name: str) -> Sequence[int]:
        if cmd_type == 'group':
            return self._groups.get(name, [])
        return [self._servos[name]] if cmd_type == 'single' and name in self._servos else []

    def _write(self, servo: int, register: str, value: int) -> Job:
        yield WRITE_TIME
        self.bank.write(servo, register, value)
        return None

    def _joint_group(self, name: str, cmd: Sequence[float]) -> Job:
        if name not in self._groups:
            self.crashed = True
        elif len(cmd) == len(self._groups[name]) and self.modes[name][0].endswith('position'):
            for servo, angle in enumerate(cmd):
                self.bank.write(servo, 'Goal_Position', bank.to_count(angle))
        yield 0.0
        return None

    def _joint_single(self, name: str, cmd: float) -> Job:
        if name in self._names and (mode := self.modes[name][0]).endswith('position'):
            angle = self._angle_for_gap(cmd) if mode == 'linear_position' else cmd
            yield from self._write(self._servos[name], 'Goal_Position', bank.to_count(angle))
        return None

    def _joint_trajectory(self, cmd_type: str, name: str, traj: Any) -> Job:
        """It cannot be cancelled or replaced, and its first point is not sent."""
        for point in list(traj.points)[1:] if not self._trajectory else ():
            due = self._now + point.time_from_start.sec + point.time_from_start.nanosec / 1e9
            cmd = list(point.positions) if cmd_type == 'group' else point.positions[0]
            what = 'joint_group' if cmd_type == 'group' else 'joint_single'
            self._trajectory.append((due, what, {'name': name, 'cmd': cmd}))
        yield 0.0
        return None

    def _torque_enable(self, cmd_type: str, name: str, enable: bool) -> Job:
        for servo in self._addressed(cmd_type, name):
            yield from self._write(servo, 'Torque_Enable', int(enable))
        return None

    def _set_operating_modes(
        self, cmd_type: str, name: str, mode: str, profile_type: str = '',
        profile_velocity: int = 0, profile_acceleration: int = 0,
    ) -> Job:  # fmt: skip
        for servo in self._addressed(cmd_type, name) if name not in bank.SHADOWS else ():
            yield from self._write(servo, 'Torque_Enable', 0)
            if mode in _MODES:
                self.bank.set_profile_type(servo, profile_type)
                yield from self._write(servo, 'Operating_Mode', _MODES[mode])
                if _MODES[mode] == bank.POSITION:
                    yield from self._write(servo, 'Profile_Velocity', profile_velocity)
                    yield from self._write(servo, 'Profile_Acceleration', profile_acceleration)
                self.modes[self._names[servo]] = mode, profile_type
            yield from self._write(servo, 'Torque_Enable', 1)
        if cmd_type == 'group' and name in self._groups:
            self.modes[name] = mode, profile_type
        return None

    def _reboot_motors(
        self, cmd_type: str, name: str, enable: bool, smart_reboot: bool = False
    ) -> Job:
        servos = self._addressed(cmd_type, name)
        if smart_reboot and cmd_type == 'group':
            servos = [s for s in servos if self.bank.read(s, 'Hardware_Error_Status') != 0]
        for servo in servos:
            self.bank.reboot(servo)
            yield REBOOT_TIME
        for servo in servos if enable else ():
            yield from self._write(servo, 'Torque_Enable', 1)
        return None

    def _set_motor_registers(self, cmd_type: str, name: str, reg: str, value: int) -> Job:
        for servo in self._addressed(cmd_type, name):
            yield from self._write(servo, reg, value)
        return None

    def _get_motor_registers(self, cmd_type: str, name: str, reg: str, value: int = 0) -> Job:
        values = []
        for servo in self._addressed(cmd_type, name):
            yield READ_TIME
            cut_off = self.unreadable_from is not None and servo >= self.unreadable_from
            if cut_off or (found := self.bank.read(servo, reg)) is None:
                break
            values.append(found)
        return {'values': values}

    def _set_motor_pid_gains(self, cmd_type: str, name: str, **gains: int) -> Job:
        for servo in self._addressed(cmd_type, name):
            yield WRITE_TIME * (len(gains) - 1)
            yield from self._write(servo, 'Position_P_Gain', gains['kp_pos'])
        return None

    def _get_robot_info(self, cmd_type: str, name: str) -> Job:
        yield READ_TIME
        if name in bank.SHADOWS or not (servos := self._addressed(cmd_type, name)):
            return None
        # A gripper is described by its left finger, in metres.
        joints = [*self._model.joints.values(), self._model.finger]
        names, sleep = (
            [*self._names[:-1], 'left_finger'],
            [*self._model.sleep_pose, self._finger(0)],
        )
        return {
            'mode': self.modes[name][0],
            'profile_type': self.modes[name][1],
            'joint_names': [names[servo] for servo in servos],
            'joint_ids': [_IDS[servo] for servo in servos],
            'joint_lower_limits': [joints[servo].lower for servo in servos],
            'joint_upper_limits': [joints[servo].upper for servo in servos],
            'joint_velocity_limits': [math.pi if servo < 6 else 1.0 for servo in servos],
            'joint_sleep_positions': [float(sleep[servo]) for servo in servos],
            'joint_state_indices': [servo if servo < 6 else 7 for servo in servos],
            'num_joints': len(servos),
            'name': list(self._groups) if name == 'all' else [name],
        }

    def _gravity_compensation_enable(self, data: bool) -> Job:
        """Another node on a real rig, which makes these calls and then streams currents."""
        self.compensating = False
        yield from self._set_operating_modes('group', 'arm', 'current' if data else 'position')
        gripper_mode = 'current' if data else 'current_based_position'
        yield from self._set_operating_modes('single', 'gripper', gripper_mode)
        yield from self._torque_enable('single', 'gripper', not data)
        self.compensating = data
        return {'success': True}

    def _finger(self, angle: float) -> float:
        horn, link = _LINKAGES[self._model.path.stem]
        return horn * math.sin(angle) + math.sqrt(max(0, link**2 - (horn * math.cos(angle)) ** 2))

    def _angle_for_gap(self, gap: float) -> float:
        horn, link = _LINKAGES[self._model.path.stem]
        sine = (horn**2 + (gap / 2) ** 2 - link**2) / (horn * gap) if gap else math.nan
        return math.asin(sine) if abs(sine) <= 1 else math.nan
