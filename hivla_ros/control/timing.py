"""The tick's schedule. It lies on the monotonic clock, which all processes of a host share."""

import math

from hivla_ros.contract.events import TickReport
from hivla_ros.contract.topics import TICK

LEAD = 0.003
"""Targets are sent this long before their tick, so that their way to the gate adds no jitter."""
SENSE_LEAD = 0.005
"""The arms are read this long before a tick, in time for teleop's target."""
POLICY_LEAD = 0.008
"""The same while a policy drives, in time for a quick one's chunk to make that tick's target."""


def next_tick(now: float) -> float:
    return (math.floor(now / TICK) + 1) * TICK


def due_at(arrival: float) -> float:
    """A target that comes just ahead of a tick waits for it. Any other goes out at once."""
    tick = next_tick(arrival)
    return tick if tick - arrival <= SENSE_LEAD else arrival


class TickMeter:
    """Measures commands against the schedule. One that is over half a period late is missed."""

    def __init__(self) -> None:
        self._last: tuple[str, int] | None = None
        self._lateness: list[float] = []
        self._missed = 0

    def record(self, epoch: str, now: float) -> None:
        tick = math.floor(now / TICK)
        lateness = now - tick * TICK
        skipped = tick - self._last[1] - 1 if self._last and self._last[0] == epoch else 0
        self._missed += max(0, skipped) + (lateness > TICK / 2)
        self._lateness.append(lateness)
        self._last = epoch, tick

    def take_report(self) -> TickReport:
        report = TickReport(lateness=self._lateness, missed=self._missed)
        self._lateness, self._missed = [], 0
        return report
