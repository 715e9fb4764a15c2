"""The strategy that plans a whole task at once, and plans again only when a step fails."""

import logging
from collections import deque
from collections.abc import Callable, Sequence

from hivla_ros.agent.briefing import Briefing, pictures_of
from hivla_ros.agent.interface import NO_CONTEXT, Context, Decision, Step, UnusableReplyError
from hivla_ros.agent.memory import step_words
from hivla_ros.agent.replies import known_command, parse_object, parse_reply, schema_of, text_field
from hivla_ros.contract.arrays import Images

MAX_PLAN = 50
TOO_EARLY = Decision('cannot', 'This takes a look at the finished scene.')
"""For a question asked ahead. The loop drops it, and asks again in due course."""
_WRITE = """{failure}Answer plan, and list in order every command that is still needed. {endings}
Reply with JSON only: {{"reason": "<one short sentence>", "answer": "<plan or {words}>", \
"steps": ["<command>"]}}"""
_EXPLAIN = (
    'Your last plan broke down at: {}. As the reason, explain why, and plan with it in mind.\n'
)
log = logging.getLogger(__name__)
Writer = Callable[[Images, str, Sequence[Step], Context], Sequence[str] | Decision]


class Origin:
    """The point of a task at which a plan or program was written."""

    def __init__(self, task: str, history: Sequence[Step], context: Context) -> None:
        self._asked, self._before = (task, context.remarks), tuple(history)

    def since(self, task: str, history: Sequence[Step], context: Context) -> Sequence[Step] | None:
        """The steps that came after it. None for another task, or after the operator's words."""
        before, after = history[: len(self._before)], history[len(self._before) :]
        is_same = (task, context.remarks) == self._asked and tuple(before) == self._before
        return after if is_same and history else None


class WholePlanner:
    def __init__(self, write: Writer, cameras: Sequence[str]) -> None:
        self._write, self.cameras = write, cameras
        self._origin: Origin | None = None
        self._steps: Sequence[str] = ()

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        since = self._origin.since(task, history, context) if self._origin else None
        if since is not None and (left := self._left(since)) is not None:
            return Decision('command', left[0]) if left else Decision('done')
        if context.finishing:
            return TOO_EARLY
        self._origin = None
        plan = self._write(images, task, history, context)
        if isinstance(plan, Decision):
            return plan
        self._origin, self._steps = Origin(task, history, context), plan
        return Decision('command', plan[0])

    def _left(self, since: Sequence[Step]) -> Sequence[str] | None:
        """None once a step has failed."""
        left = deque(self._steps)
        for step in since:  # It may also hold commands that the operator typed.
            if not step.goes_on:
                return None
            if left and step.command == left[0]:
                left.popleft()
        return left


class ServerPlanWriter:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing, self._answers = briefing, ['plan', *briefing.endings]

    def __call__(
        self, images: Images, task: str, history: Sequence[Step], context: Context
    ) -> Sequence[str] | Decision:
        briefing, has_failed = self._briefing, bool(history) and not history[-1].goes_on
        question = _WRITE.format(
            failure=_EXPLAIN.format(step_words(history[-1])) if has_failed else '',
            endings=briefing.ending_rules,
            words=' or '.join(briefing.endings),
        )
        steps = {'type': 'array', 'items': text_field(briefing.commands)}
        return briefing.client.ask(
            pictures_of(images, briefing.cameras),
            f'{briefing.write(images, task, history, context)}\n{question}',
            schema_of(reason=text_field(), answer=text_field(self._answers), steps=steps),
            self._read,
        )

    def _read(self, reply: str) -> Sequence[str] | Decision | None:
        if (choice := parse_reply(reply, self._answers)) is None:
            return None
        if ending := self._briefing.ending(*choice):
            return ending
        steps = parse_object(reply).get('steps')
        if not isinstance(steps, list) or not 0 < len(steps) <= MAX_PLAN:
            raise UnusableReplyError(f'"steps" must list 1 to {MAX_PLAN} commands')
        plan = [known_command(step, self._briefing.commands) or '' for step in steps]
        if '' in plan:
            raise UnusableReplyError(
                f"step {plan.index('') + 1} is not one of the robot's commands"
            )
        log.info('The plan: %s. %s', '; '.join(plan), choice[1])
        return plan
