"""Training samples for a policy, with pictures on disk so that they need not fit in memory."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.manifest import GripperConvention, Manifest, Statistics, View
from hivla_ros.policy.preprocessing import stack_views, words
from hivla_ros.rig.description import is_gripper

IMAGE_SIZE = (128, 96)
_STILL = 1e-4


class Samples:
    """Rows of `views`, `commands` and named `columns`: state, chunk and any reasoning labels."""

    def __init__(self, path: Path, cameras: Mapping[str, View]) -> None:
        self.cameras = dict(cameras)
        self.commands: list[str] = []
        self._path = path
        self._columns: dict[str, list[Array]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self.commands)

    def add(self, observation: Observation, chunk: Array, **reasoning: Array) -> None:
        with self._path.open('ab') as file:
            file.write(stack_views(observation.images, self.cameras, IMAGE_SIZE).data)
        self.commands.append(observation.command)
        for name, value in {'state': observation.joints, 'chunk': chunk, **reasoning}.items():
            self._columns[name].append(np.asarray(value, np.float32))

    @property
    def views(self) -> Array:
        shape = len(self), len(self.cameras), IMAGE_SIZE[1], IMAGE_SIZE[0], 3
        return np.memmap(self._path, np.uint8, 'r', shape=shape)

    @property
    def columns(self) -> dict[str, Array]:
        return {name: np.stack(rows) for name, rows in self._columns.items()}

    def column(self, name: str, rows: Array) -> Array:
        return np.stack([self._columns[name][row] for row in rows])

    def manifest(
        self,
        source: str,
        joints: list[str],
        grippers: GripperConvention,
        rate: float,
        commands: list[str],
        prefix: bool = False,
    ) -> Manifest:
        length = len(self._columns['chunk'][0])
        return Manifest(
            version=1,
            trained_on=source,
            cameras=self.cameras,
            image_size=IMAGE_SIZE,
            colour_order='rgb',
            joints=joints,
            gripper_convention=grippers,
            rate=rate,
            chunk_length=length,
            # With more of a chunk gone by when it arrives, the rest would run out before the next.
            max_prefix=length // 2 if prefix else 0,
            commands=commands,
            vocabulary=sorted({word for command in self.commands for word in words(command)}),
            statistics=self._statistics(joints),
        )

    def _statistics(self, joints: list[str]) -> Statistics:
        """Arm joints are learned as offsets from the state; grippers as they are.

        A joint whose action never changes gets a scale of zero, and so keeps that action.
        """
        columns = self.columns
        state, chunk = columns['state'].astype(float), columns['chunk'].astype(float)
        moves = np.ptp(chunk, axis=(0, 1)) > _STILL
        anchor = moves & ~np.array([is_gripper(name) for name in joints])
        learned = chunk - anchor * state[:, None]
        spread = state.std(0)
        return Statistics(
            state_mean=state.mean(0).tolist(),
            state_scale=np.where(spread > 10 * _STILL, spread, 1.0).tolist(),
            anchor=anchor.astype(float).tolist(),
            action_mean=learned.mean((0, 1)).tolist(),
            action_scale=np.where(moves, learned.std((0, 1)).clip(_STILL), 0.0).tolist(),
        )
