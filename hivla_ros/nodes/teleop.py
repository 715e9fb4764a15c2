"""While the gate is in teleop, answers each reading of the leaders with a target."""

import time

from sensor_msgs.msg import JointState

from hivla_ros.contract import topics
from hivla_ros.contract.events import GateStatus
from hivla_ros.control.teleop import Teleop
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.messages import by_name, from_stamp, joint_message


class TeleopNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._names, self._epoch = self.rig.joints, ''
        self._teleop: Teleop | None = None
        self._commands = self.mailbox(topics.JOINT_COMMAND)
        self._targets = self.publisher(topics.JOINT_TARGET)
        self.on_event(topics.STATUS, GateStatus, self._on_status)
        self.subscribe(topics.LEADER_STATES, self._on_leaders)

    def _on_status(self, status: GateStatus) -> None:
        epoch = status.epoch if status.state == 'teleop' else ''
        if epoch != self._epoch:
            self._epoch, self._teleop = epoch, None

    def _on_leaders(self, message: JointState) -> None:
        if not self._epoch:
            return
        now, leaders = time.monotonic(), by_name(message.name, message.position, self._names)
        if self._teleop is None:
            command = self._commands.take()
            if not command or command.header.frame_id != self._epoch:
                return
            goal = by_name(command.name, command.position, self._names)
            self._teleop = Teleop(self.rig, leaders, goal, now)
        target, seen_at = self._teleop.target(leaders, now), from_stamp(message.header.stamp)
        self._targets.publish(joint_message(self._names, target, seen_at, self._epoch))
