"""The 50 Hz tick. Pictures and inference are in another process, so that it never waits."""

import time

from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message
from trajectory_msgs.msg import JointTrajectory

from hivla_ros.contract import topics
from hivla_ros.contract.events import ExecutionStatus, Fault, Subgoal
from hivla_ros.control.checker import Checker
from hivla_ros.control.controller import Controller
from hivla_ros.control.timing import LEAD, next_tick
from hivla_ros.nodes.base import StackNode, sleep_until
from hivla_ros.nodes.messages import joint_message, read_chunk

_SHORT_CHUNK_BYTES = 6000
_SERVICE_PERIOD = 0.09
"""Between answers of the parameter services, which are all that the executor has."""


class ControllerNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._names = self.rig.joints
        self._controller = controller = Controller(
            self.settings.controller, Checker(self.rig, self.settings.gate)
        )
        self._targets = self.publisher(topics.JOINT_TARGET)
        self._report = self.event_publisher(topics.FAULT)
        self._chunks = self.mailbox(topics.ACTION_CHUNK, raw=True)
        execution, subgoal = topics.EXECUTION, topics.SUBGOAL
        self._events = {
            self.mailbox(execution): self.parsing(execution, ExecutionStatus, controller.execute),
            self.mailbox(subgoal): self.parsing(subgoal, Subgoal, self._follow),
        }
        self._read_at, self._service_due = time.monotonic(), 0.0

    def spin_once(self, executor: SingleThreadedExecutor) -> None:
        """All is read once a tick. Waiting in the executor would cost more than the tick's work."""
        tick = next_tick(time.monotonic() + LEAD)
        sleep_until(tick - LEAD)
        # The chunk first, so that the subgoal which it answers is never missed.
        now, chunk = time.monotonic(), self._chunks.take() or b''
        for mailbox, hear in self._events.items():
            if message := mailbox.take():
                hear(message)
        self._read_at = now
        if 0 < len(chunk) <= _SHORT_CHUNK_BYTES:
            self._accept(chunk)
        output = self._controller.tick(tick)
        if isinstance(output, Fault):
            self._report(output)
        elif output is not None:
            self._targets.publish(
                joint_message(self._names, output.positions, output.observed_at, output.epoch)
            )
        # A long chunk takes milliseconds to read and check, so that is done just after a tick.
        if len(chunk) > _SHORT_CHUNK_BYTES:
            sleep_until(tick + LEAD)
            self._accept(chunk)
        if tick >= self._service_due:
            self._service_due = tick + _SERVICE_PERIOD
            executor.spin_once(timeout_sec=0)

    def _follow(self, subgoal: Subgoal) -> None:
        """From the earliest that it can have come, so that its wait never lengthens the lease."""
        self._controller.follow(subgoal, self._read_at)

    def _accept(self, chunk: bytes) -> None:
        message = deserialize_message(chunk, JointTrajectory)
        self._controller.accept(message.header.frame_id, read_chunk(message, self._names))
