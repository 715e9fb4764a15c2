"""Sends the operator's controls into the graph, without waiting for the answers."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger

from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import clean_task
from hivla_ros.dashboard.board import Note
from hivla_ros.dashboard.controls import Control
from hivla_ros.nodes.base import TopicNode

_REPLY_TIME = 5.0


class OperatorControls:
    """`press` may be called from a second thread. `tell` is called only by the others."""

    def __init__(
        self, node: TopicNode, controls: Iterable[Control], tell: Callable[[Note], None]
    ) -> None:
        self._tell = tell
        services = {control.service for control in controls}
        self._clients = {name: node.create_client(Trigger, name) for name in services}
        self._tasks, self._commands = node.publisher(topics.TASK), node.publisher(topics.COMMAND)
        self._corrections = node.publisher(topics.CORRECTION)
        self._answers = node.publisher(topics.ANSWER)
        self._waiting: list[tuple[Control, float, Any]] = []

    def press(self, control: Control) -> None:
        # A request is never kept for a node that starts later: it would move the arms unasked.
        client = self._clients[control.service]
        reply = client.call_async(Trigger.Request()) if client.service_is_ready() else None
        self._waiting.append((control, time.monotonic(), reply))

    def give_task(self, words: str) -> None:
        self._send(self._tasks, words)

    def give_command(self, words: str) -> None:
        self._send(self._commands, words)

    def give_correction(self, words: str) -> None:
        self._send(self._corrections, words)

    def give_answer(self, words: str) -> None:
        self._send(self._answers, words)

    def collect(self) -> None:
        """Tell the answers that have come, and those that have not."""
        for waiting in list(self._waiting):
            control, asked_at, reply = waiting
            if reply is not None and reply.done():
                answer = reply.result()
                outcome = 'accepted.' if answer.success else 'refused.'
                note = Note(
                    f'{control.label.capitalize()}: {outcome} {answer.message}'.strip(),
                    answer.success,
                )
            elif reply is None or time.monotonic() - asked_at > _REPLY_TIME:
                if reply is not None:
                    self._clients[control.service].remove_pending_request(reply)
                problem = f'nothing answers at {control.service}. Check that its node is running.'
                note = Note(f'{control.label.capitalize()}: {problem}', False)
            else:
                continue
            self._waiting.remove(waiting)
            # The recorder puts its answers in its status, which shows those to a pedal too.
            if not (reply and reply.done() and control.service.startswith('recorder/')):
                self._tell(note)

    def _send(self, publisher: Any, words: str) -> None:
        try:
            message = String(data=clean_task(words))
        except BadInputError as error:
            self._tell(Note(str(error), False))
        else:
            if publisher.get_subscription_count():
                publisher.publish(message)
            else:
                self._tell(Note('No planner is listening. Check that it is running.', False))
