"""How the scripted expert takes hold of a thing, and where it can do so."""

import math
from dataclasses import dataclass

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.description import Rig
from hivla_ros.rig.kinematics import PlanarKinematics
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.things import FINGER_GAP, Thing

_SLANTED, _STRAIGHT_DOWN = 1.35, math.pi / 2
_FINGERTIP = 0.013
"""How far the fingers reach past the grasp point."""


@dataclass(frozen=True)
class Grip:
    """Heights are above the table, and openings run from 0 to 1."""

    across: bool
    pitch: float
    height: float
    held: float
    """Fingers that are told to close, and are nearer than this, have nothing between them."""
    freed: float
    slack: float
    """How far off the hand may be as it comes right down."""
    slope: float
    """Of the funnel that it comes down in, which keeps the fingers off the thing's top."""

    @classmethod
    def of(cls, thing: Thing) -> 'Grip':
        across = thing.grip == 'across'
        # A slant adds reach, but would tilt the thing as the wrist turns.
        is_steep = across or thing.upright
        middle = thing.height - 0.02 if thing.upright else thing.height / 2
        height = max(0.015 if is_steep else 0.018, middle)
        opening, clearance = thing.width / FINGER_GAP, min(0.021, (FINGER_GAP - thing.width) / 2)
        slack = clearance * 8 / 21
        return cls(
            across,
            _STRAIGHT_DOWN if is_steep else _SLANTED,
            height,
            0.72 * opening,
            min(0.95, max(0.7, opening + 0.15)),
            slack,
            max(2.0, (thing.height - height + _FINGERTIP) / (clearance - slack)),
        )


class Reach:
    """What the arms of a rig can get to in a scene. Heights are above the table."""

    def __init__(self, rig: Rig, scene: Scene) -> None:
        self.arms = {side: PlanarKinematics(arm) for side, arm in rig.arms.items()}
        self.grips = {name: Grip.of(scene.things[name]) for name in scene.items}
        self.tallest = max(thing.height for thing in scene.things.values())
        self._scene, self._table = scene, np.array([0, 0, rig.table_height, 0])
        self._limits = {
            side: np.array([(joint.lower, joint.upper) for joint in arm.urdf.joints.values()]).T
            for side, arm in rig.arms.items()
        }

    def poses(self, side: str, joints: Array) -> Array:
        return self.arms[side].forward(joints) - self._table

    def joints(self, side: str, poses: Array) -> Array:
        return self.arms[side].inverse(poses + self._table)

    def release_height(self, item: str, place: str) -> float:
        """Above the place's origin: with the fingers over its rim, and the item over its floor."""
        hollow = self._scene.things[place].hollow
        return max(hollow.rim + 0.025, hollow.floor + self.grips[item].height + 0.006)

    def travel_height(self, item: str) -> float:
        return self.tallest + self.grips[item].height + 0.032

    def who_reaches(self, item: str, point: Array) -> list[str]:
        """The arms that can hold an item at a point of the table, low or lifted."""
        grip = self.grips[item]
        heights = grip.height, self.travel_height(item)
        poses = np.array([(point[0], point[1], height, grip.pitch) for height in heights])
        return [side for side in self.arms if self._can(side, poses)]

    def meeting(self, giver: str, taker: str) -> Array | None:
        """Where two arms pass a thing, level and tip to tip; None if they cannot."""
        middle = (self.arms[giver].shoulder + self.arms[taker].shoulder) / 2
        pose = np.array([[*middle[:2], self.tallest + 0.14, 0.0]])
        return pose[0, :3] if self._can(giver, pose) and self._can(taker, pose) else None

    def heading(self, side: str, x: float, y: float) -> float:
        """The direction from an arm to a point, about the table's z."""
        shoulder = self.arms[side].shoulder
        return math.atan2(y - shoulder[1], x - shoulder[0])

    def _can(self, side: str, poses: Array) -> bool:
        joints, (lower, upper) = self.joints(side, poses), self._limits[side]
        arrives = abs(self.poses(side, joints) - poses).max() < 1e-6
        return bool(arrives and (lower <= joints).all() and (joints <= upper).all())
