"""Resamples streams by capture time. The result is stored, so that opening a file is quick."""

import numpy as np
from numpy.typing import ArrayLike

from hivla_ros.contract.arrays import Array
from hivla_ros.data.recording.cdr import GIGA
from hivla_ros.data.recording.tally import Tally

_ROUNDING = 1000
"""Nanoseconds by which a sample may follow a row and still count as simultaneous."""


def grid(tally: Tally) -> Array:
    """The rows' times: in step with the commands, for as long as every stream has samples."""
    streams = [tally.states, tally.commands, *tally.cameras.values()]
    if not all(stream.times for stream in streams):
        return np.empty(0, np.int64)
    commands, period = np.array(tally.commands.times), GIGA / tally.header.rate
    first = commands[commands >= max(stream.times[0] for stream in streams)][:1]
    # A stream's last sample stands for half a period more.
    end = min(stream.times[-1] + round(GIGA / stream.rate / 2) for stream in streams)
    count = int((end - first[0]) // period) + 1 if len(first) else 0
    return first[:count] + np.round(np.arange(max(count, 0)) * period).astype(np.int64)


def resample(tally: Tally) -> tuple[dict[str, Array], list[str]]:
    """The table's columns, and the subtask names that one of them indexes."""
    times = grid(tally)
    table, names = {'times': times}, ['']
    if not len(times):
        return table, names
    offsets, measured = times - times[0], np.array(tally.states.times) - times[0]
    for name, values in tally.states.columns().items():
        columns = [np.interp(offsets, measured, column) for column in values.T]
        table[name] = np.stack(columns, axis=1).astype(np.float32)
    table['measured_at'] = np.array(tally.states.times)[_latest(tally.states.times, times)]
    # Commands are never blended, so each action was really sent. A tick may be a little late.
    ticks = _latest(tally.commands.times, times + round(GIGA / tally.header.rate / 2))
    table['actions'] = tally.commands.columns()['positions'][ticks]
    for name, camera in tally.cameras.items():
        table[f'pictures/{name}'] = np.array(camera.times)[_latest(camera.times, times)]
    if tally.subtasks:
        names = list(dict.fromkeys(['', *(name for _, name in tally.subtasks)]))
        codes = {name: code for code, name in enumerate(names)}
        table['subtask'] = _hold([(at, codes[name]) for at, name in tally.subtasks], times)
    if tally.by_human:
        table['by_human'] = _hold(list(tally.by_human), times).astype(bool)
    return table, names


def _latest(samples: ArrayLike, times: Array) -> Array:
    """The index of the last sample at or before each time, or -1."""
    return np.searchsorted(samples, times + _ROUNDING, side='right') - 1


def _hold(changes: list[tuple[int, int]], times: Array) -> Array:
    """The value in force at each time, which is 0 before the first change."""
    values = np.array([*(value for _, value in changes), 0], np.int32)
    return values[_latest([at for at, _ in changes], times)]
