"""When a node is started again, when it counts as hung, and what a new planner takes over."""

import ctypes
import json
import signal
from collections import defaultdict
from collections.abc import Iterable, Mapping

from hivla_ros.contract.events import TaskStatus

HANDOVER = 'HIVLA_HANDOVER'
"""A node finds in this variable what its predecessor last printed after the same word."""
PAUSES, WINDOW = (0.0, 1.0, 2.0, 4.0, 8.0), 60.0
ROUND, PATIENCE = 1.0, 10.0
_PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    """This process then never outlives whatever started it, even if that is killed."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


class Deaths:
    def __init__(self) -> None:
        self._recent: dict[str, list[float]] = defaultdict(list)

    def pause_after(self, name: str, now: float) -> float | None:
        """How long to wait before the node is started again, or None to give up."""
        earlier = [at for at in self._recent[name] if now - at < WINDOW]
        self._recent[name] = [*earlier, now]
        return PAUSES[len(earlier)] if len(earlier) < len(PAUSES) else None


class Attendance:
    """Counts rounds and not seconds, so that a caller who was held up blames nobody.

    `patience` is how long each node may go without an answer, in seconds.
    """

    def __init__(self, patience: Mapping[str, float]) -> None:
        self._patience = patience
        self._unanswered: dict[str, int] = dict.fromkeys(patience, 0)
        self._unheard, self._has_witness = set(patience), False

    @property
    def absent(self) -> set[str]:
        """Those that have yet to answer, or that have let a whole round pass."""
        return self._unheard | {name for name, count in self._unanswered.items() if count > 1}

    def expect(self, name: str) -> None:
        """Its process has ended, and the next one starts afresh."""
        self._unheard.add(name)
        self._unanswered[name] = 0

    def hear(self, name: str) -> bool:
        """Returns whether this is the process's first answer."""
        is_first = name in self._unheard
        self._unheard.discard(name)
        self._unanswered[name], self._has_witness = 0, True
        return is_first

    def ask(self, names: Iterable[str]) -> list[str]:
        """Begins a round, and returns the hung. If nobody answers, the fault may be our own."""
        counted = list(names) * self._has_witness
        self._has_witness = False
        for name in counted:
            self._unanswered[name] += 1
        return [name for name in counted if self._unanswered[name] * ROUND > self._patience[name]]


def handover_of(status: TaskStatus) -> str:
    """It changes only as a task begins and ends."""
    is_active = status.state not in ('idle', 'finished')
    return json.dumps({'id': status.id} | ({'running': status.task} if is_active else {}))


def inherited_status(handover: str) -> TaskStatus:
    """A new planner's first."""
    last = json.loads(handover)
    if 'running' not in last:
        return TaskStatus(id=last.get('id', 0))
    return TaskStatus(
        id=last['id'],
        task=last['running'],
        state='finished',
        outcome='failed',
        reason='The planner ended in mid-task, and was started again. Give the task anew.',
    )
