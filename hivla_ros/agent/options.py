"""An option is one command, with the rule that ends it."""

from collections.abc import Sequence
from dataclasses import dataclass

from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.moving import Mover, Steps
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import clean_task
from hivla_ros.contract.settings import Settings


@dataclass(frozen=True)
class Option:
    command: str
    horizon: float | None = None
    """It ends after this long, unjudged. With none, the detector ends it."""
    steps: Steps | None = None
    """For a movement, which kinematics carry out and judge."""
    is_aside: bool = False
    """The operator's own movement, of which the planner hears nothing."""
    resumes: 'Option | None' = None


class Options:
    """Makes options from words. `commands` are the policy's; with none, it takes any text."""

    def __init__(self, settings: Settings, commands: Sequence[str], mover: Mover) -> None:
        self._design, self._limits, self._mover = settings.design, settings.planner, mover
        # A server's model may write any words. Other planners hand on only the operator's.
        self._plans_movements = not settings.planner.server
        self._known = {_plain(command): command for command in commands}

    def movement(self, text: str, current: Option | None = None) -> Option | None:
        """The operator's, if the words are one. A skill of the same name comes first."""
        interrupted = current.resumes if current and current.steps else current
        if _plain(text) in self._known or not (found := self._mover.read(text, bool(interrupted))):
            return None
        return Option(found[0], steps=found[1], is_aside=True, resumes=interrupted)

    def typed(self, text: str, current: Option | None) -> Option:
        text = clean_task(text)
        if movement := self.movement(text, current):
            return movement
        return Option(self._spelt(text), self._horizon(None))

    def planned(self, decision: Decision) -> Option:
        if self._plans_movements and (movement := self.movement(decision.text)):
            return Option(decision.text, steps=movement.steps)
        # A flat agent's whole point is to hand the policy words that it does not list.
        command = decision.text if self._design.strategy == 'flat' else self._spelt(decision.text)
        return Option(command, self._horizon(decision.seconds))

    def exhausted(self, command: str, history: Sequence[Step]) -> str:
        """Why the planner may not give this command now, if it may not."""
        failures = [step for step in history if step.command == command and not step.succeeded]
        # Nobody knows that an unjudged try failed, so it counts by the time that it took.
        tries = sum(s.judged or s.seconds / self._limits.command_timeout for s in failures)
        if tries >= self._limits.retries + 1:
            refusal = '' if failures[-1].seconds or failures[-1].by_operator else failures[-1].why
            return refusal or f'"{command}" did not work in {len(failures)} tries.'
        if len(history) >= self._limits.max_commands:
            return f'The task was not done after {len(history)} commands.'
        return ''

    def _spelt(self, text: str) -> str:
        if self._known and _plain(text) not in self._known:
            raise BadInputError(
                f'The policy does not know "{text}". It knows commands such as '
                f'"{next(iter(self._known.values()))}", and movements such as "left arm: up 2 cm".'
            )
        return self._known.get(_plain(text), text)

    def _horizon(self, asked: float | None) -> float | None:
        if self._design.termination == 'planner' and asked:
            return min(asked, self._limits.command_timeout)
        return None if self._design.termination == 'detector' else self._design.horizon


def _plain(command: str) -> str:
    return command.casefold().rstrip('.!')
