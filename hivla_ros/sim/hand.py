"""A gripper in the scripted expert's imagination, free of dynamics, and the moves that it knows.

Each move advances it by one step, from whatever state it is in.
"""

import enum
import math
from dataclasses import dataclass

from hivla_ros.contract.arrays import Array
from hivla_ros.sim.grips import Grip

RATE = 25.0
_SPEED, _TURN_SPEED, _ROLL_SPEED, _GRIP_SPEED, _GAIN = 0.32, 1.3, 1.9, 3.0, 7.0
_MAX_ROLL = 2.0
_STANDBY = 0.11


class Phase(enum.IntEnum):
    RETREAT = 0
    APPROACH = 1
    GRASP = 2
    CARRY = 3
    RELEASE = 4
    SET_DOWN = 5
    OFFER = 6
    TAKE = 7


@dataclass(frozen=True)
class Drop:
    """Where a hand lets go, and how high it goes on the way."""

    point: Array
    roll: float
    travel: float


@dataclass
class Hand:
    x: float
    y: float
    z: float
    pitch: float
    roll: float
    opening: float
    holding: bool
    tallest: float
    """The height of whatever it may have to pass over."""
    wants_open: bool = True

    def nearest_roll(self, roll: float) -> float:
        """Half a turn gives the same grip."""
        roll = self.roll + math.remainder(roll - self.roll, math.pi)
        return roll - math.copysign(math.pi, roll) if abs(roll) > _MAX_ROLL else roll

    def distance(self, point: Array) -> float:
        return math.hypot(point[0] - self.x, point[1] - self.y)

    def fetch(self, item: Array, roll: float, grip: Grip) -> Phase:
        miss, above = self.distance(item), self.z - grip.height
        askew = abs(roll - self.roll) * grip.across
        # A gripper that has begun to close goes on, unless it has shut on nothing.
        slack = 0.009 + 0.012 * (1 - self.opening)
        if miss < slack and above < slack and askew < 0.4 and not self._is_empty(grip):
            self.wants_open = False
            self._move(item[0], item[1], grip.height, grip.pitch, roll)
            self.holding = self.opening < grip.held
            return Phase.GRASP
        self.wants_open = True
        closed = max(0.0, max(0.8, grip.freed) - self.opening)
        unready = 0.12 * (abs(self.pitch - grip.pitch) + closed + askew)
        funnel = min(self.tallest + 0.05, grip.slope * max(0.0, miss - grip.slack))
        lift = min(self.tallest + 0.03, 2.0 * miss - 0.03) if miss > 0.025 else 0
        self._move(item[0], item[1], grip.height + funnel + unready, grip.pitch, roll, lift)
        return Phase.APPROACH

    def deliver(self, drop: Drop, grip: Grip) -> Phase:
        x, y, z = drop.point
        askew = abs(drop.roll - self.roll) * grip.across
        unready = max(0.0, abs(self.pitch - grip.pitch) - 0.3) + max(0.0, askew - 0.1)
        miss = self.distance(drop.point)
        self.wants_open = miss < 0.009 and abs(self.z - z) < 0.015 and not unready
        height = min(drop.travel, z + 0.5 * miss + 0.3 * unready) + 0.05 * min(1.0, unready)
        lift = min(self._clear_height(grip), z - 0.005 + 2.0 * max(0.0, miss - 0.02))
        self._move(x, y, height, grip.pitch, drop.roll, lift)
        self.holding = not self.wants_open or self.opening < grip.freed
        if not self.wants_open:
            self.opening = grip.held
        return Phase.RELEASE if self.wants_open else Phase.CARRY

    def set_down(self, x: float, travel: float, grip: Grip) -> Phase:
        """Put back an item that the command is not about, at least as far out as `x`."""
        miss = max(0.0, abs(x) - abs(self.x) - 0.02)
        self.wants_open = self.z < grip.height + 0.012 and miss == 0
        tilted = max(0.0, abs(self.pitch - grip.pitch) - 0.3)
        height = min(travel, grip.height + 3 * miss + 0.2 * tilted)
        self._move(x if miss else self.x, self.y, height, grip.pitch, self.roll * grip.across)
        self.holding = not self.wants_open or self.opening < grip.freed
        return Phase.SET_DOWN

    def retreat(self, home: Array) -> Phase:
        self.wants_open = True
        x, y, z, pitch = home
        self._move(x, y, z, pitch, 0.0, self.tallest + 0.07)
        return Phase.RETREAT

    def offer(self, meeting: Array, grip: Grip) -> Phase:
        """Hold the item out level, with one finger above it and one below."""
        self.wants_open = False
        x, y, z = meeting
        self._move(x, y, z, 0.0, self._on_its_side(), self._clear_height(grip))
        return Phase.OFFER

    def is_offering(self, meeting: Array) -> bool:
        turn = max(abs(self.pitch), abs(self.roll - self._on_its_side()))
        return math.dist((self.x, self.y, self.z), meeting) < 0.02 and turn < 0.15

    def take(self, point: Array, heading: float, grip: Grip, is_offered: bool) -> Phase:
        """Come in level along `heading`: across the other's fingers, or beside them."""
        roll = self._on_its_side() if grip.across else 0.0
        cos, sin = math.cos(heading), math.sin(heading)
        dx, dy = point[0] - self.x, point[1] - self.y
        ahead, miss = dx * cos + dy * sin, math.hypot(dy * cos - dx * sin, point[2] - self.z)
        slack = 0.007 + 0.012 * (1 - self.opening)
        is_there = is_offered and max(abs(ahead), miss) < slack and not self._is_empty(grip)
        self.wants_open = not (is_there or self.holding)
        unready = abs(self.pitch) + abs(roll - self.roll) + max(0.0, 0.9 - self.opening)
        back = 6.0 * max(0.0, miss - 0.004) + 0.3 * max(0.0, unready - 0.1)
        back = (min(_STANDBY, back) if is_offered else _STANDBY) * self.wants_open
        self._move(point[0] - back * cos, point[1] - back * sin, point[2], 0.0, roll)
        self.holding = self.holding or (is_there and self.opening < grip.held)
        return Phase.TAKE

    def let_go(self, meeting: Array, heading: float, grip: Grip) -> Phase:
        """Open, and draw straight back from an item that the other hand has."""
        self.wants_open = True
        back = (_STANDBY + 0.04) * (self.opening >= grip.freed)
        x, y = meeting[0] - back * math.cos(heading), meeting[1] - back * math.sin(heading)
        self._move(x, y, self.z, 0.0, self.roll)
        return Phase.RELEASE

    def keep_hold(self) -> Phase:
        self.wants_open = False
        return Phase.TAKE

    def _is_empty(self, grip: Grip) -> bool:
        return self.opening < grip.held and self.wants_open

    def _on_its_side(self) -> float:
        return math.pi / 2 if self.roll > -0.5 else -math.pi / 2

    def _clear_height(self, grip: Grip) -> float:
        return self.tallest + grip.height - 0.001

    def _move(
        self, x: float, y: float, z: float, pitch: float, roll: float, lift_first: float = 0.0
    ) -> None:
        """One step towards a pose, with no sideways travel until near the height `lift_first`."""
        sideways = min(1.0, max(0.0, 1 + (self.z - lift_first) / 0.035)) if lift_first else 1.0
        if sideways < 1:
            z = max(z, lift_first + 0.02)
        dx, dy, dz = x - self.x, y - self.y, z - self.z
        across = sideways * _pace(math.hypot(dx, dy), _SPEED)
        self.x += dx * across
        self.y += dy * across
        self.z += dz * _pace(abs(dz), _SPEED)
        self.pitch += sideways * (pitch - self.pitch) * _pace(abs(pitch - self.pitch), _TURN_SPEED)
        # A wrist that is only a little off is put right at once, low as it may be.
        turn = _ROLL_SPEED / RATE * (sideways if abs(roll - self.roll) > 0.2 else 1.0)
        self.roll += min(turn, max(-turn, roll - self.roll))
        change = _GRIP_SPEED / RATE * (1 if self.wants_open else -1)
        self.opening = min(1.0, max(0.0, self.opening + change))


def _pace(distance: float, speed: float) -> float:
    """The share of a distance to cover in one step."""
    return min(_GAIN, speed / (distance + 1e-9)) / RATE
