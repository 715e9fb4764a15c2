"""Sets a live graph on the twin moving, breaks something, and watches what reaches the motors."""

import time
from typing import Any

import numpy as np

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import GateStatus, Hands, TwinFault
from hivla_ros.contract.settings import Settings
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.graph import Graph
from hivla_ros.rig.files import load_rig


class Drill:
    """Unless the graph stays `supervised`, a node that ends is left so until `restart`."""

    def __init__(
        self, graph: Graph, client: Client, settings: Settings, task: str, supervised: bool = False
    ) -> None:
        self.graph, self.client, self._task, self._seed = graph, client, task, settings.seed
        self.sent: list[list[float]] = []
        """Each command that the followers got. Through `xs_sdk`, one arm's joints at a time."""
        self.sent_at = self.faulted_at = 0.0
        if not supervised:
            client.health = lambda: None
        self._listen_to_motors(settings)
        client.node.on_event(topics.STATUS, GateStatus, self._on_status)
        self._faults = client.node.event_publisher(topics.SIM_FAULT)
        self.move_hands = client.node.event_publisher(topics.SIM_HANDS)
        self._was_faulty = False

    @property
    def gate(self) -> GateStatus:
        assert self.client.gate is not None
        return self.client.gate

    def start_moving(self, task: str = '', timeout: float = 60) -> int:
        """Returns the task's id."""
        client = self.client
        self.sent.clear()
        task_id = client.submit(task or self._task)
        client.wait_until(
            lambda: self.has_moved() or (client.task_status and client.task_status.outcome),
            'motion',
            timeout,
        )
        if not self.has_moved():
            assert client.task_status is not None
            raise HivlaError(f'The arms did not start to move. {client.task_status.reason}')
        return task_id

    def has_moved(self) -> bool:
        return (
            self.gate.state == 'running'
            and bool(self.sent)
            and np.ptp(self.sent, axis=0).max() > 0.1
        )

    def holds(self) -> bool:
        self.client.pause(0.3)
        count = len(self.sent)
        self.client.pause(0.3)
        return len(self.sent) == count

    def inject(self, kind: Any, name: str = '') -> None:
        self._faults(TwinFault(kind=kind, name=name))

    def wait_for_fault(self) -> str:
        self.client.wait_until(lambda: self.gate.state == 'fault', 'a fault', 30)
        return self.gate.reason

    def restart(self, node: str) -> None:
        self.graph.processes[node].kill()
        self.graph.processes[node].wait()
        self.graph.start_node(node)
        self.client.wait_until(lambda: self.graph.is_up, node, 120)
        self.client.pause(1.0)

    def recover(self, reboot: bool = False) -> None:
        """Clear what was injected, `resume`, and lay out a new scene."""
        self.inject('clear')
        if reboot:
            self.client.require('reboot')
            self.client.wait_until(lambda: self.gate.reason == 'rebooted', 'the reboot', 30)
        self._seed += 1
        self.client.reset_twin(self._seed)
        self.client.call('resume')
        self.client.wait_until(lambda: not self.gate.latched, 'resume', 10)

    def squeeze(self) -> None:
        """Take the leaders, as an operator does once they have come to the followers."""
        self.client.wait_until(lambda: 'close their' in self.gate.reason, 'the leaders', 60)
        self.move_hands(Hands(opening=0))
        self.client.wait_until(lambda: self.gate.state == 'teleop', 'teleop', 30)

    def _listen_to_motors(self, settings: Settings) -> None:
        node = self.client.node
        if not settings.twin.xs_sdk:
            node.subscribe(topics.SIM_JOINT_COMMAND, lambda m: self._on_command(m.position))
            return
        from hivla_ros.nodes.xs_interface import COMMANDS, QOS

        for namespace in load_rig(settings.rig).followers.values():
            topic = f'{namespace}/commands/joint_group'
            node.create_subscription(
                COMMANDS['joint_group'], topic, lambda m: self._on_command(m.cmd), QOS
            )

    def _on_command(self, values: Any) -> None:
        self.sent.append(list(values))
        self.sent_at = time.monotonic()

    def _on_status(self, status: GateStatus) -> None:
        if status.state == 'fault' and not self._was_faulty:
            self.faulted_at = time.monotonic()
        self._was_faulty = status.state == 'fault'
