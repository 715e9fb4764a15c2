"""Stores an episode from any other format as a recording."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import GateStatus
from hivla_ros.contract.schema import validate
from hivla_ros.contract.settings.recorder import RecorderSettings
from hivla_ros.data.episode import Episode
from hivla_ros.data.recording import cdr, jpeg
from hivla_ros.data.recording.layout import COMMANDS, STATES, Header, Message, picture_topic
from hivla_ros.data.recording.writer import seal, write_whole

_START = cdr.GIGA
"""The source has no dates. Some viewers take a time of zero to mean that there is none."""


def write_episode(episode: Episode, path: Path) -> None:
    """Keeps its rate and rows, and its JPEGs as they are. Never overwrites."""
    if path.exists():
        raise BadInputError(f'{path} exists already. Choose another name.')
    if not len(episode) or not np.isfinite([episode.states, episode.actions]).all():
        raise BadInputError(
            f'{episode.name} has no frames, or a state or action that is not finite. Leave it out.'
        )
    described = {
        'joints': episode.joints,
        'cameras': {
            name: {'width': width, 'height': height, 'rate': episode.rate}
            for name, (width, height) in episode.cameras.items()
        },
        'rate': episode.rate,
        'simulated': episode.simulated,
        'gripper_convention': episode.gripper_convention,
        'gripper_stops': episode.gripper_stops,
    }
    extras = {name: np.ascontiguousarray(values) for name, values in episode.extras.items()}
    end = functools.partial(seal, ending='kept', extras=extras, warnings=episode.warnings)
    write_whole(path, validate(Header, described, episode.name), _messages(episode), end)


def _messages(episode: Episode) -> Iterator[Message]:
    task, quality = episode.task or episode.tasks[0], RecorderSettings().jpeg_quality
    subtasks = episode.subtasks
    if subtasks is None and set(episode.tasks) != {task}:
        subtasks = episode.tasks
    yield Message(topics.RECORDER_TASK.name, _START, cdr.write_text(task))
    pictures = {camera: episode.pictures(camera) for camera in episode.cameras}
    for row in range(len(episode)):
        at = _START + round(row * (cdr.GIGA / episode.rate))
        if subtasks and (not row or subtasks[row] != subtasks[row - 1]):
            yield Message(topics.RECORDER_SUBTASK.name, at, cdr.write_text(subtasks[row]))
        if (human := episode.by_human) is not None and (not row or human[row] != human[row - 1]):
            status = GateStatus(
                state='teleop' if human[row] else 'running', reason='', epoch='', latched=False
            )
            yield Message(topics.STATUS.name, at, cdr.write_text(status.model_dump_json()))
        more = [None if v is None else v[row] for v in (episode.velocities, episode.efforts)]
        measured = cdr.Joints(episode.joints, episode.states[row], *more)
        yield Message(STATES, at, cdr.write_joints(at, measured))
        commanded = cdr.Joints(episode.joints, episode.actions[row])
        yield Message(COMMANDS, at, cdr.write_joints(at, commanded))
        for camera, source in pictures.items():
            if (picture := next(source, None)) is None:
                raise BadInputError(
                    f'{episode.name} has {len(episode)} frames, but {camera} ends after {row}. '
                    'Restore it, or leave it out.'
                )
            stored = picture if isinstance(picture, bytes) else jpeg.encode(picture, quality)
            yield Message(picture_topic(camera), at, cdr.write_jpeg(at, camera, stored))
