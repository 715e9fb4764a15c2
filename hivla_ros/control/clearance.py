"""How far the arms are from the table and from each other."""

import itertools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import Near
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.description import Rig
from hivla_ros.rig.shapes import Point, corners, spheres

# The margins leave room for each base to be a centimetre from where the rig file says.
# Fingers have none: they pick things off the table, and meet in a handover.
_FINGERS_TO_TABLE, _BODY_TO_TABLE, _BETWEEN_ARMS = -0.003, 0.012, 0.02
_NEAR = 0.02


@dataclass(frozen=True)
class Gap:
    """One distance that is watched, and the least that it may become."""

    what: Literal['table', 'arm']
    subject: str
    floor: float


class Clearances:
    def __init__(self, rig: Rig) -> None:
        sides, arms = list(rig.arms), list(rig.arms.values())
        self._chain, self._table = Chain(rig), rig.table_height
        self._pairs = list(itertools.combinations(range(len(arms)), 2))
        self.gaps = [
            gap
            for side in sides
            for gap in (
                Gap('table', f'the {side} arm and the table', _BODY_TO_TABLE),
                Gap('table', f'the {side} fingers and the table', _FINGERS_TO_TABLE),
            )
        ]
        for one, other in self._pairs:
            names = f'the {sides[one]} and {sides[other]}'
            self.gaps += [
                Gap('arm', f'{names} arms', _BETWEEN_ARMS),
                Gap('arm', f'{names} fingers', -np.inf),
            ]
        self.floors = np.array([gap.floor for gap in self.gaps])
        self._corners, self._spheres = (
            _Cloud([corners(a) for a in arms]),
            _Cloud([spheres(a) for a in arms]),
        )
        self._closed, self._open = np.array([(a.gripper.closed, a.gripper.open) for a in arms]).T
        self._shut, self._wide = np.array(
            [(a.urdf.finger.lower, a.urdf.finger.upper) for a in arms]
        ).T

    def of(self, poses: Array) -> Array:
        """(n, joints) poses to (n, gaps) distances in metres."""
        frames = self._frames(poses)
        heights = (frames[:, :, 2:] @ self._corners.weights)[:, :, 0] - self._table
        found = [np.minimum.reduceat(heights, [0, self._corners.body], -1).reshape(len(poses), -1)]
        if self._pairs:
            centres, body = frames @ self._spheres.weights, self._spheres.body
            for pair in self._pairs:
                apart = self._apart(centres, *pair)
                rest = np.minimum(apart[:, :body].min((1, 2)), apart[:, body:, :body].min((1, 2)))
                found += [rest[:, None], apart[:, body:, body:].min((1, 2))[:, None]]
        return np.concatenate(found, 1)

    def near(self, pose: Array, clearances: Array) -> tuple[Near, ...]:
        """The gaps that are close to their floors, and where."""
        close = np.flatnonzero(clearances - self.floors < _NEAR)
        frames, arms = self._frames(pose[None]) if len(close) else pose, len(self._closed)
        found = []
        for index in close:
            if index < 2 * arms:
                points, body = (frames @ self._corners.weights)[0, index // 2], self._corners.body
                points = points[:, body:] if index % 2 else points[:, :body]
                point = points[:, points[2].argmin()]
            else:
                one, other = self._pairs[index // 2 - arms]
                centres = frames @ self._spheres.weights
                apart = self._apart(centres, one, other)[0]
                row, column = np.unravel_index(apart.argmin(), apart.shape)
                point = (centres[0, one, :, row] + centres[0, other, :, column]) / 2
            found.append(
                Near(
                    what=self.gaps[index].what,
                    point=point.tolist(),
                    clearance=float(clearances[index]),
                )
            )
        return tuple(found)

    def _frames(self, poses: Array) -> Array:
        """(n, arms, 3, columns): the links' frames side by side, and last the fingers' slide."""
        frames = self._chain.frames(poses)[..., :3, :]
        count, arms = frames.shape[:2]
        opening = (poses.reshape(count, arms, -1)[..., -1] - self._closed) / (
            self._open - self._closed
        )
        slide = self._shut + np.minimum(np.maximum(opening, 0), 1) * (self._wide - self._shut)
        links = frames.swapaxes(2, 3).reshape(count, arms, 3, -1)
        return np.concatenate([links, frames[:, :, -1, :, 1:2] * slide[..., None, None]], -1)

    def _apart(self, centres: Array, one: int, other: int) -> Array:
        """(n, spheres, spheres) distances between two arms' surfaces."""
        first, second, radii = centres[:, one], centres[:, other], self._spheres.radii
        apart = (-2 * first).swapaxes(1, 2) @ second
        apart += (first**2).sum(1)[:, :, None] + 1e-12
        apart += (second**2).sum(1)[:, None]
        np.sqrt(apart, out=apart)
        apart -= radii[one][:, None] + radii[other]
        return apart


class _Cloud:
    """Every arm's points as one matrix, which the frames multiply. The fingers' come last."""

    def __init__(self, arms: list[list[Point]]) -> None:
        self.body = max(sum(not point.finger for point in points) for points in arms)
        fingers = max(sum(bool(point.finger) for point in points) for points in arms)
        self.weights = np.zeros((len(arms), 4 * 6 + 1, self.body + fingers))
        self.radii = np.zeros((len(arms), self.body + fingers))
        for weights, radii, points in zip(self.weights, self.radii, arms, strict=True):
            # An arm with fewer points than another repeats some.
            body = itertools.cycle(point for point in points if not point.finger)
            tips = itertools.cycle(point for point in points if point.finger)
            for column in range(len(radii)):
                point = next(body if column < self.body else tips)
                weights[4 * point.link : 4 * point.link + 4, column] = (*point.position, 1)
                weights[-1, column], radii[column] = point.finger, point.radius
