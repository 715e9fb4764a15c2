"""When to ask a policy, what to tell it of the motion under way, and when its answer plays."""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import MAX_OBSERVATION_AGE, ExecutionStatus, Method
from hivla_ros.contract.settings import ControllerSettings
from hivla_ros.contract.topics import ACTION_CHUNK, TICK
from hivla_ros.control.blending import Chunk
from hivla_ros.control.execution_choice import MAX_DELAY, Traits, choose, refuse_unsuitable

MAX_HORIZON = 5.0
"""Rows further ahead than this many seconds are never played."""
SETTLE = 0.1
"""In stop-and-go, how long the arms and pictures get to catch up before the next observation."""
FADE = 0.2
"""How long a repeatable policy's new chunk takes to outweigh the last one altogether."""
_REMEMBERED, _HYSTERESIS = 8, 1.15
_LEAST_SLACK, _MOST_SLACK = 0.4, 5.0


@dataclass(frozen=True)
class Request:
    method: Method
    observed_at: float
    playing: Array
    """The goals in force, at the policy's rate from `observed_at` until they run out."""
    frozen: int
    """How many of them are expected to have been played when the answer comes."""

    @property
    def advance(self) -> Array:
        """How far the goals will have moved by then."""
        return self.playing[min(self.frozen, len(self.playing) - 1)] - self.playing[0]


def prefix_weights(frozen: int, overlap: int) -> Array:
    """Real-time chunking's soft mask: 1 for frozen rows, then falling exponentially towards 0."""
    linear = (overlap - np.arange(overlap)) / (overlap - min(frozen, overlap) + 1)
    return np.where(linear >= 1, 1.0, linear * np.expm1(np.minimum(linear, 1)) / math.expm1(1))


def _rows_due(seconds: float, rate: float) -> int:
    return math.floor(seconds * rate + 1e-6) + 1


class Execution:
    """For one policy, with one request in flight at a time."""

    def __init__(self, settings: ControllerSettings, traits: Traits) -> None:
        refuse_unsuitable(settings, traits)
        self._settings, self._traits = settings, traits
        self._delays = deque([traits.delay] * _REMEMBERED, maxlen=_REMEMBERED)
        self._timely = deque([traits.delay], maxlen=_REMEMBERED)
        self._playing: Chunk | None = None
        self._method, self._reason = choose(settings, traits, traits.delay)
        self._age_limits = deque([self._age_limit()], maxlen=2)
        self._asked_at = -math.inf

    @property
    def delay(self) -> float:
        """A little over the usual one, and unmoved by a slow call or two."""
        return sorted(self._delays)[int(0.7 * len(self._delays))]

    @property
    def status(self) -> ExecutionStatus:
        return ExecutionStatus(
            method=self._method,
            reason=self._reason,
            delay=round(self.delay, 2),
            horizon=round(self._traits.horizon, 2),
            interval=round(self._interval(self.delay), 2),
            # A lower limit waits one chunk, or it might reach the gate before the chunk does.
            max_observation_age=max(self._age_limits),
        )

    def restart(self) -> None:
        self._playing, self._asked_at = None, -math.inf

    def is_due(self, now: float) -> bool:
        if self._method == 'stop_and_go':
            return now >= self._rests_at + SETTLE
        return now >= self._asked_at + self._spacing() - TICK / 2

    def ask(self, observed_at: float) -> Request:
        # Observations come on ticks. Keeping to the schedule gives rates that do not divide 50.
        on_schedule = self._asked_at + self._spacing()
        self._asked_at = on_schedule if abs(observed_at - on_schedule) < TICK else observed_at
        rate, playing = self._traits.rate, np.empty((0, 0))
        if self._method in ('rtc', 'trained_prefix', 'roll_forward') and self._playing:
            playing = self._playing.ahead(observed_at, rate)
        frozen = _rows_due(self.delay, rate)
        if self._method == 'trained_prefix':
            frozen = min(frozen, self._traits.max_prefix)
        return Request(self._method, observed_at, playing, frozen)

    def answer(self, request: Request, rows: Array, now: float) -> Chunk:
        """The policy's rows as a chunk, in which row i is due i / rate after the observation."""
        rate, playing, start = self._traits.rate, request.playing, request.observed_at
        rows = rows[: max(2, int(MAX_HORIZON * rate) + 1)]
        self._traits = replace(self._traits, horizon=(len(rows) - 1) / rate)
        elapsed = now - start
        # Rows are skipped only for the time in which the arms had goals to follow.
        followed = min(elapsed, max(0.0, self._rests_at - start))
        lead_in = np.repeat(rows[:1], int((elapsed - followed) * rate + 1e-6), 0)
        if len(playing) and request.method == 'roll_forward':
            # Row 0 is for the state that the policy was told of, so it waits for that moment.
            told = min(request.frozen, len(playing) - 1)
            lead_in = np.concatenate([playing[:told], lead_in])
        elif len(playing) and request.method == 'rtc' and not self._traits.steerable:
            # With one step from observation to chunk, forward-only guidance comes down to this.
            overlap = min(len(playing), len(rows), _rows_due(followed + FADE, rate))
            weights = prefix_weights(_rows_due(followed, rate), overlap)
            rows, shared = rows.copy(), slice(len(weights))
            rows[shared] += weights[:, None] * (playing[shared] - rows[shared])
        self._playing = Chunk(np.concatenate([lead_in, rows]), start, rate).no_finer_than_the_tick()
        return self._playing

    def measure(self, delay: float) -> None:
        self._delays.append(min(delay, MAX_DELAY))
        # A hung call must not loosen the very limit that caught it.
        if delay <= max(self._age_limits):
            self._timely.append(delay)
        settings, traits, delay = self._settings, self._traits, self.delay
        nearby = [choose(settings, traits, delay * scale)[0] for scale in (1, _HYSTERESIS)]
        if self._method not in nearby or self._method == nearby[0]:
            self._method, self._reason = choose(settings, traits, delay)
        self._age_limits.append(self._age_limit())

    @property
    def _rests_at(self) -> float:
        return self._playing.ends_at if self._playing else -math.inf

    def _spacing(self) -> float:
        period, horizon = 1 / self._settings.inference_rate, self._traits.horizon
        if self._method == 'newest' and self._traits.samples:
            # Each new draw may change its mind, so one is followed for as long as is safe.
            return max(period, min(horizon / 2, horizon - 2 * self.delay))
        return period

    def _interval(self, delay: float) -> float:
        if self._method == 'stop_and_go':
            return delay + self._traits.horizon + SETTLE
        return max(self._spacing(), delay)

    def _age_limit(self) -> float:
        """The age that an observation reaches in normal running, and room for one slow call."""
        slack = min(max(_LEAST_SLACK, 4 * self.delay, *self._timely), _MOST_SLACK)
        interval = self._interval(max(self.delay, self._timely[-1]))
        age = math.ceil(10 * (interval + self.delay + slack) - 1e-6) / 10
        return min(max(age, ACTION_CHUNK.max_age), MAX_OBSERVATION_AGE)
