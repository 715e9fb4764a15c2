"""The scripted expert. It reads simulator state, so it serves only for labels and ablations.

It keeps no phase of its own: each chunk follows from the present state alone. That is how it
recovers from slips, and why it can label states that another driver has reached.
"""

import enum
import math
from dataclasses import dataclass

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.interface import Observation
from hivla_ros.rig.description import START_POSE
from hivla_ros.rig.kinematics import PlanarKinematics
from hivla_ros.sim import cups
from hivla_ros.sim.tasks import PLACEMENTS, Placement
from hivla_ros.sim.twin import Twin

RATE, CHUNK_LENGTH = 25.0, 16
_PITCH = 1.35
_SPEED, _TURN_SPEED, _GRIP_SPEED, _GAIN = 0.32, 1.3, 3.0, 7.0
_GRASP_HEIGHT, _RELEASE_HEIGHT, _TRAVEL_HEIGHT = 0.018, 0.08, 0.105
_CUBE_OPENING = 0.3


class Phase(enum.IntEnum):
    RETREAT = 0
    APPROACH = 1
    GRASP = 2
    CARRY = 3
    RELEASE = 4
    SET_DOWN = 5


@dataclass(frozen=True)
class Plan:
    """A chunk, and the reasoning behind it."""

    chunk: Array
    arm: str
    phases: list[Phase]
    paths: Array
    """(arms, steps, 3): where each gripper is headed."""


@dataclass
class _Hand:
    """A gripper in the expert's imagination, free of dynamics."""

    x: float
    y: float
    z: float
    pitch: float
    opening: float
    holding: bool
    wants_open: bool = True

    def move(self, x: float, y: float, z: float, pitch: float, lift_first: float = 0.0) -> None:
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
        change = _GRIP_SPEED / RATE * (1 if self.wants_open else -1)
        self.opening = min(1.0, max(0.0, self.opening + change))

    def distance(self, point: Array) -> float:
        return math.hypot(point[0] - self.x, point[1] - self.y)


def _pace(distance: float, speed: float) -> float:
    """The share of a distance to cover in one step."""
    return min(_GAIN, speed / (distance + 1e-9)) / RATE


class ScriptedExpert:
    cameras: tuple[str, ...] = ()
    rate = RATE

    def __init__(self, twin: Twin) -> None:
        self._twin = twin
        self.joints = twin.rig.joints
        self._arms = {side: PlanarKinematics(arm) for side, arm in twin.rig.arms.items()}
        self._homes = {side: arm.forward(np.array(START_POSE)) for side, arm in self._arms.items()}

    def infer(self, observation: Observation) -> Array:
        return self.plan(PLACEMENTS[observation.command]).chunk

    def grasp_points(self) -> dict[str, Array]:
        angles = self._twin.joints.reshape(len(self._arms), -1)
        return {
            side: arm.forward(row[:-1])
            for (side, arm), row in zip(self._arms.items(), angles, strict=True)
        }

    def plan(self, placement: Placement) -> Plan:
        twin, poses = self._twin, self.grasp_points()
        cube, cup = twin.position(placement.item), twin.position(placement.container)
        holders = {name: twin.holder(name) for name in cups.CUBES}
        holder = holders[placement.item]
        worker = holder or self._nearer_arm(cube, poses)
        # A free cube over the cup is in it, or falling into it.
        delivered = not holder and math.dist(cube[:2], cup[:2]) < cups.CUP_RADIUS
        wanted = not delivered and (holder or not twin.container(placement.item)) and cube[2] > 0
        drop = cup + cups.slot(placement.item)
        columns, phases, paths = [], [], []
        for side, angles in zip(poses, twin.joints.reshape(len(poses), -1), strict=True):
            stops = twin.rig.arms[side].gripper
            opening = (angles[-1] - stops.closed) / (stops.open - stops.closed)
            hand = _Hand(*poses[side].tolist(), opening, side in holders.values())  # type: ignore[call-arg]
            busy, stray = bool(wanted) and side == worker, hand.holding and side != holder
            rows = []
            for step in range(CHUNK_LENGTH):
                if stray and hand.holding:
                    phase = self._set_down(hand, side)
                elif not busy:
                    phase = self._retreat(hand, side)
                elif hand.holding:
                    phase, stray = self._deliver(hand, drop), False
                    busy = hand.holding
                else:
                    phase, stray = self._fetch(hand, cube), False
                if step == 0:
                    phases.append(phase)
                rows.append((hand.x, hand.y, hand.z, hand.pitch, hand.wants_open))
            path = np.array(rows)
            grip = np.where(path[:, 4:], stops.open, stops.closed)
            columns += [self._arms[side].inverse(path[:, :4]), grip]
            paths.append(path[:, :3])
        return Plan(np.hstack(columns), worker, phases, np.array(paths))

    def _nearer_arm(self, cube: Array, poses: dict[str, Array]) -> str:
        # In the middle of the table, which both reach, the gripper that is already there goes on.
        origins = poses if abs(cube[0]) < 0.08 else self._homes
        return min(origins, key=lambda side: math.dist(origins[side][:3], cube))

    def _fetch(self, hand: _Hand, cube: Array) -> Phase:
        miss, above = hand.distance(cube), hand.z - _GRASP_HEIGHT
        # A gripper that has begun to close goes on, unless it has shut on nothing.
        slack = 0.009 + 0.012 * (1 - hand.opening)
        empty = hand.opening < _CUBE_OPENING and hand.wants_open
        if miss < slack and above < slack and not empty:
            hand.wants_open = False
            hand.move(cube[0], cube[1], _GRASP_HEIGHT, _PITCH)
            hand.holding = hand.opening < _CUBE_OPENING
            return Phase.GRASP
        hand.wants_open = True
        unready = 0.12 * abs(hand.pitch - _PITCH) + 0.12 * max(0.0, 0.8 - hand.opening)
        funnel = _GRASP_HEIGHT + min(_TRAVEL_HEIGHT, 2.0 * max(0.0, miss - 0.008)) + unready
        hand.move(
            cube[0], cube[1], funnel, _PITCH, min(0.085, 2.0 * miss - 0.03) if miss > 0.025 else 0
        )
        return Phase.APPROACH

    def _deliver(self, hand: _Hand, drop: Array) -> Phase:
        miss = hand.distance(drop)
        hand.wants_open = miss < 0.009 and abs(hand.z - _RELEASE_HEIGHT) < 0.015
        height = min(_TRAVEL_HEIGHT, _RELEASE_HEIGHT + 0.5 * miss)
        hand.move(drop[0], drop[1], height, _PITCH, lift_first=0.072)
        hand.holding = not hand.wants_open or hand.opening < 0.7
        if not hand.wants_open:
            hand.opening = _CUBE_OPENING
        return Phase.RELEASE if hand.wants_open else Phase.CARRY

    def _set_down(self, hand: _Hand, side: str) -> Phase:
        """Put back a cube that the command is not about."""
        x = self._homes[side][0]
        miss = max(0.0, abs(x) - abs(hand.x) - 0.02)
        hand.wants_open = hand.z < _GRASP_HEIGHT + 0.012 and miss == 0
        height = min(_TRAVEL_HEIGHT, _GRASP_HEIGHT + 3 * miss)
        hand.move(x if miss else hand.x, hand.y, height, _PITCH)
        hand.holding = not hand.wants_open or hand.opening < 0.7
        return Phase.SET_DOWN

    def _retreat(self, hand: _Hand, side: str) -> Phase:
        hand.wants_open = True
        x, y, z, pitch = self._homes[side]
        hand.move(x, y, z, pitch, lift_first=0.125)
        return Phase.RETREAT
