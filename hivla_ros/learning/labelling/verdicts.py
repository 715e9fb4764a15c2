"""The operator's verdicts on subtasks, from a recording of ours. A detector's do not count."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from hivla_ros.contract import topics
from hivla_ros.contract.events import TaskStatus
from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Event, Subtask
from hivla_ros.data.recording import cdr, layout
from hivla_ros.data.recording.parts import indexed, read_parts, reading
from hivla_ros.learning.labelling.boundaries import events_in


def verdicts(
    recording: Path, episode: Episode, subtasks: Sequence[Subtask], events: Sequence[Event]
) -> tuple[list[bool | None], str]:
    """One for each subtask, and their origin."""
    header, summary, _ = read_parts(recording)
    if summary.outcome:
        ruled = _rulings(recording, subtasks)
        return ruled, "the operator's rulings during the run" * any(r is not None for r in ruled)
    demonstrated = episode.by_human is not None and episode.by_human.all()
    # A converted episode has no rig, and one that the recorder ended has a reason.
    if not (header.rig and demonstrated and summary.ending == 'kept' and not summary.reason):
        return [None] * len(subtasks), ''
    last_events = [events_in(subtask, events)[-1:] for subtask in subtasks]
    found = [None if last and last[0].kind == 'drop' else True for last in last_events]
    return found, 'the operator, who kept the demonstration'


def _rulings(recording: Path, subtasks: Sequence[Subtask]) -> list[bool | None]:
    """Tries of one command in a row make one subtask, which ends as the last of them did."""
    with reading(recording) as file:
        told = indexed(file).iter_messages(layout.full_name(topics.TASK_STATUS.name), reverse=True)
        last = next(told, None)
        status = (
            TaskStatus.model_validate_json(cdr.read_text(last[2].data)) if last else TaskStatus()
        )
    tries = itertools.zip_longest(status.commands, status.rulings)
    runs = [[*run][-1] for _, run in itertools.groupby(tries, key=lambda each: each[0])]
    if [command for command, _ in runs] != [each.command for each in subtasks if each.command]:
        return [None] * len(subtasks)
    rulings = iter(ruling for _, ruling in runs)
    return [next(rulings) if subtask.command else None for subtask in subtasks]
