"""Disturbances to measure the default agent against."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.interface import Observation, Policy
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


def swapped_command(commands: Sequence[str], observation: Observation) -> Observation:
    others = [command for command in commands if command != observation.command]
    return replace(observation, command=random.Random(observation.command).choice(others or ['']))


class Knocker:
    """Knocks the first lifted item out of the gripper, at random in its first half second."""

    def __init__(self, twin: Twin, seed: int) -> None:
        self._twin, self._ticks_left = twin, random.Random(seed).randint(1, 25)

    @property
    def has_knocked(self) -> bool:
        return self._ticks_left <= 0

    def __call__(self) -> None:
        twin = self._twin
        for item in twin.scene.items:
            resting = twin.rig.table_height + twin.scene.things[item].lift
            is_lifted = twin.position(item)[2] > resting + 0.025
            if not self.has_knocked and is_lifted and twin.holder(item):
                self._ticks_left -= 1
                if self.has_knocked:
                    twin.knock(item)
