"""What the controller needs from any policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from hivla_ros.contract.arrays import Array, Images


@dataclass(frozen=True)
class Observation:
    images: Images
    joints: Array
    command: str


class Policy(Protocol):
    @property
    def cameras(self) -> Sequence[str]: ...

    @property
    def joints(self) -> Sequence[str]:
        """The order of an observation's joints, and of a chunk's columns."""

    @property
    def rate(self) -> float: ...

    def infer(self, observation: Observation) -> Array:
        """A chunk: row i holds the joint goals for i / rate seconds after the observation."""
