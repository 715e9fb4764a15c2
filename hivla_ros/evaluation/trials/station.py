"""One variant's graph, on the rig that the trials use. The gate is latched except when asked."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import GateStatus
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.evaluation.episodes import Played
from hivla_ros.evaluation.on_graph import GraphBench
from hivla_ros.nodes import session
from hivla_ros.nodes.arm_session import MOVE_TIME
from hivla_ros.nodes.client import Client
from hivla_ros.sim.tasks import Task

_ANSWER_TIME, _REST_TIME = 5.0, 0.1


class GraphStation:
    def __init__(self, client: Client, settings: Settings) -> None:
        self._client, self._bench = client, GraphBench(client, settings, films=True)
        self._commands = client.node.mailbox(topics.JOINT_COMMAND)
        self._shown_epoch = ''
        self._latch()

    def hold(self, seconds: float) -> None:
        """Someone's hands are near the arms, so a `resume` from elsewhere is undone."""
        self._client.pause(seconds)
        if not self._gate.latched:
            self._latch()

    def new_fault(self) -> str:
        gate = self._gate
        is_new = gate.state == 'fault' and gate.epoch != self._shown_epoch
        self._shown_epoch = gate.epoch
        return gate.reason if is_new else ''

    def home(self, must_stop: Callable[[], bool]) -> str:
        client = self._client
        with self._unlatched():
            before = self._gate.epoch
            if must_stop():
                return 'Stopped.'
            accepted, message = client.call('home')
            if not accepted:
                return self.new_fault() or message

            def has_ended() -> bool:
                return self._gate.epoch != before and not self._gate.operator_move

            client.wait_until(lambda: must_stop() or has_ended(), 'the start pose', MOVE_TIME)
            if self._gate.latched:
                return self.new_fault() or self._gate.reason
            return '' if has_ended() else 'Stopped.'

    def play(self, seed: int, task: Task, must_stop: Callable[[], bool]) -> Played:
        with self._unlatched():
            return self._bench.follow(seed, task, must_stop)

    @contextlib.contextmanager
    def _unlatched(self) -> Iterator[None]:
        try:
            before = self._gate.epoch if self._gate.latched else ''
            self._client.require('resume')
            # Heard late, the new epoch would pass for the end of a move.
            self._client.wait_until(lambda: self._gate.epoch != before, 'the gate', _ANSWER_TIME)
            self._client.pause(3 * topics.STATUS.period)  # Until every node has heard of it.
            yield
        except BaseException:
            session.hold(self._client)
            raise
        self._latch()

    def _latch(self) -> None:
        self._client.require('stop')
        self._client.wait_until(lambda: self._gate.latched, 'the arms to hold', _ANSWER_TIME)
        self._wait_for_rest()

    def _wait_for_rest(self) -> None:
        """Even when latched, the gate goes on easing a blocked joint's goal back to its pose."""
        before = self._commands.take()
        while True:
            self._client.pause(_REST_TIME)
            after = self._commands.take()
            if not after or (before and before.position == after.position):
                return
            before = after

    @property
    def _gate(self) -> GateStatus:
        if self._client.gate is None:
            raise HivlaError('The gate has not been heard. Check that `arms` is running.')
        return self._client.gate


@contextlib.contextmanager
def open_station(settings: Settings, logs: Path) -> Iterator[GraphStation]:
    # The models take long to load, and that is when the operator resets the table.
    settings = make_settings(settings.model_dump(), {'gate.start_latched': True})
    with session.running_graph(settings, logs) as (_, client):
        yield GraphStation(client, settings)
