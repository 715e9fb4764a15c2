"""Reads a camera that another program owns, such as `realsense2_camera`."""

import time
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from hivla_ros.contract.arrays import Array
from hivla_ros.hardware.camera_decoding import check_size, decode_compressed
from hivla_ros.hardware.camera_frames import Frame, Lens
from hivla_ros.hardware.camera_output import CameraOutput
from hivla_ros.nodes.base import TopicNode
from hivla_ros.nodes.images import decode_image

_WATCH_PERIOD = 0.5
DISCOVERY_TIME = 5.0
_SILENCE = 1.0
_YEAR_2001 = 10**9
"""A stamp from before it counts from some boot or simulation, and is not the time of day."""
_IMAGE_TYPES = {'sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage'}


def matching_qos(publishers: list[Any]) -> QoSProfile:
    """Reliable where offered: on default settings, best effort loses many raw pictures."""
    reliable = ReliabilityPolicy.RELIABLE
    offered = all(publisher.qos_profile.reliability == reliable for publisher in publishers)
    return QoSProfile(depth=1, reliability=reliable if offered else ReliabilityPolicy.BEST_EFFORT)


class CameraTopic:
    def __init__(self, node: TopicNode, output: CameraOutput) -> None:
        self._node, self._output, self._topic = node, output, output.camera.topic
        base = self._topic.removesuffix('/compressed')
        self._kind = Image if base == self._topic else CompressedImage
        self._subscription: Any = None
        self._lens: Lens | None = None
        self._expected_by = time.monotonic() + DISCOVERY_TIME
        info = f'{base.rpartition("/")[0]}/camera_info'
        node.create_subscription(CameraInfo, info, self._on_info, qos_profile_sensor_data)
        node.every(_WATCH_PERIOD, self._watch)

    def _watch(self) -> None:
        publishers = [
            publisher
            for publisher in self._node.get_publishers_info_by_topic(self._topic)
            if publisher.topic_type == f'sensor_msgs/msg/{self._kind.__name__}'
        ]
        if publishers:
            self._subscribe(matching_qos(publishers))
        if (now := time.monotonic()) > self._expected_by:
            silent = f'sends nothing on {self._topic}. Check the camera and its driver.'
            self._output.warn(silent if publishers else self._no_publisher(), now)

    def _subscribe(self, qos: QoSProfile) -> None:
        if self._subscription is not None:
            if self._subscription.qos_profile.reliability == qos.reliability:
                return
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._node.create_subscription(
            self._kind, self._topic, self._on_image, qos
        )

    def _no_publisher(self) -> str:
        ours = self._node.get_namespace().rstrip('/') + '/cameras/'
        others = [
            name
            for name, kinds in sorted(self._node.get_topic_names_and_types())
            if _IMAGE_TYPES & set(kinds)
            and not name.startswith(ours)
            and self._node.count_publishers(name)
        ]
        others.sort(key=lambda name: name.split('/')[1] != self._topic.split('/')[1])
        return (
            f'has no publisher of {self._kind.__name__} on {self._topic}. Start its driver, or '
            f"correct the rig file's topic. Image topics found: {', '.join(others[:8]) or 'none'}."
        )

    def _on_info(self, info: CameraInfo) -> None:
        k, camera = info.k.tolist(), self._output.camera
        lens = Lens(k[0], k[4], k[2], k[5], tuple(info.d), info.distortion_model)
        if lens != self._lens and (info.width, info.height) == (camera.width, camera.height):
            self._lens = lens
            self._output.calibrate(lens)

    def _on_image(self, message: Image | CompressedImage) -> None:
        now, stamp = time.monotonic(), message.header.stamp
        self._expected_by = now + _SILENCE
        frame = Frame(
            data=message.data,
            arrived_at=now,
            stamp=stamp.sec + stamp.nanosec / 1e9,
            clock='wall' if stamp.sec > _YEAR_2001 else 'device',
        )
        self._output.offer(frame, lambda: self._decode(message), time.time() - now)

    def _decode(self, message: Image | CompressedImage) -> Array:
        if self._kind is CompressedImage:
            return decode_compressed(message.data, message.format, self._output.camera)
        if len(message.data):  # An empty message has a plainer fault than its size.
            check_size(message.width, message.height, self._output.camera)
        return decode_image(message)
