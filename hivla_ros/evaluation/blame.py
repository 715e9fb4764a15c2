"""Traces a failed episode to the planner, the policy, the detector or the rig."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from hivla_ros.evaluation.scoring import EpisodeResult
from hivla_ros.evaluation.trace import CommandTrace, Trace, is_true
from hivla_ros.sim.scene import load_scene

Cause = Literal['planner', 'policy', 'detector', 'rig', 'unknown']
CAUSES: tuple[Cause, ...] = ('planner', 'policy', 'detector', 'rig', 'unknown')
IN_TIME = 1.5
"""The detector should confirm a success within this many seconds."""
_FAULT_OWNERS: dict[Cause, str] = {
    'planner': r'^The planner',
    'policy': r'\bpolicy\b|\bchunk\b|^A target|Its input |did not answer in time',
}


class Blame(NamedTuple):
    cause: Cause
    why: str


def blame_fault(reason: str) -> Blame:
    """The gate also latches for what the policy sends it, and says so."""
    owners = (owner for owner, words in _FAULT_OWNERS.items() if re.search(words, reason))
    return Blame(next(owners, 'rig'), reason)


def blame(result: EpisodeResult, trace: Trace, steps: Sequence[str], max_commands: int) -> Blame:
    """The mistake that was never made good. `steps` are the commands that the task calls for."""
    if trace.fault:
        return blame_fault(trace.fault)
    if result.outcome == 'stopped':
        return Blame('unknown', result.reason)
    if not result.goal or not trace.commands:
        return _ending(result)
    if unread := [tried.command for tried in trace.commands if tried.true_at_end is None]:
        if set(unread) == {result.task}:
            return Blame('policy', 'It was given the whole task, and did not carry it out.')
        return Blame('unknown', f'The twin cannot judge "{unread[0]}".')
    if result.outcome == 'failed' and len(trace.commands) >= max_commands:
        wasters = Counter(filter(None, (_waster(tried, steps) for tried in trace.commands)))
        for cause, count in wasters.most_common(1):
            return Blame(cause, f'It wasted {count} of the {max_commands} commands allowed.')
    last_tries = {tried.command: tried for tried in trace.commands}
    scene = load_scene(result.scene)
    missing = [step for step in steps if not is_true(step, result.placed, scene)]
    for command, tried in last_tries.items():
        ended_the_task = tried is trace.commands[-1] and bool(missing)
        if command not in steps and (is_true(command, result.placed, scene) or ended_the_task):
            return Blame('planner', f'"{command}" is no part of the task.')
    for item, container in result.placed.items():
        if result.goal.get(item) != container:
            return Blame('policy', f'The {item} went to the {container}, which no command asked.')
    for command in reversed(last_tries):
        if command in missing:
            return _not_done(last_tries[command], result)
    if result.outcome != 'done' and is_overlooked(last := trace.commands[-1]):
        return Blame('detector', f'"{last.command}" was carried out, and never confirmed.')
    if missing:
        return Blame('planner', f'It never asked to "{missing[0]}". {result.reason}'.strip())
    if (last := trace.commands[-1]).reported is False and not last.true_at_end:
        return Blame('policy', f'"{last.command}" was carried out only after its time was up.')
    return _ending(result)


def blame_by_verdicts(result: EpisodeResult, trace: Trace) -> Blame:
    """On a real rig, where all that is known is the operator's word on each command."""
    if trace.fault:
        return blame_fault(trace.fault)
    last_tries = {tried.command: tried for tried in trace.commands}
    for tried in reversed(last_tries.values()):
        if tried.true_at_end is False:
            return _not_done(tried, result)
    if any(tried.true_at_end is None for tried in last_tries.values()):
        return Blame('unknown', 'The operator has not judged every command.')
    if result.outcome != 'done' and trace.commands and is_overlooked(last := trace.commands[-1]):
        return Blame('detector', f'"{last.command}" was carried out, and never confirmed.')
    return Blame('planner', f'Its commands did not add up to the task. {result.reason}'.strip())


def is_overlooked(tried: CommandTrace) -> bool:
    """The detector had time to see a success, and did not confirm it."""
    had_time = tried.true_since is None or tried.ended - tried.true_since >= IN_TIME
    return bool(tried.true_at_end and tried.verdicts) and had_time and not tried.confirmed


def _waster(tried: CommandTrace, steps: Sequence[str]) -> Cause | None:
    if tried.command not in steps or tried.true_since == tried.began:
        return 'planner'
    if tried.true_at_end or tried.settled:
        return 'detector' if is_overlooked(tried) else None
    return 'detector' if tried.confirmed else 'policy'


def _not_done(tried: CommandTrace, result: EpisodeResult) -> Blame:
    if tried.true_at_end or tried.settled:
        return Blame('policy', f'"{tried.command}" was carried out, and later undone.')
    if tried.confirmed:
        return Blame('detector', f'It confirmed "{tried.command}", which had not been carried out.')
    if tried.reported is False and tried.verdicts and result.outcome == 'done':
        return Blame('planner', f'It was told that "{tried.command}" had failed, and said done.')
    seconds = tried.ended - tried.began
    return Blame('policy', f'"{tried.command}" was not carried out in {seconds:.1f} s.')


def _ending(result: EpisodeResult) -> Blame:
    wanted = 'done' if result.goal else 'refused'
    told = f'The task ended as {result.outcome}, not as {wanted}.'
    if result.outcome == wanted:
        told = 'It said that the task was done, and gave no command.'
    return Blame('planner', f'{told} {result.reason}'.strip())
