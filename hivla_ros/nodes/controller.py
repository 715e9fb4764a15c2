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
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.messages import joint_message, read_chunk

_SHORT_CHUNK_BYTES = 6000


class ControllerNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._names = self.rig.joints
        self._controller = Controller(
            self.settings.controller, Checker(self.rig, self.settings.gate)
        )
        self._targets = self.publisher(topics.JOINT_TARGET)
        self._report = self.event_publisher(topics.FAULT)
        self._waiting = b''
        self.subscribe(topics.ACTION_CHUNK, self._on_chunk, raw=True)
        self.on_event(topics.EXECUTION, ExecutionStatus, self._controller.execute)
        self.on_event(
            topics.SUBGOAL, Subgoal, lambda goal: self._controller.follow(goal, time.monotonic())
        )

    def _on_chunk(self, raw: bytes) -> None:
        # A long chunk takes milliseconds to read and check, so that is done just after a tick.
        self._waiting = raw
        if len(raw) <= _SHORT_CHUNK_BYTES:
            self._accept()

    def _accept(self) -> None:
        message, self._waiting = deserialize_message(self._waiting, JointTrajectory), b''
        self._controller.accept(message.header.frame_id, read_chunk(message, self._names))

    def spin_once(self, executor: SingleThreadedExecutor) -> None:
        tick = next_tick(time.monotonic() + LEAD)
        self.spin_until(executor, tick - LEAD)
        output = self._controller.tick(tick)
        if isinstance(output, Fault):
            self._report(output)
        elif output is not None:
            self._targets.publish(
                joint_message(self._names, output.positions, output.observed_at, output.epoch)
            )
        if self._waiting:
            self.spin_until(executor, tick + LEAD)
        if self._waiting:
            self._accept()
