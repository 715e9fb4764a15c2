"""One Interbotix arm. Its driver checks nothing and reports no failure, so all of that is here."""

import math
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.control.motors import Reading
from hivla_ros.control.procedures import Procedure, pause, wait_for
from hivla_ros.hardware.xs_port import (
    DEADLINE,
    GRAVITY_COMPENSATION,
    Port,
    address,
    ask,
    read_register,
    robot_info,
)
from hivla_ros.rig.arm_model import ArmModel

COUNT = 2 * math.pi / 4096
OPERATING_MODE = {'position': 3, 'current_based_position': 5}
"""The servos' own numbers for the driver's modes."""
SHADOWS = ('shoulder_shadow', 'elbow_shadow')
"""The second servos of two joints. They are in no group and in no joint state."""
_ZERO = 2048
_GRIPPER_PERIOD = 0.015
_EDGE = 2 * COUNT
"""The servos' own limits are the URDF's to within a count, and may refuse a goal on them."""
_CREEP_SPEED, _CREEP_TIME, _TIME_PROFILE = 20, 600, 1 << 2
"""Profile_Velocity for a slow step, 0.48 rad/s or 600 ms, and the bit of Drive_Mode that picks."""
_CREEP_WAIT, _OUTSIDE, _SAG = 0.8, 0.02, 0.12
_AT_REST, _REST_TIME = 0.02, 0.15


class XsArm:
    def __init__(self, port: Port, model: ArmModel, gripper_mode: str) -> None:
        self.port, self._modes = port, {'arm': 'position', 'gripper': gripper_mode}
        self.names = [*model.joints, 'gripper']
        self._lower = np.array([joint.lower for joint in model.joints.values()]) + _EDGE
        self._upper = np.array([joint.upper for joint in model.joints.values()]) - _EDGE
        self.reading: Reading | None = None
        self.complaint = ''
        """Why its last joint state was not believed."""
        self._follows_angles = False
        self._grip, self._gripped_at = math.nan, -math.inf

    def read(self) -> None:
        if not (taken := self.port.take_state()):
            return
        at, state = taken
        if not set(self.names) <= set(state.name) or len(state.position) != len(state.name):
            self.complaint = f'has the joints {list(state.name)}, not {self.names}'
            return
        slots = [state.name.index(name) for name in self.names]
        positions, velocities, efforts = (
            np.array(values)[slots] if len(values) == len(state.name) else None
            for values in (state.position, state.velocity, state.effort)
        )
        assert positions is not None
        # A failed bus read leaves count 0, which is -π. No gripper can really be there.
        if abs(positions[-1] + math.pi) < COUNT:
            self.complaint = 'cannot read its bus (it reports -π)'
            return
        self.reading, self.complaint = Reading(at, positions, velocities, efforts), ''

    def send(self, goal: Array, now: float) -> None:
        """The last check: to the driver, NaN means 0 rad and an angle may mean metres or mA."""
        if (
            not self._follows_angles
            or goal.shape != (len(self.names),)
            or not np.isfinite(goal).all()
        ):
            return
        self.port.command_arm(np.clip(goal[:-1], self._lower, self._upper).tolist())
        # Each gripper command stalls the driver for 10 ms.
        if not abs(goal[-1] - self._grip) < COUNT / 2 and now - self._gripped_at >= _GRIPPER_PERIOD:
            self._grip, self._gripped_at = float(goal[-1]), now
            self.port.command_gripper(self._grip)

    def goal_in_force(self) -> Procedure[Array | None]:
        goals = yield from read_register(self.port, 'all', 'Goal_Position')
        torques = yield from read_register(self.port, 'all', 'Torque_Enable')
        if self.reading is None or not len(goals) == len(torques) == len(self.names):
            return None
        return np.where(torques, (np.array(goals) - _ZERO) * COUNT, self.reading.positions)

    def stiffen(self, may_slacken: bool) -> Procedure[None]:
        self._follows_angles, self._grip = False, math.nan
        info = yield from robot_info(self.port, 'arm')
        if list(info.joint_names) != self.names[:-1]:
            raise self._error(f'has the joints {list(info.joint_names)}. Check its robot_model')
        # A ramp whose beginning is lost would arrive as a step.
        if not (yield from wait_for(self.port.is_heard, DEADLINE)):
            raise self._error('does not listen to its command topics. Check that driver')
        if info.mode == 'current' and may_slacken and self.port.offers(GRAVITY_COMPENSATION):
            # While it runs, its currents would be taken for angles.
            yield from self.compensate_gravity(False)
        for name, mode in self._modes.items():
            if not (yield from self.is_in_mode(name, mode)):
                if name == 'arm' and not may_slacken:
                    raise self._error(
                        'is not in position mode, and a change of mode would let it drop. '
                        'Lower it onto its rest by hand first'
                    )
                yield from self._set_mode(name, mode)
        yield from self._turn_torque_on()
        yield from self._creep_into_range()
        if any((yield from read_register(self.port, 'arm', 'Profile_Velocity'))):
            yield from self._set_profile(0)
        self._follows_angles = True

    def is_in_mode(self, name: str, mode: str) -> Procedure[bool]:
        """The driver converts commands by its memory of the mode, and the servo obeys its own."""
        if (yield from robot_info(self.port, name)).mode != mode:
            return False
        return set((yield from self._registers(name, 'Operating_Mode'))) <= {OPERATING_MODE[mode]}

    def set_torque(self, name: str, on: bool) -> Procedure[None]:
        if not on:
            self._follows_angles = False
        yield from ask(self.port, 'torque_enable', **address(name), enable=on)
        if set((yield from self._registers(name, 'Torque_Enable'))) - {int(on)}:
            raise self._error(f'did not turn its torque {"on" if on else "off"}. Check its power')

    def compensate_gravity(self, on: bool) -> Procedure[None]:
        self._follows_angles = False
        yield from ask(self.port, GRAVITY_COMPENSATION, data=on)
        start = now = yield
        while (yield from robot_info(self.port, 'arm')).mode != ('current' if on else 'position'):
            if now - start > DEADLINE:
                raise self._error('did not switch gravity compensation. Check that node')
            now = yield

    def _set_mode(self, name: str, mode: str) -> Procedure[None]:
        before = self._pose()
        yield from pause(_REST_TIME)
        if np.abs(self._pose() - before).max() > _AT_REST:
            raise self._error('is moving, so its mode cannot be set. Let it come to rest')
        yield from ask(
            self.port, 'set_operating_modes', **address(name), mode=mode, profile_type='velocity'
        )
        if not (yield from self.is_in_mode(name, mode)):
            raise self._error(f'did not put its {name} in {mode} mode. Check its servos')

    def _turn_torque_on(self) -> Procedure[None]:
        torques = yield from self._registers('all', 'Torque_Enable')
        for name, on, angle in zip(self.names, torques, self._pose(), strict=False):
            if not on:
                # So that it holds where it is, whatever goal it had before.
                yield from self._write(name, 'Goal_Position', round(angle / COUNT) + _ZERO)
        if not all(torques):
            yield from self.set_torque('all', True)
        # One that was rebooted alone would leave its partner to carry the arm.
        for shadow in SHADOWS:
            if not all((yield from self._registers(shadow, 'Torque_Enable'))):
                (goal,) = yield from self._registers(
                    shadow.removesuffix('_shadow'), 'Goal_Position'
                )
                yield from self._write(shadow, 'Goal_Position', goal)
                yield from self.set_torque(shadow, True)

    def _creep_into_range(self) -> Procedure[None]:
        """A resting arm may lie past its limits, where it takes no goals and so no ramp."""
        # The goals tell, not the pose: an arm that is held at its limits sags past them.
        counts = yield from self._registers('arm', 'Goal_Position')
        goals = (np.array(counts) - _ZERO) * COUNT if counts else self._pose()[:-1]
        inside = np.clip(goals, self._lower, self._upper)
        if np.abs(goals - inside).max() < _OUTSIDE:
            return
        is_timed = any(
            mode & _TIME_PROFILE for mode in (yield from self._registers('arm', 'Drive_Mode'))
        )
        yield from self._set_profile(_CREEP_TIME if is_timed else _CREEP_SPEED)
        self.port.command_arm(inside.tolist())
        yield from pause(_CREEP_WAIT)
        if not (
            yield from wait_for(lambda: np.abs(self._pose()[:-1] - inside).max() < _SAG, DEADLINE)
        ):
            raise self._error('lies outside its range and cannot come back. Free it')

    def _set_profile(self, value: int) -> Procedure[None]:
        yield from self._write('arm', 'Profile_Velocity', value)
        if (yield from read_register(self.port, 'arm', 'Profile_Velocity')) != [value] * len(
            self._lower
        ):
            raise self._error('did not take its motion profile. Check its servos')

    def _write(self, name: str, register: str, value: int) -> Procedure[Any]:
        return ask(self.port, 'set_motor_registers', **address(name), reg=register, value=value)

    def _registers(self, name: str, register: str) -> Procedure[list[int]]:
        if self.port.is_vendor_simulator():
            return []
        servos = {'all': self.names, 'arm': self.names[:-1]}.get(name, [name])
        for _ in range(2):  # One lost packet is no fault.
            values = yield from read_register(self.port, name, register)
            if len(values) == len(servos):
                return values
        raise self._error(
            f'cannot read its {servos[len(values)]}, which has an error or is cut off. '
            'Check its cables, or hold the arm up and call `reboot`'
        )

    def _pose(self) -> Array:
        if self.reading is None:
            raise self._error(f'{self.complaint or "is silent"}. Check that driver')
        return self.reading.positions

    def _error(self, text: str) -> HivlaError:
        return HivlaError(f'{self.port.namespace} {text}.')
