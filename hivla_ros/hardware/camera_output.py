"""The last step for any real camera: publish its good frames, and say once what is wrong."""

import logging
import math
import re
from collections.abc import Callable
from typing import Protocol

from hivla_ros.contract.arrays import Array
from hivla_ros.hardware.camera_frames import BadFrameError, Frame, FrameCheck, Lens, RateWatch
from hivla_ros.rig.description import Camera

log = logging.getLogger(__name__)
_HEALTHY_TIME = 1.0


class Publisher(Protocol):
    def calibrate(self, lens: Lens) -> None: ...

    def publish(self, captured_at: float, picture: Callable[[], Array]) -> None: ...


class CameraOutput:
    def __init__(self, name: str, camera: Camera, publisher: Publisher) -> None:
        self.name, self.camera, self._publisher = name, camera, publisher
        self._check = FrameCheck(stamps_may_be_wrong=bool(camera.serial))
        self._rate = RateWatch(camera.rate)
        self._said: set[str] = set()
        self._troubled_at = -math.inf

    def calibrate(self, lens: Lens | None) -> None:
        if lens is not None and lens.is_calibrated:
            self._publisher.calibrate(lens)

    def offer(self, frame: Frame, decode: Callable[[], Array], wall_ahead: float) -> bool:
        """Whether it went out. It is decoded even with no reader, since that may show it is bad."""
        now = frame.arrived_at
        try:
            picture = decode()
            captured_at = self._check.capture_time(frame, wall_ahead)
        except BadFrameError as error:
            self.warn(str(error), now)
            return False
        self._publisher.publish(captured_at, lambda: picture)
        if self._said and now - self._troubled_at > _HEALTHY_TIME:
            self._said.clear()
            log.info('%s is sending pictures.', self.name)
        if wrong_rate := self._rate.count(now):
            log.warning('%s %s', self.name, wrong_rate)
        return True

    def warn(self, problem: str, now: float) -> None:
        """Each kind of problem is logged once, until the camera has been well again."""
        self._troubled_at, kind = now, re.sub(r'\d+', '', problem)
        if kind not in self._said:
            self._said.add(kind)
            log.warning('%s %s', self.name, problem)
