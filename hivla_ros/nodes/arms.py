"""The gate's node: the only publisher of motor commands."""

import time

from sensor_msgs.msg import JointState

from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import Fault
from hivla_ros.control.controller import Target
from hivla_ros.control.gate import Gate
from hivla_ros.control.timing import TickMeter, due_at
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.messages import by_name, from_stamp, joint_message

_DISCOVERY_TIME = 1.5


class ArmsNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        time.sleep(_DISCOVERY_TIME)
        if self.count_publishers(topics.SIM_JOINT_COMMAND.name):
            raise BadInputError(
                'Something else already commands these arms, such as another `hivla run`. '
                'Stop it, or set a different ROS_DOMAIN_ID.'
            )
        self._names = self.rig.joints
        self._gate, self._meter = Gate(self.rig, self.settings.gate), TickMeter()
        self._motors = self.publisher(topics.SIM_JOINT_COMMAND)
        self._joint_states = self.publisher(topics.JOINT_STATES)
        self._joint_command = self.publisher(topics.JOINT_COMMAND)
        self._publish_status = self.event_publisher(topics.STATUS)
        self._publish_ticks = self.event_publisher(topics.TICKS)
        self._announced, self._commanded_at = '', 0.0
        self.subscribe(topics.JOINT_TARGET, self._on_target)
        self.subscribe(topics.SIM_JOINT_STATES, self._on_joint_states)
        self.on_event(topics.FAULT, Fault, self._gate.report)
        self.offer('acquire', self._acquire)
        self.offer('release', self._gate.release)
        self.offer('stop', self._stop)
        self.offer('resume', self._gate.resume)
        self.every(topics.TICK, self._watch)
        self.every(topics.STATUS.period, self._report)

    def _acquire(self) -> tuple[bool, str]:
        if self.count_publishers(topics.SIM_JOINT_COMMAND.name) > 1:
            return False, 'Something else also commands these arms. Stop it first.'
        return self._gate.acquire(time.monotonic())

    def _stop(self) -> None:
        self._gate.stop()
        # At once, or a quick `resume` could hide the stop from a task being planned.
        self._report()

    def _on_target(self, message: JointState) -> None:
        now, epoch = due_at(time.monotonic()), message.header.frame_id
        has_positions = message.name or message.position
        positions = by_name(message.name, message.position, self._names) if has_positions else None
        command = self._gate.submit(Target(epoch, from_stamp(message.header.stamp), positions), now)
        if command is not None:
            sent = joint_message(self._names, command, now, epoch)
            time.sleep(max(0.0, now - time.monotonic()))
            self._motors.publish(sent)
            self._commanded_at = time.monotonic()
            self._meter.record(epoch, self._commanded_at)
            self._joint_command.publish(sent)

    def _on_joint_states(self, message: JointState) -> None:
        self._gate.measure(
            by_name(message.name, message.position, self._names), from_stamp(message.header.stamp)
        )
        self._joint_states.publish(message)

    def _watch(self) -> None:
        now, gate = time.monotonic(), self._gate
        if (relief := gate.watch(now)) is not None:
            self._motors.publish(joint_message(self._names, relief, now, gate.epoch))
        if gate.goal is not None and now - self._commanded_at > 1.5 * topics.TICK:
            self._joint_command.publish(joint_message(self._names, gate.goal, now, gate.epoch))
        if gate.epoch != self._announced:
            self._report()

    def _report(self) -> None:
        self._announced = self._gate.epoch
        self._publish_status(self._gate.status())
        if (ticks := self._meter.take_report()).lateness:
            self._publish_ticks(ticks)
