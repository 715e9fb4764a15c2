"""The ROS connection to one `xs_sdk`."""

from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from hivla_ros.hardware.xs_port import Pending
from hivla_ros.nodes.base import Mailbox
from hivla_ros.nodes.messages import from_stamp
from hivla_ros.nodes.xs_interface import COMMANDS, QOS, SERVICES

_READS = ('get_robot_info', 'get_motor_registers')
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class XsClient:
    """With `read_only` it has no means to write: no publisher, and only the services that read."""

    def __init__(self, node: Node, namespace: str, read_only: bool = False) -> None:
        self.namespace, self._node = namespace, node
        self._states = Mailbox(node, JointState, f'{namespace}/joint_states', _NEWEST)
        self._publishers = {
            name: node.create_publisher(COMMANDS[name], f'{namespace}/commands/{name}', QOS)
            for name in (() if read_only else ('joint_group', 'joint_single'))
        }
        self._clients = {
            name: node.create_client(kind, f'{namespace}/{name}')
            for name, kind in SERVICES.items()
            if name in _READS or not (read_only or name == 'set_motor_pid_gains')
        }

    def take_state(self) -> tuple[float, Any] | None:
        state = self._states.take()
        return state and (from_stamp(state.header.stamp), state)

    def command_arm(self, angles: Sequence[float]) -> None:
        self._publishers['joint_group'].publish(COMMANDS['joint_group'](name='arm', cmd=angles))

    def command_gripper(self, angle: float) -> None:
        self._publishers['joint_single'].publish(
            COMMANDS['joint_single'](name='gripper', cmd=angle)
        )

    def is_heard(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def offers(self, service: str) -> bool:
        return service in self._clients and self._clients[service].service_is_ready()

    def call(self, service: str, **fields: Any) -> Pending:
        return self._clients[service].call_async(SERVICES[service].Request(**fields))

    def rival(self) -> str:
        for name in COMMANDS:
            topic = f'{self.namespace}/commands/{name}'
            if self._node.count_publishers(topic) > (name in self._publishers):
                return topic
        return ''

    def is_vendor_simulator(self) -> bool:
        publishers = self._node.get_publishers_info_by_topic(f'{self.namespace}/joint_states')
        return [publisher.node_name for publisher in publishers] == ['xs_sdk_sim']
