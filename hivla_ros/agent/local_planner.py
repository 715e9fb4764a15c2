"""The planner on the local VLM: it reads the task as steps, then looks at what is left to do."""

from collections.abc import Callable, Sequence

from hivla_ros.agent.interface import NO_CONTEXT, Context, Decision, Step
from hivla_ros.agent.memory import remembered, steps_left
from hivla_ros.agent.step_checker import StepChecker
from hivla_ros.agent.step_writer import Draft
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.settings import Settings

MIN_CONFIDENCE = 0.7
"""A refusal costs a rewording, while a misread task moves the wrong thing."""
_PLAINLY = 0.99


class LocalPlanner:
    def __init__(
        self,
        write: Callable[[str], Draft],
        checker: StepChecker,
        settings: Settings,
        example: str,
    ) -> None:
        self.cameras = checker.cameras
        self._write = write
        self._checker, self._example = checker, example
        self._threshold, self._design = settings.detector.threshold, settings.design

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        plan = self.plan(images, task, history, context)
        return plan if isinstance(plan, Decision) else Decision('command', plan[0])

    def plan(
        self, images: Images, task: str, history: Sequence[Step], context: Context
    ) -> Sequence[str] | Decision:
        """The steps that are left, or else how the task ends."""
        draft = self._write(task)
        if not draft.steps or draft.probability < MIN_CONFIDENCE:
            return Decision(
                'cannot',
                f'This does not come down to commands that I know, such as "{self._example}".',
            )
        if not self._checker.judges_out_of_turn:
            return steps_left(draft.steps, history) or Decision('done')
        last = history[-1] if history else None
        history = list(remembered(history, self._design).values())
        confirmed = {step.command for step in history if step.succeeded}
        tried = {step.command for step in history if not step.succeeded}
        rulings = {step.command: step.succeeded for step in history if step.by_operator}
        if last and context.finishing and last.succeeded:
            rulings[last.command] = True  # The picture was taken too early to show it.
        waiting: list[str] = []
        for command, seen in zip(
            draft.steps, self._checker.check(images, draft.steps), strict=True
        ):
            if rulings.get(command):
                continue
            if last == Step(command, succeeded=False, by_operator=True):
                waiting.insert(0, command)
            # An arm may hide a finished step, so only a clear look undoes a verdict.
            elif seen.yes < self._threshold and (command not in confirmed or seen.no >= _PLAINLY):
                # Mid-task an arm may be hiding the next cube, so that step gets one try first.
                if (not history or command in tried) and seen.cannot >= self._threshold:
                    return Decision('cannot', f'What "{command}" needs is missing or out of reach.')
                waiting.append(command)
        return waiting or Decision('done')
