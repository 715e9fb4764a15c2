"""The subgoal as the nodes that work on it see it."""

import time
from collections.abc import Callable

from hivla_ros.contract.events import Subgoal
from hivla_ros.contract.topics import SUBGOAL
from hivla_ros.nodes.base import TopicNode


class Lease:
    def __init__(self, node: TopicNode, on_change: Callable[[], None] = lambda: None) -> None:
        self._subgoal: Subgoal | None = None
        self._renewed_at, self._on_change = 0.0, on_change
        node.on_event(SUBGOAL, Subgoal, self._renew)

    def current(self) -> Subgoal | None:
        """The subgoal, if it has a command for the policy and has not expired."""
        live = time.monotonic() - self._renewed_at <= SUBGOAL.max_age
        return self._subgoal if live and self._subgoal and self._subgoal.is_for_the_policy else None

    def _renew(self, subgoal: Subgoal) -> None:
        changed, self._subgoal, self._renewed_at = (
            subgoal != self._subgoal,
            subgoal,
            time.monotonic(),
        )
        if changed:
            self._on_change()
