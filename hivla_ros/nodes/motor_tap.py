"""Listens beside the arm drivers. Times are the middleware's own, taken as a message is sent."""

import functools
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import GateStatus
from hivla_ros.nodes.base import Mailbox, TopicNode
from hivla_ros.nodes.xs_interface import COMMANDS
from hivla_ros.rig.description import Rig

_PERIOD, _DEPTH = 0.1, 1000
Handler = Callable[[Any, float, int], None]
"""Takes a message, when it was sent, and how many before it were missed."""


class Listener(Protocol):
    def measure(self, side: str, pose: Array) -> None: ...

    def hear_gate(self, at: float, gate: GateStatus) -> None: ...

    def command_gripper(self, side: str, at: float, angle: float) -> None: ...

    def command_arm(self, side: str, at: float, angles: Array, unseen: int) -> None: ...


class MotorTap:
    def __init__(self, node: TopicNode, rig: Rig, listener: Listener) -> None:
        self._listener, self._joints = listener, len(rig.joints) // len(rig.arms)
        streams: list[tuple[Any, str, Handler]] = [(String, topics.STATUS.name, self._on_status)]
        for side, namespace in rig.followers.items():
            streams += [
                (kind, f'{namespace}/{name}', functools.partial(handler, side))
                for kind, name, handler in (
                    (JointState, 'joint_states', self._on_state),
                    (COMMANDS['joint_group'], 'commands/joint_group', self._on_arm),
                    (COMMANDS['joint_single'], 'commands/joint_single', self._on_gripper),
                )
            ]
        self._streams = [
            (Mailbox(node, kind, name, QoSProfile(depth=_DEPTH)).subscription, handler)
            for kind, name, handler in streams
        ]
        self._numbers = [0] * len(streams)
        node.every(_PERIOD, self.catch_up)

    def catch_up(self) -> None:
        """Hands on all that is waiting, in the order of its sending."""
        waiting = []
        for index, (subscription, handler) in enumerate(self._streams):
            with subscription.handle:
                while taken := subscription.handle.take_message(subscription.msg_type, False):
                    message, about = taken
                    number = about.get('publication_sequence_number') or 0  # Humble has none.
                    unseen, self._numbers[index] = number - self._numbers[index] - 1, number
                    waiting.append((about['source_timestamp'] / 1e9, handler, message, unseen))
        for at, handler, message, unseen in sorted(waiting, key=lambda each: each[0]):
            handler(message, at, max(0, unseen))

    def _on_status(self, status: String, at: float, unseen: int) -> None:
        self._listener.hear_gate(at, GateStatus.model_validate_json(status.data))

    def _on_state(self, side: str, state: JointState, at: float, unseen: int) -> None:
        self._listener.measure(side, np.array(state.position[: self._joints]))

    def _on_arm(self, side: str, command: Any, at: float, unseen: int) -> None:
        self._listener.command_arm(side, at, np.array(command.cmd, float), unseen)

    def _on_gripper(self, side: str, command: Any, at: float, unseen: int) -> None:
        self._listener.command_gripper(side, at, command.cmd)
