"""While the gate is in teleop, turns the leaders' newest reading into a target at every tick."""

import time

from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState

from hivla_ros.contract import topics
from hivla_ros.contract.events import GateStatus
from hivla_ros.control.teleop import Teleop
from hivla_ros.control.timing import LEAD, next_tick
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.messages import by_name, from_stamp, joint_message


class TeleopNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._names, self._epoch = self.rig.joints, ''
        self._teleop: Teleop | None = None
        self._reading: JointState | None = None
        self._commands, self._leaders = map(
            self.mailbox, (topics.JOINT_COMMAND, topics.LEADER_STATES)
        )
        self._targets = self.publisher(topics.JOINT_TARGET)
        self.on_event(topics.STATUS, GateStatus, self._on_status)

    def _on_status(self, status: GateStatus) -> None:
        epoch = status.epoch if status.state == 'teleop' else ''
        if epoch != self._epoch:
            self._epoch, self._teleop = epoch, None

    def spin_once(self, executor: SingleThreadedExecutor) -> None:
        if not self._epoch:
            return super().spin_once(executor)
        tick = next_tick(time.monotonic() + LEAD)
        self.spin_until(executor, tick - LEAD)
        # The gate sees to it that a reading is never used for long.
        self._reading = self._leaders.take() or self._reading
        if self._epoch and self._reading:
            self._answer(self._reading, tick)
        return None

    def _answer(self, reading: JointState, tick: float) -> None:
        leaders = by_name(reading.name, reading.position, self._names)
        if self._teleop is None:
            command = self._commands.take()
            if not command or command.header.frame_id != self._epoch:
                return
            goal = by_name(command.name, command.position, self._names)
            self._teleop = Teleop(self.rig, leaders, goal, tick)
        target, seen_at = self._teleop.target(leaders, tick), from_stamp(reading.header.stamp)
        self._targets.publish(joint_message(self._names, target, seen_at, self._epoch))
