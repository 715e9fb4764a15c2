"""What the option loop has published, and the one thing that it is waiting for."""

import itertools
import math
from typing import Any

from hivla_ros.agent.loop_events import Effect
from hivla_ros.contract.events import Leg, Subgoal, TaskStatus
from hivla_ros.contract.topics import SUBGOAL


class LoopState:
    def __init__(self) -> None:
        self.status, self.subgoal = TaskStatus(), Subgoal(epoch='', id=0, command=None)
        self.effects: list[Effect] = []
        self.now = self._renewed_at = 0.0
        self.requests = itertools.count(1)
        self.request, self.deadline, self.overdue = 0, math.inf, ''
        self.awaits_gate = False

    @property
    def is_active(self) -> bool:
        return self.status.state in ('planning', 'executing', 'paused')

    def wait(self, seconds: float = math.inf, overdue: str = '', request: int = 0) -> None:
        """Start a new wait. Replies to any other request no longer count."""
        self.request, self.awaits_gate = request or next(self.requests), False
        self.deadline, self.overdue = self.now + seconds, overdue

    def lease(self, epoch: str, command: str | None = None, legs: tuple[Leg, ...] = ()) -> None:
        self.subgoal = Subgoal(epoch=epoch, id=self.subgoal.id + 1, command=command, legs=legs)
        self._renewed_at = self.now
        self.effects.append(self.subgoal)

    def renew(self) -> None:
        if self.subgoal.epoch and self.now - self._renewed_at >= 0.9 * SUBGOAL.period:
            self._renewed_at = self.now
            self.effects.append(self.subgoal)

    def note(self, **changes: Any) -> None:
        """Change the status, to be published with the next change."""
        self.status = self.status.model_copy(update=changes)

    def publish(self, **changes: Any) -> None:
        self.note(**changes)
        self.effects.append(self.status)
