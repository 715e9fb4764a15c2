"""One real camera: a RealSense by its serial, or another program's image topic."""

import time

from rclpy.executors import SingleThreadedExecutor

from hivla_ros.contract.errors import BadInputError
from hivla_ros.hardware.camera_output import CameraOutput
from hivla_ros.hardware.realsense_link import RealSenseLink
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.camera_publisher import CameraPublisher
from hivla_ros.nodes.camera_topic import CameraTopic

_WAIT = 0.1


class CameraNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        real = {each: camera for each, camera in self.rig.cameras.items() if camera.is_real}
        own = name.removeprefix('camera_')
        if own not in real:
            raise BadInputError(
                f'The rig has no camera {own!r} with a serial or a topic. It has {list(real)}.'
            )
        output = CameraOutput(own, real[own], CameraPublisher(self, own))
        self._link = RealSenseLink(output) if real[own].serial else None
        self._topic = CameraTopic(self, output) if real[own].topic else None

    def spin_once(self, executor: SingleThreadedExecutor) -> None:
        if self._link is None:
            super().spin_once(executor)
            return
        report, now = self._link.take(_WAIT), time.monotonic()
        self._link.step(report, now, time.time() - now)
        executor.spin_once(timeout_sec=_WAIT if self._link.is_pausing else 0)

    def close(self) -> None:
        if self._link is not None:
            self._link.close()
