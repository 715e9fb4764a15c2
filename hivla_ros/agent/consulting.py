"""The option loop's side of its talk with the planner: what it has to tell, and when it asks."""

from hivla_ros.agent.interface import Context, Decision, Step
from hivla_ros.agent.lookahead import Guess, Lookahead
from hivla_ros.agent.loop_events import AskPlanner, PlannerReply
from hivla_ros.agent.loop_state import LoopState
from hivla_ros.agent.options import Option
from hivla_ros.agent.senses import Senses
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import AgentSettings, Settings

MAX_REMARKS = 10
_REPLY_GRACE = 2.0
_LATE = 'The planner did not answer in time. Raise planner.reply_timeout.'


def most_requests(design: AgentSettings) -> int:
    """To a model, for one decision. Each may take `reply_timeout`."""
    described = {'plain': 1, 'contacts': 1, 'boxes': 2}.get(design.description, 0)
    checks = 4 if design.strategy == 'program' else 0
    return 1 + described + design.memory.endswith('summary') + design.keeps_notes + checks


class Consultation:
    def __init__(self, settings: Settings, senses: Senses, state: LoopState) -> None:
        self._design, self._senses, self._state = settings.design, senses, state
        self._patience = settings.planner.reply_timeout * most_requests(self._design)
        detector = settings.detector
        self.lookahead = Lookahead((detector.confirmations - 1) / detector.rate)
        self.history: list[Step] = []
        self._remarks: list[str] = []
        self._adopted: Guess | None = None

    def restart(self) -> None:
        self.history, self._remarks = [], []

    def remark(self, words: str) -> None:
        if len(self._remarks) >= MAX_REMARKS:
            raise BadInputError(
                f'A task takes {MAX_REMARKS} corrections and answers. Give it anew, in full.'
            )
        self._remarks.append(words)

    def ask(self, guess: Guess | None = None) -> Decision | None:
        """Await a decision, unless a guess that has come true already holds one."""
        state, result = self._state, guess.result if guess else None
        if guess and isinstance(result, Decision) and guess.is_usable(result):
            return result
        self._adopted = guess if result is None else None
        # The planner thinks about one thing at a time, so a dropped guess may hold it up.
        patience = self._patience * (1 + self.lookahead.is_busy) + _REPLY_GRACE
        state.wait(patience, _LATE, self._adopted.request if self._adopted else 0)
        state.publish(state='planning', question='')
        if not self._adopted:
            self._send(state.request)
        return None

    def ask_ahead(self, option: Option, elapsed: float, has_yes: bool) -> None:
        self.lookahead.expire(self._state.now)
        if self._design.plan_ahead == 'on' and self.lookahead.is_due(
            elapsed, option.horizon, has_yes
        ):
            judged = option.horizon is None
            guess = Guess(next(self._state.requests), Step(option.command, judged, judged=judged))
            self.lookahead.guess = guess
            self._send(guess.request, guess.assumed)

    def hear(self, reply: PlannerReply) -> Decision | str | None:
        """The awaited decision or error, if this is it."""
        self.lookahead.answered(reply.request, reply.result, self._state.now)
        if reply.request != self._state.request:
            return None
        guess = self._adopted
        if guess and guess.request == reply.request and not guess.is_usable(reply.result):
            return self.ask()
        return reply.result

    def is_holding(self) -> bool:
        body = self._senses.read()
        return bool(body and self._senses.holders(body))

    def _send(self, request: int, assumed: Step | None = None) -> None:
        body = self._senses.read() if self._design.description.endswith('contacts') else None
        context = Context(
            remarks=tuple(self._remarks),
            contacts=self._senses.contacts(body) if body else (),
            held=self.is_holding(),
            finishing=assumed.command if assumed else '',
        )
        history = (*self.history, assumed) if assumed else tuple(self.history)
        self.lookahead.asked(request, self._state.now)
        self._state.effects.append(AskPlanner(request, self._state.status.task, history, context))
