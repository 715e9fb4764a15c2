"""What every kind of camera delivers, and which of its frames may be published."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, Literal

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.rig.description import Camera

_MAX_AGE = topics.CAMERA_INFO.max_age
_OFFSETS_KEPT = 150
_RATE_WINDOW = 5.0
_OUTAGE = 1.0
"""A longer gap is reported as a loss, and does not count against the rate."""
RATE_TOLERANCE = 0.2


class BadFrameError(HivlaError):
    """The message follows the camera's name, as in `cam_high sends ...`."""


@dataclass(frozen=True)
class Lens:
    """In pixels, with the distortion as `camera_info` names it."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0.0,) * 5
    model: str = 'plumb_bob'

    @classmethod
    def pinhole(cls, camera: Camera) -> 'Lens':
        focal = camera.focal_length
        return cls(focal, focal, (camera.width - 1) / 2, (camera.height - 1) / 2)

    @property
    def is_calibrated(self) -> bool:
        """Drivers send zeros when they have no calibration."""
        values = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        return all(map(math.isfinite, values)) and min(self.fx, self.fy) > 0


@dataclass(frozen=True)
class Frame:
    data: Any
    """The picture's bytes, in whatever form they came."""
    arrived_at: float
    """On the monotonic clock."""
    stamp: float = 0.0
    """In seconds on `clock`, or 0 if there is none."""
    clock: Literal['wall', 'device'] = 'device'
    number: int | None = None


class FrameCheck:
    """Refuses repeated and late frames, and gives the others a capture time.

    A camera on this host's USB has no queue in which a frame could grow old, so there
    `stamps_may_be_wrong`: an old stamp is the clock's fault. On a topic it may be the truth.
    """

    def __init__(self, stamps_may_be_wrong: bool) -> None:
        self._stamps_may_be_wrong = stamps_may_be_wrong
        self._last: Frame | None = None
        self._offsets: deque[float] = deque(maxlen=_OFFSETS_KEPT)
        self._captured_at = -math.inf

    def capture_time(self, frame: Frame, wall_ahead: float) -> float:
        """Monotonic, and later than the last. `wall_ahead` is wall time minus monotonic time."""
        last, self._last = self._last, frame
        if last is not None:
            _refuse_repeat(frame, last)
            if frame.stamp < last.stamp:  # The counter wrapped, or the clock was set.
                self._offsets.clear()
        captured_at = self._estimate(frame, wall_ahead)
        if frame.arrived_at - captured_at > _MAX_AGE:
            raise BadFrameError(
                f'sends pictures whose stamps are over {_MAX_AGE} s old. They are late, or the '
                "publisher's clock is behind: check the load, and run chrony on both hosts."
            )
        self._captured_at = max(captured_at, self._captured_at + 1e-4)
        return self._captured_at

    def _estimate(self, frame: Frame, wall_ahead: float) -> float:
        if not 0 < frame.stamp < math.inf:
            return frame.arrived_at
        self._offsets.append(frame.arrived_at - frame.stamp)
        if frame.clock == 'wall':
            age = frame.arrived_at - (frame.stamp - wall_ahead)
            if age >= 0 and (age <= _MAX_AGE or not self._stamps_may_be_wrong):
                return frame.arrived_at - age
        # The quickest recent frame ties an unknown clock to ours, and follows its drift.
        return frame.stamp + min(self._offsets)


def _refuse_repeat(frame: Frame, last: Frame) -> None:
    for what, repeated in (
        ('frame number', frame.number is not None and frame.number == last.number),
        ('stamp', frame.stamp and frame.stamp == last.stamp),
        ('picture, byte for byte', frame.data == last.data),
    ):
        if repeated:
            raise BadFrameError(
                f'is frozen: it repeats the same {what}. Uncover it, or restart or replug it.'
            )


class RateWatch:
    """Counts good frames, and speaks once each time that their rate goes wrong."""

    def __init__(self, rate: int) -> None:
        self._rate, self._was_right = rate, True
        self._since, self._last, self._count = -math.inf, -math.inf, 0

    def count(self, now: float) -> str:
        """A warning to follow the camera's name, or nothing."""
        after_outage, self._last = now - self._last > _OUTAGE, now
        if after_outage:
            self._since, self._count = now, 0
            return ''
        self._count += 1
        if (span := now - self._since) < _RATE_WINDOW:
            return ''
        received, expected, was_right = self._count, round(self._rate * span), self._was_right
        self._since, self._count = now, 0
        self._was_right = abs(received / expected - 1) <= RATE_TOLERANCE
        if self._was_right or not was_right:
            return ''
        remedy = (
            "Check the driver's profile, the USB link, the exposure and the machine's load."
            if received < expected
            else "Make the driver's profile and the rig file's rate agree."
        )
        return (
            f'gave {received} pictures in {span:.0f} s, where its rate of {self._rate} '
            f'should give {expected}. {remedy}'
        )
