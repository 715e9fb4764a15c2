"""What the agent can tell from the joints alone: where each gripper is, and what it touches."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.control.clearance import Clearances
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.description import Rig

SHUT, WIDE = 0.06, 0.8
"""Shares of a gripper's travel."""
_SQUEEZE, _STALLED, _GRIP_CURRENT = 0.05, 0.3, 100.0
_TOUCHING, _AT_WORK = 0.002, 0.05


@dataclass(frozen=True)
class Body:
    """In the rig's joint order."""

    pose: Array
    goal: Array
    """The command in force, or the pose if there is none yet."""
    speeds: Array | None = None
    currents: Array | None = None
    """In mA."""


class Senses:
    """`read` gives None while joint states are stale. `oracle` stands in for felt contacts."""

    def __init__(
        self,
        rig: Rig,
        read: Callable[[], Body | None],
        oracle: Callable[[], tuple[str, ...]] | None = None,
    ) -> None:
        self.rig, self.read, self._oracle = rig, read, oracle
        self.chain, self._clearances = Chain(rig), Clearances(rig)

    def opening(self, side: str, pose: Array) -> float:
        return self.rig.arms[side].gripper.opening(pose[self._gripper(side)])

    def holders(self, body: Body) -> list[str]:
        """A gripper holds something if it has stalled short of its goal, and presses on it."""
        found = []
        for side in self.rig.arms:
            opening, joint = self.opening(side, body.pose), self._gripper(side)
            is_short = opening > max(SHUT, self.opening(side, body.goal) + _SQUEEZE)
            is_still = body.speeds is None or abs(body.speeds[joint]) < _STALLED
            presses = body.currents is None or abs(body.currents[joint]) > _GRIP_CURRENT
            found += [side] * bool(is_short and is_still and presses)
        return found

    def contacts(self, body: Body) -> tuple[str, ...]:
        if self._oracle:
            return self._oracle()
        holders, tips, lines = self.holders(body), self.chain.fingertips(body.pose), []
        for side, tip in zip(self.rig.arms, tips, strict=True):
            opening = self.opening(side, body.pose)
            state = 'is shut and empty' if opening <= SHUT else 'is open and empty'
            if side in holders:
                state = f'holds something, and is {opening:.0%} open'
            height = 100 * (tip[2] - self.rig.table_height)
            lines.append(f'The {side} gripper {state}, {height:.0f} cm above the table.')
        gaps = zip(self._clearances.gaps, self._clearances.of(body.pose[None])[0], strict=True)
        return *lines, *(f'{g.subject.capitalize()} touch.' for g, at in gaps if at < _TOUCHING)

    def at_work(self, body: Body) -> list[str]:
        """The arms that are away from their start pose."""
        here, home = self.chain.fingertips(np.array([body.pose, self.rig.start_pose]))
        away = np.linalg.norm(here - home, axis=1) > _AT_WORK
        return [side for side, is_away in zip(self.rig.arms, away, strict=True) if is_away]

    def _gripper(self, side: str) -> int:
        return self.rig.joints.index(f'{side}_gripper')
