"""The one check of what is asked of the arms: on each target, and ahead of time on chunks."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.settings import GateSettings
from hivla_ros.control.clearance import Clearances
from hivla_ros.rig.description import Rig, is_gripper

MAX_INTRUSION = 0.04
"""A pose this far past a gap's floor is a collision. Nearer ones are only kept from the floor."""
MAX_ROWS = 1000


class Checker:
    def __init__(self, rig: Rig, settings: GateSettings) -> None:
        self.names, self.clearances = rig.joints, Clearances(rig)
        self.arm = np.array([not is_gripper(name) for name in self.names])
        self.lower, self.upper = np.array(list(rig.limits.values())).T
        self._max_jump = settings.max_jump

    def problem(self, rows: Array, start: Array | None = None) -> str:
        """Why a path of poses may not be followed from `start`, as the end of a sentence."""
        if rows.ndim != 2 or rows.shape[1] != len(self.names) or not 0 < len(rows) <= MAX_ROWS:
            return (
                f'has the shape {rows.shape}, not (1 to {MAX_ROWS}, {len(self.names)}). '
                'Check that its source was made for this rig.'
            )
        if not np.isfinite(rows).all():
            joint = self.names[np.argwhere(~np.isfinite(rows))[0, 1]]
            return f'has no finite value for {joint}: NaN, infinity or none. Check its source.'
        path = rows if start is None else np.concatenate([start[None], rows])
        jumps = np.abs(path[1:] - path[:-1]) * self.arm
        if jumps.size and jumps.max() > self._max_jump:
            joint = self.names[jumps.max(0).argmax()]
            return (
                f'makes a jump: {joint} is {jumps.max():.2f} rad away, and {self._max_jump} is '
                'allowed. Call `home`, or check that the policy suits this rig.'
            )
        reachable = np.minimum(np.maximum(rows, self.lower), self.upper)
        depths = (self.clearances.floors - self.clearances.of(reachable)).max(0)
        if depths.max() > MAX_INTRUSION:
            return (
                f'leads to a collision of {self.clearances.gaps[depths.argmax()].subject}. '
                "Check the policy, and the rig file's base poses."
            )
        return ''
