"""What the option loop needs from a planner and a detector."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from hivla_ros.contract.arrays import Images
from hivla_ros.contract.errors import HivlaError


class ModelError(HivlaError):
    """A model gave no usable reply."""


class UnusableReplyError(ModelError):
    """Says what is wrong with a reply, in words that the model is then told."""


@dataclass(frozen=True)
class Step:
    """A command that has been tried."""

    command: str
    succeeded: bool
    by_operator: bool = False
    """The operator ended it, and their word stands whatever the pictures show."""
    judged: bool = True
    """False if it was skipped or only ran for its horizon, so nobody knows whether it worked."""
    why: str = field(default='', compare=False)
    """What is known of a failure."""
    seconds: float = field(default=0.0, compare=False)
    held: bool = field(default=False, compare=False)
    """Whether a gripper held something as it began."""

    @property
    def goes_on(self) -> bool:
        """Whether a list of steps moves past this one."""
        return self.succeeded or not self.judged


@dataclass(frozen=True)
class Context:
    """What a planner may use beside the pictures, the task and the history."""

    remarks: tuple[str, ...] = ()
    """The operator's corrections and answers, oldest first."""
    contacts: tuple[str, ...] = ()
    held: bool = False
    finishing: str = ''
    """When planning ahead: the history's last command, which in truth is still running."""


NO_CONTEXT = Context()


@dataclass(frozen=True)
class Decision:
    kind: Literal['command', 'done', 'cannot', 'ask']
    text: str = ''
    """The command, why the task cannot be done, or a question for the operator."""
    seconds: float | None = None
    """How long the command should run, if the planner sets the horizon."""


class Planner(Protocol):
    @property
    def cameras(self) -> Sequence[str]: ...

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        """The next command, chosen among those that the policy knows. May raise `ModelError`."""


class Detector(Protocol):
    @property
    def cameras(self) -> Sequence[str]: ...

    def probability(self, images: Images, command: str) -> float:
        """How likely it is that the command has been carried out. May raise `ModelError`."""
