"""No hierarchy at all, to measure the others against."""

from collections.abc import Sequence

from hivla_ros.agent.interface import NO_CONTEXT, Context, Decision, Step
from hivla_ros.contract.arrays import Images


class FlatPlanner:
    """The task's own words go to the policy, once."""

    cameras: Sequence[str] = ()

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        is_over = any(step.command == task and step.goes_on for step in history)
        return Decision('done') if is_over else Decision('command', task)
