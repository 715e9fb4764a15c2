"""What an unfinished run was started with, so that only the same run resumes it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Labels
from hivla_ros.learning.fitting import WORK

_RECORD = f'{WORK}/run.json'
VERSION = 1


def fingerprint(episodes: Sequence[Episode], labels: Sequence[Labels | None]) -> str:
    digest = hashlib.sha256()
    for episode, own in zip(episodes, labels, strict=True):
        digest.update(episode.states.tobytes() + episode.actions.tobytes())
        said = own and (own.goal, own.subtasks, own.movements, own.boxes)
        digest.update(repr((episode.cameras, episode.tasks, said)).encode())
        for points in own.gripper_points.values() if own else ():
            digest.update(points.tobytes())
    return digest.hexdigest()[:12]


def is_unfinished(folder: Path) -> bool:
    return (folder / _RECORD).is_file()


def begin(folder: Path, terms: Mapping[str, Any]) -> None:
    if is_unfinished(folder):
        raise BadInputError(
            f'{folder} holds an unfinished run. Add --resume, or name a new folder.'
        )
    (folder / WORK).mkdir(exist_ok=True)
    (folder / _RECORD).write_text(json.dumps({'version': VERSION, **terms}, indent=1))


def require_same(folder: Path, terms: Mapping[str, Any]) -> None:
    if not is_unfinished(folder):
        raise BadInputError(f'{folder} holds no unfinished run. Leave out --resume to start one.')
    try:
        before = dict(json.loads((folder / _RECORD).read_bytes()))
    except (ValueError, TypeError):
        raise BadInputError(
            f'{folder / _RECORD} is damaged. Train anew in another folder.'
        ) from None
    for key, now in json.loads(json.dumps({'version': VERSION, **terms})).items():
        if before.get(key) != now:
            raise BadInputError(
                f'The run in {folder} began with {key} {before.get(key)!r}, and this has {now!r}. '
                'Repeat its command with --resume, or train anew in another folder.'
            )
