"""A scripted cube transfer: timed waypoints from the cube's true place, played open-loop."""

import math
from collections.abc import Sequence

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.evaluation.gym_world import RATE, RIG
from hivla_ros.rig.description import START_POSE
from hivla_ros.rig.kinematics import PlanarKinematics

STEPS = 300
_STEEP, _QUARTER_TURN = math.radians(60), math.pi / 2
_SHUT, _OPEN = 0.0, 1.0


def plan_transfer(cube: Sequence[float]) -> Array:
    """(STEPS, 14) actions. The right hand grips the cube's sides, the left its top and bottom."""
    x, y = cube[:2]
    # The right arm sags under the cube, so the left one meets it a little lower.
    left = [
        (2.0, -0.12, 0.5, 0.238, 0, _QUARTER_TURN, _OPEN),
        (3.6, -0.08, 0.5, 0.238, 0, _QUARTER_TURN, _OPEN),
        (4.3, -0.005, 0.5, 0.238, 0, _QUARTER_TURN, _OPEN),
        (4.7, -0.005, 0.5, 0.238, 0, _QUARTER_TURN, _SHUT),
        (5.1, -0.005, 0.5, 0.238, 0, _QUARTER_TURN, _SHUT),
        (5.8, -0.06, 0.5, 0.238, 0, _QUARTER_TURN, _SHUT),
    ]
    right = [
        (1.3, x + 0.03, y, 0.11, _STEEP, 0, _OPEN),
        (2.0, x, y, 0.02, _STEEP, 0, _OPEN),
        (2.5, x, y, 0.02, _STEEP, 0, _SHUT),
        (3.7, 0, 0.5, 0.25, _STEEP, 0, _SHUT),
        (4.7, 0, 0.5, 0.25, _STEEP, 0, _SHUT),
        (5.1, 0, 0.5, 0.25, _STEEP, 0, _OPEN),
        (5.8, 0.08, 0.5, 0.27, _STEEP, 0, _OPEN),
    ]
    return np.hstack([_through('left', left), _through('right', right)])


def _through(side: str, waypoints: Sequence[Sequence[float]]) -> Array:
    """Straight lines through rows of time, x, y, z, pitch, roll and opening."""
    kinematics = PlanarKinematics(RIG.arms[side])
    start = np.r_[0, kinematics.forward(np.array(START_POSE)), 0, _SHUT]
    times, *columns = np.array([start, *waypoints]).T
    path = np.stack([np.interp(np.arange(1, STEPS + 1) / RATE, times, c) for c in columns], 1)
    return np.hstack([kinematics.inverse(path[:, :4])[:, :5], path[:, 4:]])
