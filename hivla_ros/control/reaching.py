"""Turns movements of the fingertips into slow, straight paths of the joints."""

import math
from collections.abc import Sequence

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import MAX_LEG_SECONDS, MAX_LEGS, Leg
from hivla_ros.contract.settings import GateSettings
from hivla_ros.control.checker import Checker
from hivla_ros.control.glide import SLOW
from hivla_ros.rig.chain import Chain, rotation_about
from hivla_ros.rig.description import Rig
from hivla_ros.rig.movements import Movement

MAX_SHIFT, MAX_TURN, MAX_STEPS = 0.10, math.radians(45), MAX_LEGS // 2
"""For one arm, over all the steps of one phrase."""
SPEED, TURN_SPEED, GRIP_SPEED = 0.05, math.radians(20), 1.5
_SPACING, _TURN_SPACING, _SHORTEST = 0.005, math.radians(2), 0.4
_EXACT, _EXACT_TURN = 3e-4, math.radians(1)
_MAX_SWING = 1.6
"""Near a straight wrist, a small movement can take a wide turn of the roll joints."""
_METRES_PER_RADIAN, _DAMPING, _ITERATIONS = 0.05, 1e-6, 30
_GRAZE = 2e-4


def pose_at(legs: Sequence[Leg], elapsed: float) -> Array:
    """Each leg eases in and out, and the last pose is held."""
    for leg in legs:
        if elapsed < leg.seconds:
            place = (1 - math.cos(math.pi * max(elapsed, 0) / leg.seconds)) / 2
            place *= len(leg.poses) - 1
            index = min(int(place), len(leg.poses) - 2)
            before, after = np.array(leg.poses[index : index + 2])
            return before + (place - index) * (after - before)
        elapsed -= leg.seconds
    return np.array(legs[-1].poses[-1])


def problem_with(legs: Sequence[Leg], checker: Checker) -> str:
    """As `Checker.problem`, for a path that came in a subgoal."""
    poses = [pose for leg in legs for pose in leg.poses]
    if len({len(pose) for pose in poses}) > 1:
        return 'has poses of different lengths. Check its source.'
    return checker.problem(np.array(poses)) if poses else ''


def check_size(steps: Sequence[Sequence[Movement]]) -> None:
    if len(steps) > MAX_STEPS:
        raise BadInputError(f'A movement has at most {MAX_STEPS} steps. Give it in parts.')
    movements = [movement for step in steps for movement in step]
    for arm in {movement.arm for movement in movements}:
        own = [movement for movement in movements if movement.arm == arm]
        shift = sum(math.hypot(*movement.shift) for movement in own)
        turn = sum(math.hypot(*movement.turn) for movement in own)
        if shift > MAX_SHIFT + 1e-9 or turn > MAX_TURN + 1e-9:
            raise BadInputError(
                f'One movement goes at most {100 * MAX_SHIFT:g} cm and '
                f'{math.degrees(MAX_TURN):g} degrees. Give it in smaller parts.'
            )


class Reacher:
    def __init__(self, rig: Rig, settings: GateSettings) -> None:
        self._rig, self._chain, self._checker = rig, Chain(rig), Checker(rig, settings)
        self._speed = min(SLOW, settings.max_speed)

    def legs(self, start: Array, steps: Sequence[Sequence[Movement]]) -> tuple[Leg, ...]:
        """From the command in force, so a grip is kept. Every movement must name its arm."""
        legs = []
        for step in steps:
            legs.append(self._travel(start, step))
            start = np.array(legs[-1].poses[-1])
            # A gripper acts only once its arm has arrived.
            gripped = self._gripped(start, step)
            if (gripped != start).any():
                seconds = _eased(np.abs(gripped - start).max() / GRIP_SPEED)
                legs.append(Leg(poses=[start.tolist(), gripped.tolist()], seconds=seconds))
                start = gripped
        self._refuse_collision(np.concatenate([leg.poses for leg in legs]))
        return tuple(legs)

    def _travel(self, start: Array, step: Sequence[Movement]) -> Leg:
        shift = max(math.hypot(*movement.shift) for movement in step)
        turn = max(math.hypot(*movement.turn) for movement in step)
        count = max(1, math.ceil(shift / _SPACING), math.ceil(turn / _TURN_SPACING))
        path = np.repeat(start[None], count + 1, 0)
        for movement in step:
            self._follow(path, movement)
        joint_time = count * np.abs(np.diff(path, axis=0)).max() / self._speed
        seconds = _eased(max(shift / SPEED, turn / TURN_SPEED, joint_time))
        if seconds > MAX_LEG_SECONDS:
            raise BadInputError('That takes too long at gate.max_speed. Give a smaller movement.')
        return Leg(poses=path.tolist(), seconds=seconds)

    def _follow(self, path: Array, movement: Movement) -> None:
        """Fill in one arm's columns, each pose solved from the one before."""
        arm = list(self._rig.arms).index(str(movement.arm))
        width = path.shape[1] // len(self._rig.arms)
        own = slice(arm * width, (arm + 1) * width - 1)
        tip, axes = self._chain.fingertips(path[0])[arm], self._chain.frames(path[0])[arm, -1]
        angle = math.hypot(*movement.turn)
        axis = np.array(movement.turn) / (angle or 1)
        for index in range(1, len(path)):
            share = index / (len(path) - 1)
            path[index, own] = path[index - 1, own]
            turned = rotation_about(axis, share * angle) @ axes[:3, :3]
            if not self._solve(
                path[index], arm, own, tip + share * np.array(movement.shift), turned
            ):
                raise BadInputError(
                    f'The {movement.arm} arm cannot reach that far from where it is. '
                    'Give a smaller movement, or another direction.'
                )
        if np.abs(path[:, own] - path[0, own]).max() > _MAX_SWING:
            raise BadInputError(
                f'The {movement.arm} wrist is nearly straight, and would have to swing round. '
                'Tilt it first, or give a smaller movement.'
            )

    def _solve(self, pose: Array, arm: int, own: slice, tip: Array, axes: Array) -> bool:
        """Damped least squares, in place and within the joints' ranges."""
        lower = np.minimum(self._checker.lower, pose)[own]
        upper = np.maximum(self._checker.upper, pose)[own]
        joints = list(self._rig.arms.values())[arm].urdf.joints.values()
        own_axes = np.array([joint.axis for joint in joints])
        for left in reversed(range(_ITERATIONS)):
            frames, here = self._chain.frames(pose)[arm], self._chain.fingertips(pose)[arm]
            miss, twist = tip - here, np.cross(frames[-1, :3, :3].T, axes.T).sum(0) / 2
            error = np.concatenate([miss, _METRES_PER_RADIAN * twist])
            if not left or np.abs(error).max() < 1e-6:
                break
            spins = (frames[:, :3, :3] @ own_axes[..., None])[..., 0]
            slopes = np.hstack(
                [np.cross(spins, here - frames[:, :3, 3]), _METRES_PER_RADIAN * spins]
            )
            damped = slopes @ slopes.T + _DAMPING * np.eye(len(slopes))
            pose[own] = np.clip(pose[own] + np.linalg.solve(damped, slopes @ error), lower, upper)
        return math.hypot(*miss) < _EXACT and math.hypot(*twist) < _EXACT_TURN

    def _gripped(self, pose: Array, step: Sequence[Movement]) -> Array:
        pose = pose.copy()
        for movement in step:
            stops = self._rig.arms[str(movement.arm)].gripper
            goals = {'open the gripper': stops.open, 'close the gripper': stops.closed}
            if movement.grip in goals:
                pose[self._rig.joints.index(f'{movement.arm}_gripper')] = goals[movement.grip]
        return pose

    def _refuse_collision(self, path: Array) -> None:
        """The gate would slide the arm along a floor, which is not what was asked."""
        clearances = self._checker.clearances
        gaps = clearances.of(path)
        floors = np.where(np.isfinite(clearances.floors), clearances.floors, 0)
        depths = (np.minimum(floors, gaps[0] - _GRAZE) - gaps).max(0)
        if depths.max() > 0:
            raise BadInputError(
                f'That would lead to a collision of {clearances.gaps[depths.argmax()].subject}. '
                'Give a smaller movement, or another direction.'
            )


def _eased(seconds_at_peak_speed: float) -> float:
    return max(_SHORTEST, math.pi / 2 * seconds_at_peak_speed)
