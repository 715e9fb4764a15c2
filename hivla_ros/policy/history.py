"""Keeps the recent observations that a policy such as Diffusion Policy looks back on."""

import collections
from dataclasses import replace

from hivla_ros.contract.topics import JOINT_STATES
from hivla_ros.policy.interface import Observation


class History:
    def __init__(self, length: int, rate: float) -> None:
        self._ages = [steps / rate for steps in range(length - 1, 0, -1)]
        self._slack = max(0.5 / rate, 0.6 * JOINT_STATES.period)
        self._kept: collections.deque[tuple[float, Observation]] = collections.deque()

    def add(self, time: float, observation: Observation) -> None:
        self._kept.append((time, observation))
        while self._kept[0][0] < time - max(self._ages, default=0) - self._slack:
            self._kept.popleft()

    def complete(self, time: float, observation: Observation) -> Observation | None:
        """With its earlier observations; None if one of them was not seen."""
        earlier = []
        for age in self._ages:
            gaps = [(abs(time - age - then), seen) for then, seen in self._kept if then < time]
            gap, nearest = min(gaps, key=lambda pair: pair[0], default=(self._slack, observation))
            if gap >= self._slack:
                return None
            earlier.append(nearest)
        return replace(observation, earlier=earlier)
