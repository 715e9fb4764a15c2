"""The twin in real time: it stands in for the arm drivers and the cameras."""

import functools
import itertools
import time

from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import Hands, TwinFault, TwinState
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.camera_publisher import CameraPublisher
from hivla_ros.nodes.messages import to_stamp
from hivla_ros.nodes.plain_face import PlainFace
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.policies import open_scene
from hivla_ros.sim.workcell import Workcell

_MAX_CATCH_UP = 0.1


class TwinNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._seed, self._lag = self.settings.seed, 0.0
        scene = open_scene(self.settings, self.rig)
        self._cell = Workcell(self.rig, self.settings.twin, self._seed, scene)
        self._twin = self._cell.twin
        self._start_cameras(
            [name for name, camera in self.rig.cameras.items() if not camera.is_real]
        )
        if self.settings.twin.xs_sdk:
            from hivla_ros.nodes.xs_face import XsFace

            self._exchange = XsFace(self, self._cell).exchange
        else:
            self._exchange = PlainFace(self, self._cell).exchange
        uses_clock = self.get_parameter('use_sim_time').value
        self._clock_out = self.create_publisher(Clock, '/clock', 1) if uses_clock else None
        self._publish_state = self.event_publisher(topics.SIM_STATE)
        self.subscribe(topics.SIM_RESET, self._on_reset)
        self.on_event(topics.SIM_FAULT, TwinFault, self._cell.inject)
        self.on_event(topics.SIM_HANDS, Hands, self._cell.operator.hear)
        self._started_at = self._stepped_at = time.monotonic()
        self.every(topics.SIM_JOINT_STATES.period, self._step)
        self.every(topics.SIM_STATE.period, self._report_state)

    def _start_cameras(self, names: list[str]) -> None:
        if not names:
            return
        cameras = TwinCameras(self._twin)
        # The first picture compiles shaders, which is slow.
        first = {name: cameras.render(name).copy() for name in names}

        def still(name: str) -> Array:
            first[name][0, 0] += 1  # So that no policy's cache knows it.
            return first[name]

        picture = still if self.settings.twin.still_pictures else cameras.render
        # The cameras take turns, so that joints and commands never wait for more than one picture.
        turns = itertools.cycle([(name, CameraPublisher(self, name)) for name in names])

        def capture() -> None:
            name, publisher = next(turns)
            if name not in self._cell.stalled_cameras:
                publisher.publish(self._catch_up(), functools.partial(picture, name))

        self.every(topics.IMAGE.period / len(names), capture)

    def _catch_up(self) -> float:
        now = time.monotonic()
        skipped = max(0.0, now - self._started_at - self._twin.time - _MAX_CATCH_UP)
        self._started_at += skipped
        self._lag += skipped
        self._twin.step(now - self._started_at)
        return now

    def _step(self) -> None:
        now = self._catch_up()
        self._cell.move_hands(now, min(now - self._stepped_at, _MAX_CATCH_UP))
        self._stepped_at = now
        self._exchange(now)
        if self._clock_out:
            # The twin keeps to the wall clock, and so do all stamps.
            self._clock_out.publish(Clock(clock=to_stamp(now)))

    def _on_reset(self, message: String) -> None:
        if message.data.isdecimal() and len(message.data) < 20:
            self._seed, self._started_at = int(message.data), time.monotonic()
            self._cell.reset(self._seed)

    def _report_state(self) -> None:
        twin = self._twin
        self._publish_state(
            TwinState(
                seed=self._seed, placed=twin.placed(), qpos=twin.data.qpos.tolist(), lag=self._lag
            )
        )
