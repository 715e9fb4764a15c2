"""Publishes the rig's frames. It needs `tf2_msgs`, which the pip wheels of ROS lack."""

from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from hivla_ros.contract.arrays import Array
from hivla_ros.dashboard.frames import Frames, Transform
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.messages import to_stamp


class TfPublisher:
    def __init__(self, node: StackNode) -> None:
        self._frames = Frames(node.rig)
        self._messages: dict[str, TransformStamped] = {}
        self._moving = node.create_publisher(TFMessage, '/tf', 100)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        fixed = [self._message(transform) for transform in self._frames.fixed]
        node.create_publisher(TFMessage, '/tf_static', latched).publish(TFMessage(transforms=fixed))

    @property
    def is_watched(self) -> bool:
        return bool(self._moving.get_subscription_count())

    def publish(self, pose: Array, measured_at: float) -> None:
        messages = [self._message(transform) for transform in self._frames.moving(pose)]
        stamp = to_stamp(measured_at)
        for message in messages:
            message.header.stamp = stamp
        self._moving.publish(TFMessage(transforms=messages))

    def _message(self, transform: Transform) -> TransformStamped:
        """Making a message costs more than filling it, so each is made once."""
        if (message := self._messages.get(transform.child)) is None:
            message = self._messages[transform.child] = TransformStamped()
            message.header.frame_id, message.child_frame_id = transform.parent, transform.child
        shift, turn = message.transform.translation, message.transform.rotation
        shift.x, shift.y, shift.z = transform.translation
        turn.x, turn.y, turn.z, turn.w = transform.rotation
        return message
