"""Gives task after task as an operator would, who after a fault only calls `resume`."""

import contextlib
import logging
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import TaskStatus, Verdict
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.evaluation.fault_drill import Drill
from hivla_ros.evaluation.soak.injection import Injector
from hivla_ros.evaluation.soak.plan import Blow
from hivla_ros.sim.goals import Placement

log = logging.getLogger(__name__)
MAX_TRIES = 5
_START_WAIT, _TASK_WAIT, _RESTART_WAIT = 8.0, 8.0, 90.0


class Errand:
    """The placement in hand. The stand-in models read it from their own threads."""

    def __init__(self, placements: Sequence[Placement], rng: random.Random) -> None:
        self.placed: Callable[[], dict[str, str]] = dict
        self._placements, self._rng, self.step = placements, rng, placements[0]

    @property
    def is_done(self) -> bool:
        return self.placed().get(self.step.item) == self.step.container

    def draw(self) -> str:
        self.step = self._rng.choice(self._placements)
        return self.step.command

    def plan(self) -> str:
        return 'done' if self.is_done else self.step.command

    def judge(self) -> str:
        return 'yes' if self.is_done else 'no'


class Shift:
    """Its methods raise if the graph cannot be brought back to work."""

    def __init__(
        self, drill: Drill, injector: Injector, errand: Errand, on_resume: Callable[[], None]
    ) -> None:
        self.outcomes: Counter[str] = Counter()
        self.false_starts: list[str] = []
        """Why each task that did not get going, or a last one that failed, was given again."""
        self.recoveries: list[float] = []
        """From the end of a task's blows, until the next task had every part at work."""
        self.last_blows = 'the start'
        self._drill, self._client, self._injector = drill, drill.client, injector
        self._errand, self._on_resume = errand, on_resume
        self._recorder, self._judged_epoch, self._diagnosed_at = RecorderStatus(), '', 0.0
        self._spared_at = 0.0
        node = self._client.node
        node.on_event(topics.RECORDER_STATUS, RecorderStatus, self._on_recorder)
        node.on_event(topics.VERDICT, Verdict, self._on_verdict)
        node.subscribe(topics.DIAGNOSTICS, self._on_diagnostics, raw=True)

    def endure(self, blows: Sequence[Blow], delay: float) -> None:
        """One task, with the blows falling that long into its motion."""
        client, graph = self._client, self._drill.graph
        self._get_going()
        client.pause(delay)
        self.last_blows = ' and '.join(map(str, blows))
        with contextlib.ExitStack() as stack:
            for blow in blows:
                stack.enter_context(self._injector.inflicting(blow))
            client.pause(max(blow.seconds for blow in blows) or topics.TICK)
        self._spared_at = time.monotonic()
        client.wait_until(
            lambda: graph.is_up and not graph.attendance.absent, 'the nodes', _RESTART_WAIT
        )
        status = self._see_out(_TASK_WAIT)
        log.info('%s: %s. %s', self.last_blows, status.outcome or 'over', status.reason)

    def finish_a_task(self) -> None:
        """With no blows. The policy may miss, so it gets a few tries."""
        for _ in range(MAX_TRIES):
            self._get_going()
            if (status := self._see_out(4 * _TASK_WAIT)).outcome == 'done':
                return
            self.false_starts.append(f'With no blow: {status.reason}')
        raise HivlaError(f'No task was done in {MAX_TRIES} tries. {status.reason}')

    def _get_going(self) -> None:
        for _ in range(MAX_TRIES):
            try:
                self._start_task()
            except HivlaError as error:
                self.false_starts.append(f'After {self.last_blows}: {error}')
                log.info('%s', self.false_starts[-1])
                self._see_out(0)
                self._client.pause(2.0)
                continue
            if self._spared_at:
                self.recoveries.append(time.monotonic() - self._spared_at)
            self._spared_at = 0.0
            return
        raise HivlaError(f'{MAX_TRIES} calls of `resume` did not bring the graph back to work.')

    def _start_task(self) -> None:
        drill = self._drill
        drill.recover()
        self._on_resume()
        began = time.monotonic()
        drill.start_moving(self._errand.draw(), _START_WAIT)

        def idle_parts() -> list[str]:
            if drill.gate.latched:
                raise HivlaError(drill.gate.reason)
            signs = {
                'recorder': self._recorder.state == 'recording',
                'detector': self._judged_epoch == drill.gate.epoch,
                'dashboard': self._diagnosed_at > began,
            }
            return [name for name, is_at_work in signs.items() if not is_at_work]

        while (idle := idle_parts()) and time.monotonic() - began < _START_WAIT:
            self._client.pause(topics.TICK)
        if idle:
            raise HivlaError(f'Not at work: {", ".join(idle)}. {self._recorder.message}')

    def _see_out(self, seconds: float) -> TaskStatus:
        """Lets the task run on for that long at most."""
        client, deadline = self._client, time.monotonic() + seconds

        def ended() -> TaskStatus | None:
            status = client.task_status
            return status if status and status.state in ('finished', 'idle') else None

        client.wait_until(lambda: ended() or time.monotonic() > deadline)
        if not ended():
            client.call('cancel')
        status: TaskStatus = client.wait_until(ended, 'the end of the task', 10)
        self.outcomes[status.outcome or 'unknown'] += 1
        return status

    def _on_recorder(self, status: RecorderStatus) -> None:
        self._recorder = status

    def _on_verdict(self, verdict: Verdict) -> None:
        self._judged_epoch = verdict.epoch

    def _on_diagnostics(self, _: bytes) -> None:
        self._diagnosed_at = time.monotonic()
