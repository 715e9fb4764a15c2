"""Time for recordings: the wall clock's dates, without its jumps."""

_JUMP = 50_000_000
_USUAL_DELAY = 500_000_000


class SteadyClock:
    """ROS stamps follow the wall clock, which NTP may step. All values are nanoseconds."""

    def __init__(self, wall: int, monotonic: int) -> None:
        self._offset, self._stepped = wall - monotonic, 0
        self._suspected, self._other_step = False, 0
        """The step before this one, or the next while it is only suspected."""

    def now(self, wall: int, monotonic: int) -> int:
        step = wall - monotonic - self._offset
        differs = abs(step - self._stepped) > _JUMP
        # Once may be a hold-up between the readings of the two clocks.
        if differs and self._suspected:
            self._stepped, self._other_step = step, self._stepped
        elif differs:
            self._other_step = step
        self._suspected = differs and not self._suspected
        return monotonic + self._offset

    def of_stamp(self, stamp: int, now: int) -> int:
        """Until the wall clock is stepped, this is the stamp itself.

        A message that was on its way at the step was stamped on the other side of it.
        """
        times = stamp - self._stepped, stamp - self._other_step
        return next((at for at in times if -_JUMP <= now - at <= _USUAL_DELAY), times[0])
