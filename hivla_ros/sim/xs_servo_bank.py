"""The registers of one arm's DYNAMIXEL servos, and what they make the joints do."""

import math

import numpy as np

from hivla_ros.rig.arm_model import ArmModel
from hivla_ros.sim.servos import MILLIAMPS_PER_NEWTON_METRE, Servos

RADIANS_PER_COUNT, MILLIAMPS_PER_COUNT = 2 * math.pi / 4096, 2.69
CURRENT, POSITION, CURRENT_BASED_POSITION = 0, 3, 5
OVERLOAD = 1 << 5
SHADOWS = {'shoulder_shadow': 1, 'elbow_shadow': 2}
"""Each hears the writes to its partner's RAM, and comes after the seven joints in `registers`."""
_SPEED_STEP = 0.229 * 2 * math.pi / 60
_EEPROM = ('Operating_Mode', 'Drive_Mode', 'Current_Limit')
_RAM = {
    'Torque_Enable': 0,
    'Hardware_Error_Status': 0,
    'Profile_Velocity': 0,
    'Profile_Acceleration': 0,
    'Position_P_Gain': 800,
}
_TIME_PROFILE = 4
_OVERLOAD_TIME = 2.0


def to_count(angle: float) -> int:
    """As the driver converts: NaN fails both of its comparisons, and so becomes zero."""
    return 2048 if math.isnan(angle) else int(np.clip(angle, -1e3, 1e3) / RADIANS_PER_COUNT + 2048)


def to_angle(count: float) -> float:
    return (count - 2048) * RADIANS_PER_COUNT


class ServoBank:
    def __init__(self, servos: Servos, model: ArmModel) -> None:
        self.servos, self.names = servos, [*model.joints, 'gripper']
        self._limits = [(to_count(j.lower), to_count(j.upper)) for j in model.joints.values()]
        self._limits.append((0, 4095))
        self._stall = np.array([joint.effort for joint in model.joints.values()] + [math.inf])
        eeprom = {'Operating_Mode': POSITION, 'Drive_Mode': 0, 'Current_Limit': 200}
        self.registers = [eeprom | _RAM | {'Goal_Position': 0} for _ in (*self.names, *SHADOWS)]
        self._joints = [*range(len(self.names)), *SHADOWS.values()]
        self._setpoints = servos.positions.copy()
        self._paces, self._strained = np.full(len(self.names), math.inf), np.zeros(len(self.names))
        self.hold_here()

    def hold_here(self) -> None:
        self._setpoints = self.servos.positions.copy()
        for registers, angle in zip(self.registers, self._setpoints[self._joints], strict=True):
            registers['Goal_Position'] = to_count(angle + RADIANS_PER_COUNT / 2)

    def read(self, servo: int, register: str) -> int | None:
        """None for an unknown register, and from a servo whose replies carry the alert bit."""
        if self.registers[servo]['Hardware_Error_Status']:
            return None
        if register == 'Present_Position':
            return to_count(self.servos.positions[self._joints[servo]])
        return self.registers[servo].get(register)

    def write(self, servo: int, register: str, value: int) -> None:
        """What a servo refuses, it refuses silently."""
        registers = self.registers[servo]
        if servo in SHADOWS.values() and register not in _EEPROM:
            self.write(self._joints.index(servo, len(self.names)), register, value)
        locked = register in _EEPROM and registers['Torque_Enable']
        if register not in registers or locked or registers['Hardware_Error_Status']:
            return
        if servo >= len(self.names):
            pass  # Only its partner's registers move the joint.
        elif register == 'Goal_Position':
            low, high = self._limits[servo]
            if registers['Operating_Mode'] == POSITION and not low <= value <= high:
                return
            self._paces[servo] = self._pace(servo, to_angle(value))
        elif register == 'Operating_Mode':
            registers.update(Profile_Velocity=0, Profile_Acceleration=0)
        elif register == 'Torque_Enable' and value and not registers[register]:
            self._setpoints[servo] = self.servos.positions[servo]
            registers['Goal_Position'] = to_count(self._setpoints[servo] + RADIANS_PER_COUNT / 2)
        registers[register] = value

    def set_profile_type(self, servo: int, profile: str) -> None:
        if profile in ('time', 'velocity'):
            self.write(servo, 'Drive_Mode', _TIME_PROFILE * (profile == 'time'))

    def shut_down(self, servo: int) -> None:
        self.registers[servo].update(Hardware_Error_Status=OVERLOAD, Torque_Enable=0)

    def reboot(self, servo: int) -> None:
        self.registers[servo].update(_RAM)

    def step(self, dt: float) -> None:
        """Move each setpoint along its profile. A servo that stalls for long shuts down."""
        partners = self.registers[: len(self.names)]
        goals = np.array([to_angle(registers['Goal_Position']) for registers in partners])
        self._setpoints += np.clip(goals - self._setpoints, -self._paces * dt, self._paces * dt)
        holding = [
            registers['Torque_Enable']
            and registers['Operating_Mode'] in (POSITION, CURRENT_BASED_POSITION)
            for registers in partners
        ]
        self.servos.drive(np.where(holding, self._setpoints, np.nan))
        stalled = np.abs(self.servos.currents) >= 0.98 * self._stall * MILLIAMPS_PER_NEWTON_METRE
        self._strained = (self._strained + dt) * stalled
        for servo in np.flatnonzero(self._strained > _OVERLOAD_TIME):
            self.shut_down(int(servo))

    def _pace(self, servo: int, goal: float) -> float:
        registers = self.registers[servo]
        if not (profile := registers['Profile_Velocity']):
            return math.inf
        if registers['Drive_Mode'] & _TIME_PROFILE:
            return abs(goal - self._setpoints[servo]) / (profile / 1000)
        return profile * _SPEED_STEP
