"""One arm's seven servos in the twin. Followers have physics; leaders are poses in a hand."""

from typing import Protocol

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.description import Leader
from hivla_ros.sim.twin import Twin

MILLIAMPS_PER_NEWTON_METRE = 560.0
_LEADER_SPEED = 3.0


class Servos(Protocol):
    @property
    def positions(self) -> Array: ...

    @property
    def velocities(self) -> Array: ...

    @property
    def currents(self) -> Array: ...

    def drive(self, goals: Array) -> None:
        """A joint whose goal is NaN is limp."""


class FollowerServos:
    def __init__(self, twin: Twin, side: str) -> None:
        self._twin = twin
        self._slots = np.flatnonzero([name.startswith(f'{side}_') for name in twin.rig.joints])

    @property
    def positions(self) -> Array:
        return self._twin.joints[self._slots]

    @property
    def velocities(self) -> Array:
        return self._twin.velocities[self._slots]

    @property
    def currents(self) -> Array:
        return self._twin.data.actuator_force[self._slots] * MILLIAMPS_PER_NEWTON_METRE

    def drive(self, goals: Array) -> None:
        everything = self._twin.goals.copy()
        everything[self._slots] = goals
        self._twin.command(everything)


class LeaderServos:
    """A driven joint goes to its goal unless it is `held`. A limp one follows the `hand`."""

    def __init__(self, leader: Leader) -> None:
        self.gripper = leader.gripper
        self.positions = np.array([*leader.urdf.sleep_pose, leader.gripper.open])
        self.velocities, self.currents = np.zeros((2, len(self.positions)))
        self.hand, self._goals = np.full((2, len(self.positions)), np.nan)
        self.held = False

    @property
    def limp(self) -> Array:
        return np.isnan(self._goals)

    def drive(self, goals: Array) -> None:
        self._goals = goals.copy()

    def step(self, dt: float) -> None:
        wanted = np.where(self.limp, self.hand, np.nan if self.held else self._goals)
        reach = _LEADER_SPEED * dt
        change = np.clip(np.nan_to_num(wanted - self.positions), -reach, reach)
        self.positions, self.velocities = self.positions + change, change / dt
