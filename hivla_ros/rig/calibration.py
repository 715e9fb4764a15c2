"""Measures a rig with the operator's help: gripper end stops, and base poses by touch-off."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import validate
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.description import Rig

Ask = Callable[[str], Array]
"""Shows an instruction, waits until it is carried out, and returns the arms' pose."""
MAX_MISFIT = 0.008
_MIN_SPAN, _MIN_SLANT, _MIN_TRAVEL = 0.12, 0.5, 0.3
MARKS = (
    'Put three marks on the table where every arm reaches them: A in the middle, B about 20 cm '
    'to your right of A, and C about 20 cm from both.'
)
_TOUCHES = (
    'mark A, with the gripper pointing straight down',
    'mark A again, with the gripper slanted by about 45 degrees',
    'mark B',
    'mark C',
)


def revised(rig: Rig, part: str, changes: dict[str, dict[str, Any]]) -> Rig:
    """The rig with new values for some of its `arms` or `cameras`, validated like a file."""
    content = rig.model_dump()
    for name, values in changes.items():
        content[part][name] |= values
    return validate(Rig, content, 'The measured rig')


def measure_grippers(rig: Rig, ask: Ask, leaders: bool = False) -> Rig:
    whose = 'leader' if leaders else 'follower'
    shut, wide = (
        ask(f"Push each {whose}'s gripper fully {way} by hand.").reshape(len(rig.arms), -1)[:, -1]
        for way in ('closed', 'open')
    )
    changes = {}
    for (side, arm), closed, opened in zip(rig.arms.items(), shut, wide, strict=True):
        if abs(opened - closed) < _MIN_TRAVEL:
            raise BadInputError(
                f"The {side} {whose}'s gripper moved only {abs(opened - closed):.2f} rad. "
                'Move it all the way.'
            )
        stops = {'gripper': {'closed': round(float(closed), 4), 'open': round(float(opened), 4)}}
        changes[side] = (
            {'leader': arm.leader.model_dump() | stops} if leaders and arm.leader else stops
        )
    return revised(rig, 'arms', changes)


def touch_off(rig: Rig, ask: Ask) -> Rig:
    """Mark A becomes the origin, and the line from A to B the x axis."""
    at_origin = {side: {'position': (0, 0, rig.table_height), 'yaw': 0} for side in rig.arms}
    chain, marks, changes = Chain(revised(rig, 'arms', at_origin)), None, {}
    for index, side in enumerate(rig.arms):
        poses = [
            ask(f"Hold the {side} follower's closed fingertips on {touch}.") for touch in _TOUCHES
        ]
        ask(f'Lay the {side} follower back on its rest.')
        fingertip, touched = _fingertips(side, chain.frames(np.array(poses))[:, index, -1])
        flat = touched[:, 0] + 1j * touched[:, 1]
        if marks is None:
            marks = (flat - flat[0]) / np.exp(1j * np.angle(flat[1] - flat[0]))
        turn = np.exp(1j * np.angle(np.vdot(flat - flat.mean(), marks - marks.mean())))
        base = marks.mean() - turn * flat.mean()
        _require(side, np.abs(base + turn * flat - marks).max(), "the other arm's touches")
        height = 2 * rig.table_height - touched[:, 2].mean()
        changes[side] = {
            'position': np.round([base.real, base.imag, height], 4).tolist(),
            'yaw': round(float(np.angle(turn)), 4),
            'fingertip': round(fingertip, 4),
            'measured': True,
        }
    # The marks define the table's frame anew, and a fixed camera's pose is in the old one.
    fixed = {name: {'measured': False} for name, camera in rig.cameras.items() if not camera.arm}
    return revised(revised(rig, 'arms', changes), 'cameras', fixed)


def _fingertips(side: str, hands: Array) -> tuple[float, Array]:
    """How long the fingers are, from the two touches of A, and where they touched each mark."""
    origins, axes = hands[:, :3, 3], hands[:, :3, 0]
    slant = axes[0] - axes[1]
    if np.linalg.norm(slant) < 2 * math.sin(_MIN_SLANT / 2):
        raise BadInputError(f'The {side} gripper was slanted too little at mark A. Slant it more.')
    length = float(slant @ (origins[1] - origins[0]) / (slant @ slant))
    first, again, *others = origins + length * axes
    _require(side, float(np.linalg.norm(first - again)), 'each other at mark A')
    touched = np.array([(first + again) / 2, *others])
    _require(side, float(np.ptp(touched[:, 2])), 'a level table')
    if np.linalg.norm(touched - np.roll(touched, 1, 0), axis=1).min() < _MIN_SPAN:
        raise BadInputError('Two of the marks are too close together. Put them about 20 cm apart.')
    return length, touched


def _require(side: str, misfit: float, what: str) -> None:
    if not misfit <= MAX_MISFIT:
        raise BadInputError(
            f"The {side} arm's touches miss {what} by {1000 * misfit:.0f} mm, and "
            f'{1000 * MAX_MISFIT:.0f} is allowed. Touch the marks again, more exactly.'
        )
