"""One recorded demonstration, whatever format it was stored in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from hivla_ros.contract.arrays import Array, Images


@dataclass(frozen=True)
class Episode:
    name: str
    rate: float
    joints: list[str]
    cameras: dict[str, tuple[int, int]]
    """Each camera's width and height."""
    tasks: list[str]
    """One for each frame, like the rows of `states` and `actions`."""
    states: Array
    actions: Array
    frames: Callable[[], Iterator[Images]]
    """Decodes the pictures as they are needed."""
    gripper_convention: Literal['servo_angle', 'as_recorded'] = 'as_recorded'
    simulated: bool = False
    """True if it was recorded on the twin."""

    def __len__(self) -> int:
        return len(self.states)

    def chunk(self, frame: int, length: int) -> Array:
        """The actions from a frame on. Past the end, the last one is held."""
        return self.actions.take(range(frame, frame + length), axis=0, mode='clip')
