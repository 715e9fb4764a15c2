"""Keeps each camera's newest frame, and decodes only those that are asked for."""

import functools
import time
from collections.abc import Sequence

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from hivla_ros.contract.arrays import Images
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.topics import Topic
from hivla_ros.nodes.base import TopicNode
from hivla_ros.nodes.images import pixels
from hivla_ros.nodes.messages import from_stamp


class Pictures:
    def __init__(self, node: TopicNode, topic: Topic, cameras: Sequence[str]) -> None:
        self._cameras, self._max_age = cameras, topic.max_age
        self._newest: dict[str, bytes] = {}
        for camera in cameras:
            node.subscribe(
                topic.of(camera), functools.partial(self._newest.__setitem__, camera), raw=True
            )

    @property
    def all_seen(self) -> bool:
        return len(self._newest) == len(self._cameras)

    def latest(self) -> tuple[Images, list[float]]:
        """The pictures and their capture times, or an error that names a stale camera."""
        images, times = {}, []
        for camera in self._cameras:
            raw = self._newest.get(camera)
            message = deserialize_message(raw, Image) if raw else Image()
            times.append(from_stamp(message.header.stamp))
            if time.monotonic() - times[-1] > self._max_age:
                raise HivlaError(
                    f'{camera} has sent no picture for {self._max_age} s. Check the camera.'
                )
            images[camera] = pixels(message)
        return images, times
