"""What a policy's table of samples holds, and what its manifest learns from it.

The columns are `views`, `state`, `chunk`, `command` and `episode`, and any reasoning labels.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.design import Design
from hivla_ros.policy.manifest import LEAST_SCALE, GripperConvention, Manifest, Statistics, View
from hivla_ros.policy.preprocessing import words
from hivla_ros.rig.description import Gripper, is_gripper

IMAGE_SIZE = (128, 96)
COMMAND_BYTES, REASONING_BYTES = 256, 1024
_STILL, _BLOCK = 1e-4, 4096


def text_column(texts: Sequence[str], size: int) -> Array:
    return np.array([text.encode() for text in texts], f'S{size}')


def texts_of(rows: Array) -> list[str]:
    """A text that was cut short may end in half a character."""
    return [row.decode(errors='ignore') for row in rows.tolist()]


def vocabulary_of(column: Array) -> list[str]:
    found: set[str] = set()
    for block in _blocks(np.arange(len(column))):
        found.update(words(' '.join(set(texts_of(column[block])))))
    return sorted(found)


@dataclass(frozen=True)
class Source:
    """Where samples come from."""

    name: str
    cameras: dict[str, View]
    joints: list[str]
    rate: float
    commands: list[str]
    grippers: GripperConvention = 'servo_angle'
    gripper_stops: dict[str, Gripper] = field(default_factory=dict)
    simulated: bool = False

    def manifest(
        self, columns: Mapping[str, Array], rows: Array, prefix: bool, design: Design | None
    ) -> Manifest:
        """`rows` are those that are trained on."""
        length, (height, width) = columns['chunk'].shape[1], columns['views'].shape[2:4]
        return Manifest(
            version=1,
            trained_on=self.name,
            simulated=self.simulated,
            cameras=self.cameras,
            image_size=(width, height),
            colour_order='rgb',
            joints=self.joints,
            gripper_convention=self.grippers,
            gripper_stops=self.gripper_stops,
            rate=self.rate,
            chunk_length=length,
            # With more of a chunk gone by when it arrives, the rest would run out before the next.
            max_prefix=length // 2 if prefix else 0,
            commands=self.commands,
            vocabulary=[] if design and design.vlm else vocabulary_of(columns['command']),
            statistics=_statistics(columns['state'], columns['chunk'], rows, self.joints),
            design=design,
        )


def _statistics(states: Array, chunks: Array, rows: Array, joints: list[str]) -> Statistics:
    """Arm joints are learned as offsets from the state; grippers as they are.

    A joint whose action never changes gets a scale of zero, and so keeps that action.
    """
    gaps = [np.abs(chunks[block] - chunks[rows[0], 0]).max((0, 1)) for block in _blocks(rows)]
    moves = np.max(gaps, 0) > _STILL
    anchor = moves & ~np.array([is_gripper(name) for name in joints])
    state_mean, spread = _moments(states[block] for block in _blocks(rows))
    action_mean, action_spread = _moments(
        chunks[block] - anchor * states[block][:, None] for block in _blocks(rows)
    )
    return Statistics(
        state_mean=state_mean.tolist(),
        state_scale=np.where(spread > 10 * _STILL, spread, 1.0).tolist(),
        anchor=anchor.astype(float).tolist(),
        action_mean=action_mean.tolist(),
        action_scale=np.where(moves, action_spread.clip(LEAST_SCALE), 0.0).tolist(),
    )


def _moments(blocks: Iterator[Array]) -> tuple[Array, Array]:
    """The mean and the standard deviation of each joint."""
    flat = (block.reshape(-1, block.shape[-1]).astype(float) for block in blocks)
    count, total, squares = np.sum([[(x**power).sum(0) for power in range(3)] for x in flat], 0)
    mean = total / count
    return mean, np.sqrt((squares / count - mean**2).clip(0))


def _blocks(rows: Array) -> list[Array]:
    return np.split(rows, range(_BLOCK, len(rows), _BLOCK))
