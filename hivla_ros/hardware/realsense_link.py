"""Keeps one RealSense camera streaming: when to reopen it, reset it, and give up."""

import functools
import logging
from collections.abc import Callable

from hivla_ros.hardware.camera_decoding import decode_raw
from hivla_ros.hardware.camera_frames import Frame
from hivla_ros.hardware.camera_output import CameraOutput
from hivla_ros.hardware.realsense_process import (
    START_TIME,
    Approach,
    Failed,
    Opened,
    Report,
    StreamProcess,
    Waiting,
)
from hivla_ros.rig.description import Camera

log = logging.getLogger(__name__)
STALL_TIME = 1.0
FIRST_FRAME_TIME = 5.0
PAUSES = (0.0, 1.0, 2.0, 4.0, 8.0, 15.0)
"""Before each retry. When they are used up, the camera is left alone until it is replugged."""
_RESET_ON_RETRIES = (2, 4)
_PROVEN_TIME = 10.0


class RealSenseLink:
    """Waiting for a camera that is not attached uses up no retries."""

    def __init__(
        self,
        output: CameraOutput,
        start: Callable[[str, Camera, Approach], StreamProcess] = StreamProcess,
    ) -> None:
        self._output, self._start = output, start
        self._process: StreamProcess | None = None
        self._approach: Approach = 'open'
        self._retries, self._opened_at = 0, 0.0
        self._deadline = 0.0
        """For the process to show progress or, with none running, for the next to start."""

    def take(self, timeout: float) -> Report | None:
        """The next report. With no stream it returns at once."""
        return self._process.take(timeout) if self._process else None

    @property
    def is_pausing(self) -> bool:
        return self._process is None

    def step(self, report: Report | None, now: float, wall_ahead: float) -> None:
        if self._process is None:
            if now >= self._deadline:
                name, camera = f'camera_{self._output.name}', self._output.camera
                self._process = self._start(name, camera, self._approach)
                self._deadline = now + START_TIME
        elif isinstance(report, Failed):
            self._retry(report, now)
        elif isinstance(report, Waiting):
            self._on_waiting(report, now)
        elif isinstance(report, Opened):
            self._opened_at, self._deadline = now, now + FIRST_FRAME_TIME
            self._output.calibrate(report.lens)
            if report.warning:
                log.warning('%s %s', self._output.name, report.warning)
        elif report is not None and self._publish(report, wall_ahead):
            self._deadline = now + STALL_TIME
            if now - self._opened_at > _PROVEN_TIME:
                self._retries = 0
        elif now > self._deadline:
            self._retry(Failed('sends no new pictures. Check its cable and hub.', True), now)

    def close(self) -> None:
        if self._process is not None:
            self._process.close()
        self._process = None

    def _publish(self, frame: Frame, wall_ahead: float) -> bool:
        width, height = self._output.camera.width, self._output.camera.height
        decode = functools.partial(decode_raw, frame.data, 'rgb8', width, height, 3 * width)
        return self._output.offer(frame, decode, wall_ahead)

    def _on_waiting(self, report: Waiting, now: float) -> None:
        self._deadline = now + START_TIME
        if report.reason:
            self._output.warn(report.reason, now)
        if report.unplugged and self._approach == 'after_replug':
            self._retries = 0

    def _retry(self, failure: Failed, now: float) -> None:
        self._output.warn(failure.reason, now)
        self.close()
        self._retries += 1
        self._deadline = now + PAUSES[min(self._retries, len(PAUSES)) - 1]
        if self._retries > len(PAUSES):
            self._approach = 'after_replug'
            self._output.warn(
                f'still fails after {len(PAUSES)} retries. Mend the cause, then unplug it for 5 s '
                'or start again.',
                now,
            )
        elif failure.reset_may_help and self._retries in _RESET_ON_RETRIES:
            self._approach = 'reset'
            self._output.warn('is being reset.', now)
        else:
            self._approach = 'open'
