"""A slow straight move in joint space, which starts and ends at rest."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.topics import TICK

SLOW = 0.6
"""The fastest that any arm joint goes in a move that `arms` makes by itself, in rad/s."""
_GRIPPER_FACTOR = 3.0


def glide(start: Array, end: Array, arm: Array, speed: float = SLOW) -> Array:
    """One pose for each tick. `arm` tells the arm joints from the grippers."""
    distance = (np.abs(end - start) / np.where(arm, 1, _GRIPPER_FACTOR)).max()
    # Half a cosine peaks at pi / 2 of its mean speed.
    ticks = int(np.pi / 2 * distance / speed / TICK) + 2
    share = (1 - np.cos(np.linspace(0, np.pi, ticks + 1)[1:])) / 2
    return start + share[:, None] * (end - start)
