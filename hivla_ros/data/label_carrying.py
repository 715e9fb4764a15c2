"""Gives a converted dataset the labels of its source."""

from collections.abc import Sequence
from pathlib import Path

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.conventions import Hints
from hivla_ros.data.datasets import read_episodes
from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import LabelFiles, fingerprint


def carry_labels(data: Path, episodes: Sequence[Episode], out: Path, hints: Hints) -> list[str]:
    """`out` holds `episodes`, which were read from `data` with `hints`. Returns warnings."""
    if not any(LabelFiles(data, episode).words.exists() for episode in episodes):
        return []
    warnings = []
    for old, new in zip(episodes, read_episodes(out), strict=True):
        files = LabelFiles(data, old)
        if problem := _problem(files, old, new, hints):
            warnings.append(f'The labels of {old.name} were left out. {problem}')
        elif files.words.exists():
            files.copy_to(LabelFiles(out, new))
    if hints.colour_order:
        warnings.append(
            'If a model labelled the source in other colours, run `hivla label --redo`.'
        )
    return warnings


def _problem(files: LabelFiles, old: Episode, new: Episode, hints: Hints) -> str:
    try:
        labels = files.read()
    except BadInputError as error:
        return str(error)
    if labels is None:
        return ''
    if fingerprint(old) != fingerprint(new) or old.cameras != new.cameras:
        return 'Its frames have changed. Run `hivla label` on the output.'
    if hints.task and labels.goal.split() not in ([], hints.task.split()):
        return f'Their goal, {labels.goal!r:.100}, is not --task. Run `hivla label` on the output.'
    return ''
