"""Plays a policy in gym-aloha, closed-loop, and checks that skipping pictures changes nothing."""

from dataclasses import dataclass

import numpy as np

from hivla_ros.evaluation.gym_expert import plan_transfer
from hivla_ros.evaluation.gym_world import CAMERA, RATE, SUCCESS, TASK, Step, World
from hivla_ros.policy.interface import Observation, Policy

PLAYED = 25
"""Rows of each chunk that are played before the policy looks again."""
_LEFT_FINGERS = [f'vx300s_left/10_{side}_gripper_finger' for side in ('left', 'right')]


@dataclass(frozen=True)
class Trial:
    best_reward: int
    """Within the episode's own length. `SUCCESS` is the benchmark's one test."""
    held: bool = False
    """A second after success, the reward is still that of success."""
    held_by_left_alone: bool = False
    """At that time the cube touches both of the left hand's fingers, and nothing else."""


def run_trial(world: World, policy: Policy, seed: int) -> Trial:
    """The policy gets the top picture and the joints. It plays on for a second after success."""
    first, picture = world.reset(seed)
    steps = [first]
    while (trial := _judge(steps)) is None:
        chunk = policy.infer(Observation({CAMERA: picture}, np.array(steps[-1].joints), TASK))
        played, picture = world.play(chunk[:PLAYED])
        steps += played
    return trial


def _judge(steps: list[Step]) -> Trial | None:
    """None until the outcome is known."""
    for index, step in enumerate(steps):
        if step.reward == SUCCESS:
            if index + RATE >= len(steps):
                return None
            later = steps[index + RATE]
            return Trial(SUCCESS, later.reward == SUCCESS, later.touching == _LEFT_FINGERS)
        if step.out_of_time:
            return Trial(max(each.reward for each in steps[: index + 1]))
    return None


def same_episode(one: World, other: World, seed: int) -> bool:
    """Whether the expert's episode has the same states, rewards and pictures in both, exactly."""
    (start, picture), (twin, likeness) = one.reset(seed), other.reset(seed)
    if start != twin or not np.array_equal(picture, likeness):
        return False
    actions = plan_transfer(start.cube)
    for first in range(0, len(actions), PLAYED):
        (steps, picture), (twins, likeness) = (
            world.play(actions[first : first + PLAYED]) for world in (one, other)
        )
        if steps != twins or not np.array_equal(picture, likeness):
            return False
    return True
