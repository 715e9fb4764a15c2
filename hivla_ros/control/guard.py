"""Slows the arms as they near the table or each other, and slides them along the limit."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.control.clearance import Clearances

CONTACT_SPEED = 0.05
"""How fast a gap may close at its floor, in m/s. Further out it may close faster."""
_SPEED_PER_METRE = 6.0
_NUDGE, _SLACK = 1e-4, 1e-3


class CollisionGuard:
    def __init__(self, clearances: Clearances) -> None:
        self._clearances, self._floors = clearances, clearances.floors
        self._slowest_at = np.where(np.isfinite(self._floors), self._floors, 0)
        self.gaps = np.full(len(self._floors), np.inf)
        """Those of the pose that was last allowed."""

    def start_at(self, pose: Array) -> None:
        self.gaps = self._clearances.of(pose[None])[0]

    def allow(self, start: Array, wanted: Array, bounds: tuple[Array, Array], dt: float) -> Array:
        """The pose within `bounds` that is nearest to `wanted` and closes no gap too fast."""
        speed = CONTACT_SPEED + _SPEED_PER_METRE * np.maximum(self.gaps - self._slowest_at, 0)
        # An arm found past a floor may leave, but not go deeper.
        floors = np.minimum(self._floors, self.gaps - 1e-12)
        least = np.maximum(self.gaps - speed * dt, floors)
        gaps = self._clearances.of(wanted[None])[0]
        if (gaps >= least).all():
            self.gaps = gaps
            return wanted
        tight = gaps < least
        nudged = self._clearances.of(wanted + _NUDGE * np.eye(len(wanted)))
        slopes = ((nudged - gaps) / _NUDGE)[:, tight]
        shortfall = (least - gaps)[tight] + _SLACK / 10
        damped = slopes.T @ slopes + 1e-6 * np.eye(len(shortfall))
        slid = np.clip(wanted + slopes @ np.linalg.solve(damped, shortfall), *bounds)
        # The slopes are only local, so each candidate is checked.
        candidates = np.array([slid, (start + slid) / 2, start + (wanted - start) / 4])
        for pose, gaps in zip(candidates, self._clearances.of(candidates), strict=True):
            if (gaps >= np.maximum(least - _SLACK, floors)).all():
                self.gaps = gaps
                return pose
        return start
