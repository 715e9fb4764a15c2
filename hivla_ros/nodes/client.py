"""Gives tasks to a running graph from Python, and follows them."""

import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import GateStatus, TaskStatus, TwinState, clean_task
from hivla_ros.nodes import middleware
from hivla_ros.nodes.base import TopicNode

_REMEMBERED_TASKS = 100


class Client:
    """`health` is called while waiting, and may raise to end the wait."""

    def __init__(
        self, health: Callable[[], None] = lambda: None, namespace: str = topics.NAMESPACE
    ) -> None:
        middleware.configure()
        self._context = rclpy.Context()
        rclpy.init(
            args=['--ros-args', '--disable-external-lib-logs'],
            context=self._context,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = TopicNode(
            'client', namespace, context=self._context, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.health = health
        self.task_status: TaskStatus | None = None
        self.gate: GateStatus | None = None
        self.twin: TwinState | None = None
        self._finished: dict[int, TaskStatus] = {}
        self.node.on_event(topics.TASK_STATUS, TaskStatus, self._on_task_status)
        self.node.on_event(topics.STATUS, GateStatus, lambda status: setattr(self, 'gate', status))
        self.node.on_event(topics.SIM_STATE, TwinState, lambda state: setattr(self, 'twin', state))
        self._tasks, self._resets = (
            self.node.publisher(topics.TASK),
            self.node.publisher(topics.SIM_RESET),
        )
        self._words = {
            topic: self.node.publisher(topic)
            for topic in (topics.COMMAND, topics.CORRECTION, topics.ANSWER)
        }
        self._services: dict[str, Any] = {}
        self._service('stop')  # Found ahead of need.

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def wait_until(
        self, condition: Callable[[], Any], what: str = '', timeout: float = float('inf')
    ) -> Any:
        """Returns what the condition did."""
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            self.health()
            if time.monotonic() > deadline:
                raise HivlaError(
                    f'Gave up waiting for {what} after {timeout:g} s. Check that the graph is up.'
                )
            self._executor.spin_once(timeout_sec=0.05)
        return result

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.health()
            self._executor.spin_once(timeout_sec=min(left, 0.05))

    def wait_until_ready(self, timeout: float = 600.0) -> None:
        """Each node opens its output only once its model is loaded."""
        outputs = [
            topics.VERDICT,
            topics.ACTION_CHUNK,
            topics.JOINT_TARGET,
            topics.JOINT_STATES,
        ]

        def ready() -> bool:
            heard = self.task_status and self.gate and self._tasks.get_subscription_count()
            return bool(heard) and all(self.node.count_publishers(topic.name) for topic in outputs)

        self.wait_until(ready, 'the nodes', timeout)

    def submit(self, task: str) -> int:
        """Start a task, in place of any that is running. Returns its id."""
        self.wait_until(lambda: self.task_status, 'the planner', 10)
        last = self.task_status.id if self.task_status else 0
        self._tasks.publish(String(data=clean_task(task)))
        self.wait_until(lambda: self.task_status and self.task_status.id != last, 'the planner', 10)
        return last + 1

    def command(self, words: str) -> None:
        """One command or movement, in place of the planner's. `task_status` tells how it goes."""
        self._say(topics.COMMAND, words)

    def correct(self, words: str) -> None:
        """Words for the planner, in mid-task."""
        self._say(topics.CORRECTION, words)

    def answer(self, words: str) -> None:
        """To the `question` in `task_status`."""
        self._say(topics.ANSWER, words)

    def result(self, task_id: int, on_question: Callable[[str], str] | None = None) -> TaskStatus:
        """`on_question` gives the answer to each question of the planner's."""
        answered = None

        def ended() -> bool:
            nonlocal answered
            status = self.task_status
            if on_question and status and status.id == task_id and status is not answered:
                answered = status
                if status.question:
                    self.answer(on_question(status.question))
            if not self._tasks.get_subscription_count():
                raise HivlaError('The planner has gone, and its task with it. Start it again.')
            return task_id in self._finished or bool(
                self.task_status and self.task_status.id > task_id
            )

        self.wait_until(ended)
        replaced = TaskStatus(
            id=task_id, state='finished', outcome='stopped', reason='A new task took its place.'
        )
        return self._finished.pop(task_id, replaced)

    def do(self, task: str, on_question: Callable[[str], str] | None = None) -> TaskStatus:
        return self.result(self.submit(task), on_question)

    def call(self, service: str, timeout: float = 5.0) -> tuple[bool, str]:
        """Call an operator control. Returns whether it was accepted, and its message."""
        client = self._service(service)
        self.wait_until(client.service_is_ready, f'the {service} service', timeout)
        reply = client.call_async(Trigger.Request())
        try:
            self.wait_until(reply.done, f'a reply to {service}', timeout)
        finally:
            client.remove_pending_request(reply)
        return reply.result().success, reply.result().message

    def require(self, service: str, timeout: float = 5.0) -> str:
        """As `call`, but a refusal is an error."""
        accepted, message = self.call(service, timeout)
        if not accepted:
            raise HivlaError(message)
        return message

    def _say(self, topic: topics.Topic, words: str) -> None:
        message, publisher = String(data=clean_task(words)), self._words[topic]
        self.wait_until(publisher.get_subscription_count, 'the planner', 10)
        publisher.publish(message)

    def _service(self, name: str) -> Any:
        if name not in self._services:
            self._services[name] = self.node.create_client(Trigger, name)
        return self._services[name]

    def reset_twin(self, seed: int) -> None:
        self.wait_until(self._resets.get_subscription_count, 'the twin', 10)
        self._resets.publish(String(data=str(seed)))
        self.wait_until(lambda: self.twin and self.twin.seed == seed, 'the twin', 10)
        self.pause(3 * topics.PREVIEW.period)  # Until no node holds a picture of the last scene.

    def _on_task_status(self, status: TaskStatus) -> None:
        self.task_status = status
        if status.state == 'finished':
            self._finished[status.id] = status
            self._finished.pop(status.id - _REMEMBERED_TASKS, None)
