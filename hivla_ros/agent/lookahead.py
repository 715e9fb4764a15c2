"""When to plan the next command early, and whether that plan may then be used."""

import math
from collections import deque
from dataclasses import dataclass

from hivla_ros.agent.interface import Decision, Step

_MARGIN = 0.7
"""A command may be this much quicker than any of the last few."""
_KEEPS = 2.0
"""Seconds for which a command may await its turn. The scene may change, and nothing would tell."""


@dataclass
class Guess:
    """A question to the planner, asked as if the running command had ended as `assumed`."""

    request: int
    assumed: Step
    result: Decision | str | None = None
    expires: float = math.inf

    def is_usable(self, result: Decision | str) -> bool:
        """Ending a task, or doing a command again, takes a look at the finished scene."""
        if isinstance(result, str):
            return False
        return result.kind == 'command' and result.text != self.assumed.command


class Lookahead:
    """`confirming` is the time from the detector's first yes to its last."""

    def __init__(self, confirming: float) -> None:
        self._confirming = confirming
        self._latencies: deque[float] = deque(maxlen=3)
        self._durations: deque[float] = deque(maxlen=5)
        self._unanswered: dict[int, float] = {}
        self._was_denied = False
        self.guess: Guess | None = None

    @property
    def is_busy(self) -> bool:
        """Whether the planner may still be at work on the last question."""
        return bool(self._unanswered)

    def asked(self, request: int, now: float) -> None:
        self._unanswered = {request: now}

    def answered(self, request: int, result: Decision | str, now: float) -> None:
        if request in self._unanswered:
            self._latencies.append(now - self._unanswered.pop(request))
        if self.guess and self.guess.request == request:
            self.guess.result = result
            if self.guess.is_usable(result):
                self.guess.expires = now + _KEEPS

    def expire(self, now: float) -> None:
        if self.guess and now > self.guess.expires:
            self.guess = None

    def is_due(self, elapsed: float, horizon: float | None, has_yes: bool) -> bool:
        """As late as still hides the planner's delay, so that its picture is fresh."""
        if self.guess or self.is_busy:
            return False
        latency = min(self._latencies, default=0.0)
        if horizon is not None:
            return elapsed >= horizon - latency
        if latency <= 2 * self._confirming:
            return has_yes
        # Asked at the yes, a slow planner would gain little, and be late for a fresh question.
        expected = _MARGIN * min(self._durations, default=0.0)
        return not (has_yes or self._was_denied) and elapsed >= expected - latency

    def deny(self) -> None:
        """The detector has taken a yes back."""
        self.guess, self._was_denied = None, True

    def take(self, step: Step | None) -> Guess | None:
        """The command has ended, as `step` or else cut short. The guess, if it assumed just so."""
        guess, self.guess, self._was_denied = self.guess, None, False
        if step and step.succeeded and not step.by_operator:
            self._durations.append(step.seconds)
        return guess if guess and guess.assumed == step else None
