"""How long a control loop takes to act on what its cameras capture. Every loop is scored here.

A frame's *reaction time* runs from its capture to the sending of the first motor command that
rests on it, or on a later frame of the same camera. So every frame of the policy's cameras counts:
one that is skipped or lost waits for the next that is used, and dropping frames gains nothing.
A command rests on a frame if the policy's answer to that frame has any weight in it. Frames count
only while the policy is at work on a command, from its first answer to its last.

A loop's *CPU* is the user and system time of all threads of the processes between the cameras'
topics and the motors', as a share of one core. What stands in for the rig is left out.
"""

import itertools
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import psutil  # type: ignore[import-untyped]

from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.topics import IMAGE
from hivla_ros.evaluation.statistics import percentiles_ms

TIMES_SOONER, TIMES_CHEAPER = 3.0, 2.0
SAME_MOMENT = 0.002
"""Each process turns a stamp into monotonic time for itself, so two readings of it differ."""


class Command(NamedTuple):
    sent_at: float
    captured: Mapping[str, float]
    """For each camera, when the newest frame that it rests on was captured."""
    spell: str = ''
    """It changes whenever the policy starts afresh."""


def reaction_times(
    commands: Iterable[Command], frames: Mapping[str, Sequence[float]]
) -> tuple[list[float], list[float]]:
    """Those of all frames, and those of only the frames that were themselves used."""
    every, used = list[float](), list[float]()
    for _, group in itertools.groupby(commands, lambda command: command.spell):
        spell = list(group)
        sent = np.array([command.sent_at for command in spell])
        for camera in spell[0].captured:
            seen = np.maximum.accumulate([command.captured[camera] for command in spell])
            taken = np.array(frames[camera])
            taken = taken[(taken > seen[0] + SAME_MOMENT) & (taken < seen[-1] + SAME_MOMENT)]
            first = np.searchsorted(seen + SAME_MOMENT, taken)
            waits = sent[first] - taken
            every += waits.tolist()
            used += waits[seen[first] < taken + SAME_MOMENT].tolist()
    return every, used


def reaction_figures(
    commands: Sequence[Command], frames: Mapping[str, Sequence[float]]
) -> dict[str, Any]:
    every, used = reaction_times(commands, frames)
    if not used:
        raise HivlaError('No command rested on a new frame. Give the run more --seconds.')
    return {
        'reaction_ms': percentiles_ms(every),
        'frames': len(every),
        'frames_used': len(used),
        'reaction_to_those_ms': percentiles_ms(used),
    }


class CpuMeter:
    def __init__(self, pids: Mapping[str, int]) -> None:
        self._processes = {name: psutil.Process(pid) for name, pid in pids.items()}
        self._began, self._before = time.monotonic(), self._seconds()

    def percent(self) -> dict[str, float]:
        """Of one core since the meter was made, for each with its children, and in `all`."""
        span = time.monotonic() - self._began
        used = {name: seconds - self._before[name] for name, seconds in self._seconds().items()}
        used['all'] = sum(used.values())
        return {name: round(100 * seconds / span, 2) for name, seconds in used.items()}

    def _seconds(self) -> dict[str, float]:
        return {
            name: sum(sum(each.cpu_times()[:2]) for each in [process, *process.children()])
            for name, process in self._processes.items()
        }


def rate_within(flat_out: dict[str, Any], cpu_percent: float) -> float:
    """The calls a second that should bring a run of ours down to that much CPU."""
    used = flat_out['cpu_percent']
    rate = flat_out['frames_used'] / flat_out['frames'] / IMAGE.period
    return float(rate * (cpu_percent - used['all'] + used['inference']) / used['inference'])


def ratios(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, float]:
    """Each is theirs over ours."""
    p50, p99 = (theirs['reaction_ms'][at] / ours['reaction_ms'][at] for at in ('p50', 'p99'))
    cpu = theirs['cpu_percent']['all'] / ours['cpu_percent']['all']
    return {'speedup': p50, 'speedup_p99': p99, 'cpu_ratio': cpu}


def compare(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    """`shortfalls` names the targets that are not met."""
    found = ratios(ours, theirs)
    met = {
        f'under {TIMES_SOONER:g} times sooner at p50': found['speedup'] >= TIMES_SOONER,
        f'under {TIMES_SOONER:g} times sooner at p99': found['speedup_p99'] >= TIMES_SOONER,
        'over half the CPU': found['cpu_ratio'] >= TIMES_CHEAPER,
        # The time that they take would count for neither reaction nor CPU.
        'the gate faulted': not ours.get('faults'),
    }
    missed = [shortfall for shortfall, is_met in met.items() if not is_met]
    return found | {'ours': ours, 'theirs': theirs, 'shortfalls': missed}
