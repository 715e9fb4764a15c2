"""The planner on the local VLM: it reads the task as steps, then looks at what is left to do."""

import functools
from collections.abc import Callable, Sequence

from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.step_checker import StepChecker
from hivla_ros.agent.step_writer import Draft
from hivla_ros.contract.arrays import Images

MIN_CONFIDENCE = 0.3
_SURE = 0.9


class LocalPlanner:
    def __init__(self, write: Callable[[str], Draft], checker: StepChecker, example: str) -> None:
        self.cameras = checker.cameras
        self._write = functools.lru_cache(maxsize=1)(write)
        self._checker, self._example = checker, example

    def decide(self, images: Images, task: str, history: Sequence[Step]) -> Decision:
        draft = self._write(task)
        if not draft.steps or draft.probability < MIN_CONFIDENCE:
            return Decision(
                'cannot',
                f'This does not come down to commands that I know, such as "{self._example}".',
            )
        confirmed = {step.command for step in history if step.succeeded}
        waiting = []
        for command, seen in zip(
            draft.steps, self._checker.check(images, draft.steps), strict=True
        ):
            # An arm may hide a finished step, so only a clear look undoes a verdict.
            if seen.yes >= _SURE or (command in confirmed and seen.no < 0.99):
                continue
            if seen.cannot >= _SURE:
                return Decision('cannot', f'What "{command}" needs is missing or out of reach.')
            waiting.append(command)
        return Decision('command', waiting[0]) if waiting else Decision('done')
