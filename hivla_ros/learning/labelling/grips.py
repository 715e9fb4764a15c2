"""Finds when each gripper holds something, in any units and with no kinematics.

Fingers that are told to close, and stop short, hold something.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Event

ClosedAt = Literal['low', 'high']
_GRIPPER = re.compile(r'[\W_]*(gripper|jaw|claw).*', re.IGNORECASE)
# These are shares of a gripper's travel.
_SWING, _SQUEEZE, _STIR, _AT_REST, _THINNEST, _HELD_FROM_THE_START = (
    0.25,
    0.08,
    0.05,
    0.02,
    0.06,
    0.2,
)
_REST_SECONDS, _SHORTEST_CARRY, _LONGEST_LAG = 0.15, 0.3, 0.4


@dataclass(frozen=True)
class Carry:
    hand: int
    grasp: int
    """The frame at which the fingers stop on the thing; 0 if they held it from the start."""
    release: int
    """The first frame without it, or the episode's length."""
    told: tuple[int, int]
    """When the gripper was told to close, and to open again."""
    dropped: bool = False


class _Scale(NamedTuple):
    """Values when closed and when open."""

    told: tuple[float, float]
    measured: tuple[float, float]

    @property
    def shared(self) -> bool:
        """Only then can a command be compared with what was measured."""
        return self.told == self.measured


class Grips:
    """Learns the grippers' scales from episodes that have the same joints."""

    def __init__(
        self,
        episodes: Sequence[Episode],
        named: Sequence[str] = (),
        closed_at: ClosedAt | None = None,
    ) -> None:
        joints = episodes[0].joints
        if unknown := [name for name in named if name not in joints]:
            raise BadInputError(f'There is no joint {unknown[0]!r}. Choose from: {joints}.')
        self._columns = [
            column
            for column, name in enumerate(joints)
            if (name in named if named else _GRIPPER.search(name))
        ]
        self.arms = [_GRIPPER.sub('', joints[column]) or joints[column] for column in self._columns]
        self._scales = [_learn_scale(episodes, column, closed_at) for column in self._columns]
        travels = [abs(scale.told[1] - scale.told[0]) if scale else 0 for scale in self._scales]
        for hand, travel in enumerate(travels):
            if travel < _SWING * max(travels):  # Beside one that is used, this is only drift.
                self._scales[hand] = None
        self._feels_things = any(self._squeezes(episode) for episode in episodes)

    def openings(self, episode: Episode, hand: int) -> tuple[Array, Array] | None:
        """As told and as measured, from 0 when closed to 1. None for a gripper that is not used."""
        column, scale = self._columns[hand], self._scales[hand]
        if stops := _known_stops(episode, column):
            scale = _Scale(stops, stops)
        if scale is None:
            return None
        told = _share(episode.actions[:, column], scale.told)
        return np.clip(told, 0, 1), _share(episode.states[:, column], scale.measured)

    def carries(self, episode: Episode) -> list[Carry]:
        found = self._squeezes(episode) if self._feels_things else self._closed_moves(episode)
        return sorted(found, key=lambda carry: (carry.grasp, carry.hand))

    def events(self, episode: Episode) -> list[Event]:
        events = []
        for carry in self.carries(episode):
            arm = self.arms[carry.hand]
            if carry.grasp:
                events.append(Event(carry.grasp, arm, 'pick'))
            if carry.release < len(episode):
                events.append(Event(carry.release, arm, 'drop' if carry.dropped else 'place'))
        return sorted(events, key=lambda event: event.frame)

    def _squeezes(self, episode: Episode) -> list[Carry]:
        found: list[Carry] = []
        for hand, scale in enumerate(self._scales):
            if not (scale and scale.shared and (openings := self.openings(episode, hand))):
                continue
            found += _holds(hand, *openings, episode.rate)
        return found

    def _closed_moves(self, episode: Episode) -> list[Carry]:
        """Cloth and paper do not stop the fingers. An arm that closes, moves and opens had one."""
        found = []
        for hand, column in enumerate(self._columns):
            if not (openings := self.openings(episode, hand)):
                continue
            told, measured = openings
            arm = episode.states[:, self._columns[hand - 1] + 1 if hand else 0 : column]
            for start, end in closures(told):
                if not start or end == len(episode):
                    continue
                grasp = start + _first(measured[start:end] < measured[start:end].min() + _AT_REST)
                release = grasp + _first(_reopened(measured[grasp:]))
                moved = (
                    not arm.size
                    or np.ptp(arm[grasp:release], axis=0).max() > 0.1 * np.ptp(arm, axis=0).max()
                )
                if moved and release - grasp >= _SHORTEST_CARRY * episode.rate:
                    found.append(Carry(hand, grasp, release, (start, end)))
        return found


def _holds(hand: int, told: Array, measured: Array, rate: float) -> Iterator[Carry]:
    squeeze, free_from = measured - told, 0
    blocked = _at_rest(measured, rate) & (measured > _THINNEST) & (squeeze > _SQUEEZE)
    for start, end in closures(told):
        # Fingers that have yet to obey are at rest too.
        began = measured < measured[start] - _STIR if start else measured > _HELD_FROM_THE_START
        stopped = start + _first((blocked & began)[start:end])
        if start < free_from or stopped == end:
            continue
        # What twists in a grip pries the fingers apart, so only the squeeze's end is a release.
        eased = stopped + _first(squeeze[stopped:] < _SQUEEZE / 2)
        dropped = bool(eased < end and measured[eased] < measured[stopped] - _SQUEEZE)
        if dropped:
            release = stopped + _first(measured[stopped:] < measured[eased] + _STIR)
        else:
            release = eased - 1 + _first(_reopened(measured[eased - 1 :]))
            if release > max(end, eased) + _LONGEST_LAG * rate:  # They had been pried open.
                release = max(end, eased)
        free_from = release
        yield Carry(hand, stopped if start else 0, release, (start, max(end, eased)), dropped)


def closures(told: Array) -> list[tuple[int, int]]:
    """From each swing towards closed until the next towards open, however far they go."""
    edges, extreme = [0] if told[0] < 0.5 else [], float(told[0])
    for frame, value in enumerate(told.tolist()):
        extreme = min(extreme, value) if len(edges) % 2 else max(extreme, value)
        if abs(value - extreme) > _SWING:
            edges.append(frame)
            extreme = value
    return list(zip(edges[::2], [*edges[1::2], len(told)], strict=False))


def _first(happens: Array) -> int:
    return int(happens.argmax()) if happens.any() else len(happens)


def _reopened(measured: Array) -> Array:
    return measured > np.minimum.accumulate(measured) + _STIR


def _share(values: Array, ends: tuple[float, float]) -> Array:
    return (values.astype(float) - ends[0]) / (ends[1] - ends[0])


def _at_rest(measured: Array, rate: float) -> Array:
    """True where it stays put for a moment from then on."""
    steps, resting = max(1, round(_REST_SECONDS * rate)), np.zeros(len(measured), bool)
    if len(measured) > steps:
        windows = np.lib.stride_tricks.sliding_window_view(measured, steps + 1)
        resting[:-steps] = np.ptp(windows, axis=1) < _AT_REST
    return resting


def _known_stops(episode: Episode, column: int) -> tuple[float, float] | None:
    stops = dict(episode.gripper_stops) if episode.gripper_convention == 'servo_angle' else {}
    if episode.rig and not stops:
        stops = {f'{side}_gripper': arm.gripper for side, arm in episode.rig.arms.items()}
    found = stops.get(episode.joints[column])
    return (found.closed, found.open) if found else None


def _learn_scale(
    episodes: Sequence[Episode], column: int, closed_at: ClosedAt | None
) -> _Scale | None:
    if stops := _known_stops(episodes[0], column):
        return _Scale(stops, stops)
    told = np.concatenate([episode.actions[:, column] for episode in episodes]).astype(float)
    measured = np.concatenate([episode.states[:, column] for episode in episodes]).astype(float)
    (low, high), (least, most) = (np.percentile(v, [1, 99]).tolist() for v in (told, measured))
    if low == high or least == most or high - low < 10 * np.median(abs(np.diff(told))):
        return None  # Constant, or nothing but noise.
    margin, agree = _SWING * (high - low), np.corrcoef(told, measured)[0, 1] > 0
    if agree and low - margin <= least and most <= high + margin and most - least > margin:
        ends = low, high
        shares = _share(told, ends), _share(measured, ends)
        if (closed_at or _blocked_end(*shares, episodes[0].rate)) == 'high':
            ends = high, low
        return _Scale(ends, ends)
    reads = (least, most) if agree else (most, least)
    return _Scale((high, low), reads[::-1]) if closed_at == 'high' else _Scale((low, high), reads)


def _blocked_end(told: Array, measured: Array, rate: float) -> ClosedAt:
    """Most grippers read low when closed, so it takes a wide gap to say otherwise."""
    gaps = (measured - told)[_at_rest(measured, rate) & _at_rest(told, rate)]
    short_of_high, short_of_low = np.percentile(gaps, [5, 95]) * (-1, 1) if gaps.size else (0, 0)
    return 'high' if short_of_high > max(0.3, 2 * short_of_low) else 'low'
