"""Divides an episode into subtasks: by the operator's marks, else by gripper events or pauses."""

import itertools
from collections.abc import Sequence
from typing import Literal

import numpy as np

from hivla_ros.data.episode import Episode, commands
from hivla_ros.data.labels import Event, Subtask

Split = Literal['events', 'carries']
MARKS = "the operator's marks"
_SHORTEST, _SHORTEST_LAST, _PAUSE = 0.2, 0.5, 0.5
"""In seconds."""
_SLOW, _TRAVELLED = 0.1, 0.05


def divide(episode: Episode, events: Sequence[Event], split: Split) -> tuple[list[Subtask], str]:
    """The subtasks, which have words only where the operator named them, and their origin."""
    if marked := _marked(episode):
        return marked, MARKS
    if not events:
        frames, origin = _pauses(episode), 'pauses in the motion'
    elif split == 'events':
        frames, origin = [event.frame for event in events], 'gripper events'
    else:
        frames, origin = _ends_of_carries(events), 'gripper events, one subtask for each carry'
    starts = [0]
    for frame in frames:
        gaps = (frame - starts[-1]) / episode.rate, (len(episode) - frame) / episode.rate
        if gaps[0] >= _SHORTEST and gaps[1] >= _SHORTEST_LAST:
            starts.append(frame)
    return [Subtask(*span) for span in itertools.pairwise([*starts, len(episode)])], origin


def events_in(subtask: Subtask, events: Sequence[Event]) -> list[Event]:
    """An event on a boundary is what ends the subtask before it."""
    return [event for event in events if subtask.start < event.frame <= subtask.end]


def is_withdrawal(subtask: Subtask, events: Sequence[Event]) -> bool:
    """It follows the last placement."""
    return bool(events) and events[-1].kind == 'place' and events[-1].frame == subtask.start


def is_empty_handed(frame: int, events: Sequence[Event]) -> bool:
    """False also where there are no events to tell by."""
    for arm in {event.arm for event in events}:
        own = [event for event in events if event.arm == arm]
        past = [event.kind for event in own if event.frame <= frame]
        if past[-1] == 'pick' if past else own[0].kind != 'pick':
            return False
    return bool(events)


def _marked(episode: Episode) -> list[Subtask]:
    runs = [(name, len(list(run))) for name, run in itertools.groupby(episode.subtasks or ())]
    # A recording may begin a moment before its first mark arrives.
    if runs[1:] and not runs[0][0] and runs[0][1] < _SHORTEST * episode.rate:
        runs[:2] = [(runs[1][0], runs[0][1] + runs[1][1])]
    words = commands([name for name, _ in runs], [''] * len(runs))
    edges = itertools.accumulate((length for _, length in runs), initial=0)
    marked = [
        Subtask(start, end, ' '.join(text.split()))
        for (start, end), text in zip(itertools.pairwise(edges), words, strict=True)
    ]
    return marked if runs[1:] or any(words) else []


def _ends_of_carries(events: Sequence[Event]) -> list[int]:
    """Where the last thing in hand is placed. The last carry includes the withdrawal."""
    holding, frames = set(), []
    for event in events[:-1]:
        if event.kind == 'pick':
            holding.add(event.arm)
        else:
            holding.discard(event.arm)
        if event.kind == 'place' and not holding:
            frames.append(event.frame)
    return frames


def _pauses(episode: Episode) -> list[int]:
    """The middle of each rest between two stretches of motion."""
    reach = max(1, round(0.1 * episode.rate))
    rows, states = np.arange(len(episode)), episode.states.astype(float)
    after, before = (states.take(rows + step, 0, mode='clip') for step in (reach, -reach))
    speed = np.linalg.norm(after - before, axis=1)
    resting = speed <= _SLOW * np.percentile(speed, 95)
    travelled = np.cumsum(speed * ~resting)
    frames: list[int] = []
    last, least = 0.0, _TRAVELLED * travelled[-1]
    edges = np.flatnonzero(np.diff(resting, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2).tolist():
        is_long = end - start + 2 * reach >= _PAUSE * episode.rate
        if is_long and last + least < travelled[start] < travelled[-1] - least:
            frames.append((start + end) // 2)
            last = travelled[start]
    return frames
