"""One variant's graph, on the rig that the trials use. The gate is latched except when asked."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.episodes import Played
from hivla_ros.evaluation.on_graph import GraphBench
from hivla_ros.nodes import session
from hivla_ros.nodes.arm_session import MOVE_TIME
from hivla_ros.nodes.client import Client
from hivla_ros.sim.tasks import Task


class GraphStation:
    def __init__(self, client: Client, settings: Settings) -> None:
        self._client, self._bench = client, GraphBench(client, settings, films=True)
        self._latch()

    def hold(self, seconds: float) -> None:
        """Someone's hands are near the arms, so a `resume` from elsewhere is undone."""
        self._client.pause(seconds)
        if not self._is_latched():
            self._latch()

    def home(self, must_stop: Callable[[], bool]) -> str:
        client = self._client
        with self._unlatched():
            before = client.gate and client.gate.epoch
            if must_stop():
                return 'Stopped.'
            accepted, message = client.call('home')
            if not accepted:
                return message

            def has_ended() -> bool:
                gate = client.gate
                return bool(gate and gate.epoch != before and not gate.operator_move)

            client.wait_until(lambda: must_stop() or has_ended(), 'the start pose', MOVE_TIME)
            if client.gate and client.gate.latched:
                return client.gate.reason
            return '' if has_ended() else 'Stopped.'

    def play(self, seed: int, task: Task, must_stop: Callable[[], bool]) -> Played:
        with self._unlatched():
            return self._bench.follow(seed, task, must_stop)

    @contextlib.contextmanager
    def _unlatched(self) -> Iterator[None]:
        try:
            self._client.require('resume')
            self._client.pause(3 * topics.STATUS.period)  # Until every node has heard of it.
            yield
        except BaseException:
            session.hold(self._client)
            raise
        self._latch()

    def _latch(self) -> None:
        self._client.require('stop')
        self._client.wait_until(self._is_latched, 'the arms to hold', 5)

    def _is_latched(self) -> bool:
        if self._client.gate is None:
            raise HivlaError('The gate has not been heard. Check that `arms` is running.')
        return self._client.gate.latched


@contextlib.contextmanager
def open_station(settings: Settings, logs: Path) -> Iterator[GraphStation]:
    with session.running_graph(settings, logs) as (_, client):
        yield GraphStation(client, settings)
