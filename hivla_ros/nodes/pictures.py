"""Each camera's newest frame. One that is never asked for wakes nothing and is never copied."""

import time
from collections.abc import Sequence

from hivla_ros.contract.arrays import Images
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.topics import Topic
from hivla_ros.nodes.base import TopicNode
from hivla_ros.nodes.images import raw_pixels
from hivla_ros.nodes.messages import raw_stamp


class Pictures:
    def __init__(self, node: TopicNode, topic: Topic, cameras: Sequence[str]) -> None:
        self._max_age = topic.max_age
        self._mailboxes = {camera: node.mailbox(topic.of(camera), raw=True) for camera in cameras}
        self._newest: dict[str, bytes] = {}

    @property
    def all_seen(self) -> bool:
        self._collect()
        return len(self._newest) == len(self._mailboxes)

    def latest(self) -> tuple[Images, list[float]]:
        """Read-only pictures and their capture times, or an error that names a stale camera."""
        self._collect()
        images, times = {}, []
        for camera in self._mailboxes:
            raw = self._newest.get(camera)
            if raw is None or time.monotonic() - (at := raw_stamp(raw)) > self._max_age:
                raise HivlaError(
                    f'{camera} has sent no picture for {self._max_age} s. Check the camera.'
                )
            images[camera] = raw_pixels(raw)
            times.append(at)
        return images, times

    def _collect(self) -> None:
        for camera, mailbox in self._mailboxes.items():
            if raw := mailbox.take():
                self._newest[camera] = raw
