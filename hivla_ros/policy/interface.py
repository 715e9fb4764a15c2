"""What the controller needs from any policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from hivla_ros.contract.arrays import Array, Images


@dataclass(frozen=True)
class Committed:
    """The goals that are playing, as a chunk's first rows, and how closely to keep to each."""

    rows: Array
    weights: Array


@dataclass(frozen=True)
class Observation:
    images: Images
    joints: Array
    command: str
    earlier: Sequence['Observation'] = ()
    """For a policy with a history: those 1 / rate apart before this one, oldest first."""
    noise: Array | None = None
    """For a flow or diffusion policy, which otherwise draws its own."""
    committed: Committed | None = None
    """For a policy that is steerable or takes a prefix. Any other ignores it."""


@dataclass(frozen=True)
class Description:
    """What is known of a policy before it is loaded, in the rig's names."""

    commands: list[str]
    """Empty if it takes free text."""
    joints: list[str]
    rate: float
    cameras: list[str]
    history: int = 1
    """How many observations it looks at, the present one included."""
    knows_only_the_twin: bool = False
    steerable: bool = False
    """Whether its sampler can be guided towards committed goals."""
    max_prefix: int = 0
    """How many committed rows it was trained to go on from."""


class Policy(Protocol):
    """One that keeps state also has `reset()`, which is called before each new command."""

    @property
    def cameras(self) -> Sequence[str]: ...

    @property
    def joints(self) -> Sequence[str]:
        """The order of an observation's joints, and of a chunk's columns."""

    @property
    def rate(self) -> float: ...

    def infer(self, observation: Observation) -> Array:
        """A chunk: row i holds the joint goals for i / rate seconds after the observation."""
