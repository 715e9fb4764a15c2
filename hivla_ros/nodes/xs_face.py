"""Puts the twin's drivers on ROS, under the topics, services and types of the real ones."""

from typing import Any

from sensor_msgs.msg import JointState

from hivla_ros.hardware.xs_port import GRAVITY_COMPENSATION
from hivla_ros.nodes.base import Counter, Mailbox, StackNode
from hivla_ros.nodes.messages import to_stamp
from hivla_ros.nodes.xs_interface import COMMANDS, QOS, SERVICES
from hivla_ros.sim.workcell import Workcell
from hivla_ros.sim.xs_driver import XsDriver


class XsFace:
    def __init__(self, node: StackNode, cell: Workcell) -> None:
        self._drivers = [_Driver(node, name, driver) for name, driver in cell.drivers.items()]

    def exchange(self, now: float) -> None:
        for driver in self._drivers:
            driver.exchange(now)


class _Driver:
    def __init__(self, node: StackNode, namespace: str, driver: XsDriver) -> None:
        self._driver = driver
        self._states = node.create_publisher(JointState, f'{namespace}/joint_states', QOS)
        self._commands = {
            name: Mailbox(node, kind, f'{namespace}/commands/{name}', QOS)
            for name, kind in COMMANDS.items()
        }
        self._services = {
            name: Counter(node, kind, f'{namespace}/{name}')
            for name, kind in SERVICES.items()
            if name != GRAVITY_COMPENSATION or namespace in node.rig.leaders.values()
        }

    def exchange(self, now: float) -> None:
        for name, mailbox in self._commands.items():
            while command := mailbox.take():
                self._driver.request(name, **_fields(command))
        for name, counter in self._services.items():
            while call := counter.take():
                self._driver.request(name, call[1], **_fields(call[0]))
        if state := self._driver.advance(now):
            message = JointState(**state)
            message.header.stamp = to_stamp(now)
            self._states.publish(message)


def _fields(message: Any) -> dict[str, Any]:
    return {name: getattr(message, name) for name in message.get_fields_and_field_types()}
