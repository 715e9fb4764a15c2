"""Asks each node for a sign of life, through the middleware, so that a deaf one shows too."""

import functools
import time
from collections import defaultdict, deque
from typing import Any

from rcl_interfaces.srv import GetParameters

from hivla_ros.contract.events import GateStatus
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.graph import Graph
from hivla_ros.nodes.ports import is_cut_off
from hivla_ros.nodes.restarts import ROUND

_MAX_WAITING = 12
"""More than a service queues, so that a slow node's answer to an old question still counts."""


class Watchdog:
    def __init__(self, graph: Graph, client: Client) -> None:
        self._graph, self._client = graph, client
        self._services = {
            name: client.node.create_client(GetParameters, f'{name}/get_parameters')
            for name in graph.names
        }
        self._waiting: dict[str, deque[Any]] = defaultdict(deque)
        self._gate: GateStatus | None = None
        self._due = 0.0

    def check(self) -> None:
        """Call it often. It raises as `Graph.check` does."""
        self._graph.check()
        if (now := time.monotonic()) < self._due:
            return
        self._due, excused = now + ROUND, self._moving()
        asked = [name for name in self._graph.up if name in self._services and name not in excused]
        for name in asked:
            self._ask(name)
        for name in self._graph.attendance.ask(asked):
            self._graph.end_hung(name)

    def _moving(self) -> tuple[str, ...]:
        """The gate watches its owner far more closely, and a question could make a tick late."""
        before, gate = self._gate, self._client.gate
        self._gate = gate
        if gate is None or gate is before or gate.state in ('holding', 'fault'):
            return ()
        return 'arms', 'teleop' if gate.state == 'teleop' else 'controller'

    def _ask(self, name: str) -> None:
        service, waiting = self._services[name], self._waiting[name]
        if len(waiting) == _MAX_WAITING:
            service.remove_pending_request(waiting.popleft())
        if service.service_is_ready():
            waiting.append(service.call_async(GetParameters.Request()))
            waiting[-1].add_done_callback(
                functools.partial(self._hear, name, self._graph.processes[name])
            )

    def _hear(self, name: str, asked: object, _: Any) -> None:
        process = self._graph.processes[name]
        # That we can reach it does not show that its peers can.
        if asked is process and name in self._graph.up and not is_cut_off(process.pid):
            self._graph.hear(name)
