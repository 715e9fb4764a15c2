"""Disturbances to measure the default agent against."""

import random
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.interface import Observation, Policy
from hivla_ros.sim import cups
from hivla_ros.sim.tasks import PLACEMENTS
from hivla_ros.sim.twin import Twin


class Misled:
    """A policy whose observations are altered."""

    def __init__(self, policy: Policy, alter: Callable[[Observation], Observation]) -> None:
        self.cameras, self.joints, self.rate = policy.cameras, policy.joints, policy.rate
        self._policy, self._alter = policy, alter

    def infer(self, observation: Observation) -> Array:
        return self._policy.infer(self._alter(observation))


def blank_images(observation: Observation) -> Observation:
    blank = {name: np.zeros_like(image) for name, image in observation.images.items()}
    return replace(observation, images=blank)


def swapped_command(observation: Observation) -> Observation:
    others = [command for command in PLACEMENTS if command != observation.command]
    return replace(observation, command=random.Random(observation.command).choice(others))


class Knocker:
    """Knocks the first lifted cube out of the gripper, at random in its first half second."""

    def __init__(self, twin: Twin, seed: int) -> None:
        self._twin, self._ticks_left = twin, random.Random(seed).randint(1, 25)

    @property
    def has_knocked(self) -> bool:
        return self._ticks_left <= 0

    def __call__(self) -> None:
        for cube in cups.CUBES:
            if (
                not self.has_knocked
                and self._twin.position(cube)[2] > 0.04
                and self._twin.holder(cube)
            ):
                self._ticks_left -= 1
                if self.has_knocked:
                    self._twin.knock(cube)
