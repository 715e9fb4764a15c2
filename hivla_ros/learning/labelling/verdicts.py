"""The operator's verdicts on subtasks, from a recording of ours. A detector's do not count."""

from collections.abc import Sequence
from pathlib import Path

from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Event, Subtask
from hivla_ros.data.recording.parts import read_parts
from hivla_ros.learning.labelling.boundaries import events_in


def verdicts(
    recording: Path, episode: Episode, subtasks: Sequence[Subtask], events: Sequence[Event]
) -> tuple[list[bool | None], str]:
    """One for each subtask, and their origin."""
    header, summary, _ = read_parts(recording)
    demonstrated = episode.by_human is not None and episode.by_human.all()
    # A converted episode has no rig, and one that the recorder ended has a reason.
    if not (header.rig and demonstrated and summary.ending == 'kept' and not summary.reason):
        return [None] * len(subtasks), ''
    last_events = [events_in(subtask, events)[-1:] for subtask in subtasks]
    found = [None if last and last[0].kind == 'drop' else True for last in last_events]
    return found, 'the operator, who kept the demonstration'
