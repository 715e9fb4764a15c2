"""Follows one stream of samples: their times, and what went wrong with them."""

from array import array
from collections.abc import Sequence

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.data.recording import cdr
from hivla_ros.data.recording.layout import StreamQuality

GAP_PERIODS = 2.5


class Stream:
    def __init__(self, rate: float) -> None:
        self.rate, self.times = rate, array('q')
        self.gaps = self.longest_gap = self.repeated = self.dropped = 0

    def add(self, at: int, data: bytes) -> bool:
        """Returns whether the sample is usable. One that is no later than the last is not."""
        if self.times and at <= self.times[-1]:
            self.repeated += 1
            return False
        try:
            self._take(data)
        except ValueError:
            self.dropped += 1
            return False
        if self.times:
            step = at - self.times[-1]
            self.gaps += step > GAP_PERIODS * cdr.GIGA / self.rate
            self.longest_gap = max(self.longest_gap, step)
        self.times.append(at)
        return True

    def _take(self, data: bytes) -> None:
        pass

    def quality(self) -> StreamQuality:
        span = (self.times[-1] - self.times[0]) / cdr.GIGA if self.times else 0
        return StreamQuality(
            count=len(self.times),
            rate=round((len(self.times) - 1) / span, 2) if span else 0.0,
            gaps=self.gaps,
            longest_gap=round(self.longest_gap / cdr.GIGA, 4),
            repeated=self.repeated,
            dropped=self.dropped,
        )


class JointStream(Stream):
    """Keeps positions in the header's joint order; velocities and efforts too, if all have them."""

    def __init__(self, rate: float, joints: Sequence[str]) -> None:
        super().__init__(rate)
        self._joints = list(joints)
        self._columns = {name: array('f') for name in cdr.Joints._fields[1:]}

    def _take(self, data: bytes) -> None:
        message = cdr.read_joints(data)
        order = [message.names.index(joint) for joint in self._joints]
        for name in list(self._columns):
            values = getattr(message, name)
            if len(values) == len(message.names) and (np.abs(values[order]) < 1e30).all():
                self._columns[name].frombytes(values[order].astype(np.float32).tobytes())
            elif name == 'positions':
                raise ValueError('a position is absent or not finite')
            else:
                del self._columns[name]

    def columns(self) -> dict[str, Array]:
        return {
            name: np.array(values, np.float32).reshape(-1, len(self._joints))
            for name, values in self._columns.items()
        }


class PictureStream(Stream):
    def __init__(self, rate: float) -> None:
        super().__init__(rate)
        self._last = b''
        self._unmatched: dict[int, bool] = {}
        """Times that have a picture (True) or a `camera_info` (False), but not yet both."""

    def add(self, at: int, data: bytes) -> bool:
        self._match(at, is_picture=True)
        return super().add(at, data)

    def announce(self, at: int) -> None:
        """Each picture has a `camera_info` with its stamp, and those are sent reliably."""
        self._match(at, is_picture=False)

    def _match(self, at: int, is_picture: bool) -> None:
        if self._unmatched.setdefault(at, is_picture) == is_picture:
            return
        # Both topics keep their order, so what is still unmatched before this will stay so.
        for earlier in [time for time in self._unmatched if time <= at]:
            had_picture = self._unmatched.pop(earlier)
            began = bool(self.times) and self.times[0] < earlier
            self.dropped += began and earlier < at and not had_picture

    def _take(self, data: bytes) -> None:
        jpeg = cdr.read_jpeg(data)
        self.repeated += jpeg == self._last
        self._last = jpeg
