"""What the option loop needs from a planner and a detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from hivla_ros.contract.arrays import Images
from hivla_ros.contract.errors import HivlaError


class ModelError(HivlaError):
    """A model gave no usable reply."""


@dataclass(frozen=True)
class Step:
    """A command that has been tried."""

    command: str
    succeeded: bool
    by_operator: bool = False
    """The operator ended it, and their word stands whatever the pictures show."""


@dataclass(frozen=True)
class Decision:
    kind: Literal['command', 'done', 'cannot']
    text: str = ''
    """The command, or why the task cannot be done."""


class Planner(Protocol):
    @property
    def cameras(self) -> Sequence[str]: ...

    def decide(self, images: Images, task: str, history: Sequence[Step]) -> Decision:
        """The next command, chosen among those that the policy knows. May raise `ModelError`."""


class Detector(Protocol):
    @property
    def cameras(self) -> Sequence[str]: ...

    def probability(self, images: Images, command: str) -> float:
        """How likely it is that the command has been carried out. May raise `ModelError`."""
