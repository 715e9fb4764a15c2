"""The twin in real time: it stands in for the arm drivers and the cameras."""

import itertools
import time

import numpy as np
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import String

from hivla_ros.contract import topics
from hivla_ros.contract.events import TwinState
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.images import blank_image, pixels
from hivla_ros.nodes.messages import by_name, joint_message, to_stamp
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.twin import Twin

_MAX_CATCH_UP = 0.1


class CameraFeed:
    def __init__(self, node: StackNode, cameras: TwinCameras, name: str) -> None:
        self._cameras, self._name, self._frames = cameras, name, 0
        width, height = node.rig.cameras[name].width, node.rig.cameras[name].height
        self._image = blank_image(width, height, f'hivla/{name}_optical')
        focal, x, y = cameras.focal_length(name), (width - 1) / 2, (height - 1) / 2
        projection = np.array([[focal, 0, x, 0], [0, focal, y, 0], [0, 0, 1, 0]])
        self._info = CameraInfo(
            header=self._image.header, width=width, height=height, distortion_model='plumb_bob',
            d=[0.0] * 5, k=projection[:, :3].ravel(), r=np.eye(3).ravel(), p=projection.ravel(),
        )  # fmt: skip
        self._full, self._preview, self._calibration = (
            node.publisher(topic.of(name))
            for topic in (topics.IMAGE, topics.PREVIEW, topics.CAMERA_INFO)
        )

    def capture(self, now: float) -> None:
        self._frames += 1
        self._image.header.stamp = self._info.header.stamp = to_stamp(now)
        due = [self._full] + [self._preview] * (
            self._frames % (topics.IMAGE.rate // topics.PREVIEW.rate) == 0
        )
        if watched := [publisher for publisher in due if publisher.get_subscription_count()]:
            pixels(self._image)[...] = self._cameras.render(self._name)
            for publisher in watched:
                publisher.publish(self._image)
        self._calibration.publish(self._info)


class TwinNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._names, self._seed, self._lag = self.rig.joints, self.settings.seed, 0.0
        self._twin = Twin(self.rig, self._seed)
        cameras = TwinCameras(self._twin)
        for camera in self.rig.cameras:
            cameras.render(camera)  # The first picture compiles shaders, which is slow.
        self._started_at = time.monotonic()
        self._joint_states = self.publisher(topics.SIM_JOINT_STATES)
        self._publish_state = self.event_publisher(topics.SIM_STATE)
        self.subscribe(topics.SIM_JOINT_COMMAND, self._on_command)
        self.subscribe(topics.SIM_RESET, self._on_reset)
        # The cameras take turns, so that joints and commands never wait for more than one picture.
        feeds = itertools.cycle([CameraFeed(self, cameras, name) for name in self.rig.cameras])
        self.every(
            topics.IMAGE.period / len(self.rig.cameras),
            lambda: next(feeds).capture(self._catch_up()),
        )
        self.every(topics.SIM_JOINT_STATES.period, self._report_joints)
        self.every(topics.SIM_STATE.period, self._report_state)

    def _catch_up(self) -> float:
        now = time.monotonic()
        skipped = max(0.0, now - self._started_at - self._twin.time - _MAX_CATCH_UP)
        self._started_at += skipped
        self._lag += skipped
        self._twin.step(now - self._started_at)
        return now

    def _on_command(self, message: JointState) -> None:
        self._catch_up()
        goals = by_name(message.name, message.position, self._names)
        if np.isfinite(goals).all():
            self._twin.command(goals)

    def _on_reset(self, message: String) -> None:
        if message.data.isdecimal() and len(message.data) < 20:
            self._seed, self._started_at = int(message.data), time.monotonic()
            self._twin.reset(self._seed)

    def _report_joints(self) -> None:
        now = self._catch_up()
        self._joint_states.publish(joint_message(self._names, self._twin.joints, now))

    def _report_state(self) -> None:
        twin = self._twin
        self._publish_state(
            TwinState(
                seed=self._seed, placed=twin.placed(), qpos=twin.data.qpos.tolist(), lag=self._lag
            )
        )
