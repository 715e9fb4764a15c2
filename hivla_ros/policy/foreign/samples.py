"""Observations in a policy's own units, with the actions that LeRobot gives for them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.foreign.manifest import Outline
from hivla_ros.policy.foreign.statistics import unnormalise
from hivla_ros.policy.interface import Observation

_COMMANDS = ('pick up the red cube', 'hand the cup to the left arm, then put it on the plate')


class Sample(NamedTuple):
    observation: Observation
    chunk: Array


def made_up(outline: Outline, count: int = 2) -> list[Observation]:
    """Patches of colour with some grain, and joints like those of the training data."""
    rng = np.random.default_rng(0)

    def picture(size: tuple[int, int]) -> Array:
        patches = cv2.resize(rng.integers(0, 240, (6, 8, 3), np.uint8), size)
        return patches + rng.integers(0, 16, patches.shape, np.uint8)

    def moment(command: str, earlier: Sequence[Observation] = ()) -> Observation:
        joints = unnormalise(rng.uniform(-1, 1, len(outline.state.centre)), outline.state)
        images = {name: picture(size) for name, size in outline.cameras.items()}
        return Observation(images, joints, command, earlier)

    commands = [_COMMANDS[index % len(_COMMANDS)] for index in range(count)]
    return [moment(text, [moment(text) for _ in range(outline.history - 1)]) for text in commands]


def moments(observation: Observation, history: int) -> list[Observation]:
    """Oldest first. As at the start of LeRobot's episodes, the oldest fills any gap."""
    known = [*observation.earlier, observation][-history:]
    return [known[0]] * (history - len(known)) + known


def write_samples(path: Path, outline: Outline, observations: Sequence[Observation]) -> None:
    """`in_lerobot` adds the noise and the chunks."""
    rows = [moments(observation, outline.history) for observation in observations]
    arrays = {
        f'views_{index}': np.array([[moment.images[name] for moment in row] for row in rows])
        for index, name in enumerate(outline.cameras)
    }
    states = np.array([[moment.joints for moment in row] for row in rows])
    # LeRobot would divide a still joint's least tremor by almost nothing.
    states = np.where(np.equal(outline.state.spread, 0), outline.state.centre, states)
    commands = json.dumps([observation.command for observation in observations])
    save_file(arrays | {'state': states.astype(np.float32)}, path, {'commands': commands})


def read_samples(path: Path, outline: Outline) -> list[Sample]:
    stored = load_file(path)
    with safe_open(path, 'numpy') as file:
        commands = json.loads(file.metadata()['commands'])

    def moment(row: int, index: int, earlier: Sequence[Observation] = ()) -> Observation:
        images = {name: stored[f'views_{n}'][row, index] for n, name in enumerate(outline.cameras)}
        state, noise = stored['state'][row, index], stored['noise'][row]
        return Observation(images, state, commands[row], earlier, noise)

    past = range(outline.history - 1)
    return [
        Sample(moment(row, -1, [moment(row, index) for index in past]), chunk)
        for row, chunk in enumerate(stored['chunk'])
    ]
