"""Stands in for the local planner where that has not learnt the policy's language."""

import re
from collections.abc import Sequence

from hivla_ros.agent.interface import NO_CONTEXT, Context, Decision, Step
from hivla_ros.agent.memory import steps_left
from hivla_ros.contract.arrays import Images
from hivla_ros.policy.preprocessing import words

_THEN = re.compile(r'(?i);|[,.]?\s*\b(?:and )?then\b')


class LiteralPlanner:
    """It does no planning and looks at nothing. Each step of a task is handed on as written."""

    cameras: Sequence[str] = ()

    def __init__(self, commands: Sequence[str]) -> None:
        self._known = {tuple(words(command)): command for command in commands}

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        parts = [task] if tuple(words(task)) in self._known else _THEN.split(task)
        steps = [part.strip(' ,.') for part in parts if words(part)]
        unknown = [step for step in steps if self._known and tuple(words(step)) not in self._known]
        if unknown or not steps:
            choices = ', '.join(f'"{command}"' for command in list(self._known.values())[:10])
            return Decision(
                'cannot',
                f'"{[*unknown, task][0]}" is no command of this policy. Type {choices or "words"} '
                'as written, or set planner.server to a model that can choose.',
            )
        waiting = steps_left([self._known.get(tuple(words(s)), s) for s in steps], history)
        return Decision('command', waiting[0]) if waiting else Decision('done')
