"""The planner on the local VLM: it reads the task as steps, then looks at what is left to do."""

import functools
from collections.abc import Callable, Sequence

from hivla_ros.agent.interface import NO_CONTEXT, Context, Decision, Step
from hivla_ros.agent.step_checker import StepChecker
from hivla_ros.agent.step_writer import Draft
from hivla_ros.contract.arrays import Images

MIN_CONFIDENCE = 0.3
_PLAINLY = 0.99


class LocalPlanner:
    def __init__(
        self, write: Callable[[str], Draft], checker: StepChecker, threshold: float, example: str
    ) -> None:
        self.cameras = checker.cameras
        self._write = functools.lru_cache(maxsize=1)(write)
        self._checker, self._threshold, self._example = checker, threshold, example

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        draft = self._write(task)
        if not draft.steps or draft.probability < MIN_CONFIDENCE:
            return Decision(
                'cannot',
                f'This does not come down to commands that I know, such as "{self._example}".',
            )
        confirmed = {step.command for step in history if step.succeeded}
        rulings = {step.command: step.succeeded for step in history if step.by_operator}
        last = history[-1] if history else None
        waiting = []
        for command, seen in zip(
            draft.steps, self._checker.check(images, draft.steps), strict=True
        ):
            if rulings.get(command):
                continue
            if last == Step(command, succeeded=False, by_operator=True):
                return Decision('command', command)
            # An arm may hide a finished step, so only a clear look undoes a verdict.
            if seen.yes >= self._threshold or (command in confirmed and seen.no < _PLAINLY):
                continue
            # Mid-task an arm may be hiding the next cube, so that step gets one try first.
            in_plain_view = not history or Step(command, succeeded=False) in history
            if in_plain_view and seen.cannot >= self._threshold:
                return Decision('cannot', f'What "{command}" needs is missing or out of reach.')
            waiting.append(command)
        return Decision('command', waiting[0]) if waiting else Decision('done')
