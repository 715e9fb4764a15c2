"""The strategy that weighs how much a command would help by how likely it is to work."""

import string
from collections.abc import Sequence

from hivla_ros.agent.briefing import Briefing, pictures_of
from hivla_ros.agent.interface import NO_CONTEXT, Context, Decision, Step
from hivla_ros.agent.notes import Tally, counted
from hivla_ros.contract.arrays import Images

LABELS = string.ascii_uppercase + string.ascii_lowercase
"""One token each, since a server gives log-probabilities only for what it generates."""
MAX_COMMANDS = len(LABELS) - 2
_CHOOSE = """Which is to be done now? {endings}
{options}
Reply with the one letter of your choice, and nothing else."""


def affordance(tallies: Sequence[Tally], command: str, held: bool) -> float:
    """The share of tries that worked from such a state, with one success counted in advance."""
    for tally in tallies:
        if (tally.command, tally.held) == (command, held):
            return (tally.successes + 1) / (tally.successes + tally.failures + 1)
    return 1.0


class SayCanPlanner:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing, self.cameras = briefing, briefing.cameras
        self._options = dict(zip(LABELS, [*briefing.commands, 'done', 'cannot'], strict=False))

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        briefing = self._briefing
        options = '\n'.join(f'{label}: {option}' for label, option in self._options.items())
        question = _CHOOSE.format(endings=briefing.ending_rules, options=options)
        shares = briefing.client.likelihoods(
            pictures_of(images, self.cameras),
            f'{briefing.write(images, task, history, context)}\n{question}',
            list(self._options),
        )
        said = dict(zip(self._options.values(), shares, strict=True))
        # A weak skill is no sign that the task is done, so an ending must win by itself.
        if ending := briefing.ending(max(said, key=said.__getitem__), ''):
            return ending
        tallies = counted(briefing.notebook.read().tallies, history)
        scores = {it: said[it] * affordance(tallies, it, context.held) for it in briefing.commands}
        return Decision('command', max(scores, key=scores.__getitem__))
