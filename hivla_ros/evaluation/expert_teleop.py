"""Has the scripted expert demonstrate on the twin's leaders, through teleop and the recorder."""

import time
from collections.abc import Callable

from hivla_ros.contract import topics
from hivla_ros.contract.events import Hands
from hivla_ros.nodes.arm_session import wait_for_gate
from hivla_ros.nodes.client import Client
from hivla_ros.sim.tasks import Placement, Task

_STEP_TIME, _RETREAT_TIME = 15.0, 0.5


class ExpertTeleop:
    def __init__(self, client: Client, say: Callable[[str], None]) -> None:
        self._client, self._say = client, say
        self._hands = client.node.event_publisher(topics.SIM_HANDS)
        self._task, self._subtask = map(
            client.node.text_publisher, (topics.RECORDER_TASK, topics.RECORDER_SUBTASK)
        )

    def demonstrate(self, seed: int, task: Task) -> bool:
        """One episode, which is kept only if it succeeds."""
        client = self._client
        client.reset_twin(seed)
        self._task(task.text)
        self._subtask(task.steps[0].command)
        client.require('take_over')
        wait_for_gate(client, lambda gate: gate.state == 'teleop', 'teleop')
        self._say(f'seed {seed}: {client.require("recorder/start")}')
        succeeded = all(self._place(step, first=not index) for index, step in enumerate(task.steps))
        self._say(client.require('recorder/keep' if succeeded else 'recorder/discard'))
        self._hands(Hands(command=''))
        client.require('hand_back')
        wait_for_gate(client, lambda gate: gate.state == 'holding', 'the gate')
        return succeeded

    def _place(self, step: Placement, first: bool) -> bool:
        client = self._client
        if not first:
            self._subtask(step.command)
            client.pause(2 * topics.TICK)
            client.require('recorder/next_subtask')
        self._hands(Hands(command=step.command))
        deadline = time.monotonic() + _STEP_TIME

        def placed() -> bool:
            return client.twin is not None and client.twin.placed.get(step.item) == step.container

        wait_for_gate(client, lambda _: placed() or time.monotonic() > deadline, 'the expert')
        client.pause(_RETREAT_TIME)
        return placed()
