"""One camera's three topics, for a real camera and the twin alike."""

import math
from collections.abc import Callable

import numpy as np
from sensor_msgs.msg import CameraInfo

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.hardware.camera_frames import Lens
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.images import blank_image, pixels
from hivla_ros.nodes.messages import to_stamp


class CameraPublisher:
    """Until `calibrate` is called, the lens is a pinhole with the rig file's field of view."""

    def __init__(self, node: StackNode, name: str) -> None:
        camera = node.rig.cameras[name]
        self._image = blank_image(camera.width, camera.height, f'hivla/{name}_optical')
        self._full, self._preview, self._calibration = (
            node.publisher(topic.of(name))
            for topic in (topics.IMAGE, topics.PREVIEW, topics.CAMERA_INFO)
        )
        self._preview_due = -math.inf
        self.calibrate(Lens.pinhole(camera))

    def calibrate(self, lens: Lens) -> None:
        projection = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]])
        self._info = CameraInfo(
            header=self._image.header, width=self._image.width, height=self._image.height,
            distortion_model=lens.model, d=list(lens.distortion),
            k=projection[:, :3].ravel(), r=np.eye(3).ravel(), p=projection.ravel(),
        )  # fmt: skip

    def publish(self, captured_at: float, picture: Callable[[], Array]) -> None:
        """`captured_at` is monotonic. `picture` gives RGB, and is called only for a subscriber."""
        self._image.header.stamp = self._info.header.stamp = to_stamp(captured_at)
        due = [self._full]
        if captured_at >= self._preview_due:
            period = topics.PREVIEW.period
            self._preview_due = max(self._preview_due + period, captured_at + period / 2)
            due.append(self._preview)
        if watched := [publisher for publisher in due if publisher.get_subscription_count()]:
            pixels(self._image)[...] = picture()
            for publisher in watched:
                publisher.publish(self._image)
        # Last, because the gate takes it as word that the picture went out.
        self._calibration.publish(self._info)
