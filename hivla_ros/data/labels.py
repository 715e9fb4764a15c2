"""An episode's labels on disk: words in YAML, which users may edit, and the rest in safetensors."""

import dataclasses
import hashlib
import urllib.parse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors.numpy
import yaml
from pydantic import AfterValidator, Field, field_validator, model_validator

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import MAX_FILE_BYTES, Record, UserRecord, read_file, validate
from hivla_ros.contract.writing import replacing
from hivla_ros.data.episode import Episode
from hivla_ros.data.label_types import Box, Event, EventKind, Labels, Subtask
from hivla_ros.rig.description import is_gripper

__all__ = [
    'EDITED',
    'Box',
    'Event',
    'LabelFiles',
    'Labels',
    'Subtask',
    'labels_folder',
    'read_labels',
]

FOLDER = 'hivla_labels'
EDITED = 'corrected in the file'
MAX_CHARACTERS, MAX_SUBTASKS, MAX_MARKS = 1000, 1000, 10_000
"""In a text, and of an episode's subtasks, and of its events or boxes."""
_HEADING = '# You may correct these labels. A subtask lasts until the next one starts.\n'
_OF_A_SUBTASK = {
    'boundaries': 'start',
    'commands': 'command',
    'paraphrases': 'paraphrases',
    'rationales': 'rationale',
    'verdicts': 'succeeded',
}
_Text = Annotated[
    str, Field(max_length=MAX_CHARACTERS), AfterValidator(lambda text: ' '.join(text.split()))
]


class _Editable(Record):
    @model_validator(mode='before')
    @classmethod
    def _a_blank_is_empty(cls, values: Any) -> Any:
        """Deleting a text, or a list's last item, leaves its key with no value."""
        if not isinstance(values, dict):
            return values
        return {key: value for key, value in values.items() if value is not None}


class _Subtask(_Editable):
    start: int = Field(ge=0)
    command: _Text = ''
    paraphrases: list[_Text] = Field([], max_length=100)
    rationale: _Text = ''
    succeeded: bool | None = None


class _Box(UserRecord):
    camera: str
    frame: int = Field(ge=0)
    entity: _Text = Field(min_length=1)
    xyxy: tuple[float, float, float, float]


class _Event(UserRecord):
    frame: int = Field(ge=0)
    arm: _Text
    kind: EventKind


class _Words(_Editable, UserRecord):
    version: Literal[1]
    fingerprint: str
    goal: _Text = ''
    subtasks: list[_Subtask] = Field(min_length=1, max_length=MAX_SUBTASKS)
    events: list[_Event] = Field([], max_length=MAX_MARKS)
    boxes: list[_Box] = Field([], max_length=MAX_MARKS)
    origins: dict[str, str] = Field(default_factory=dict)
    left_out: dict[str, str] = Field(default_factory=dict)

    @field_validator('version', mode='before')
    @classmethod
    def _may_be_quoted(cls, version: object) -> object:
        return 1 if version == '1' else version

    def fields(self) -> dict[str, Any]:
        of_subtasks = {
            name: [getattr(subtask, key) for subtask in self.subtasks]
            for name, key in _OF_A_SUBTASK.items()
        }
        return of_subtasks | {'goal': self.goal, 'events': self.events, 'boxes': self.boxes}


class _Computed(Record):
    as_written: _Words
    """To tell what a user has corrected since."""
    movements: list[str]
    arms: list[str]
    wrist_cameras: list[str]
    asked: dict[str, str] = Field(default_factory=dict)
    options: dict[str, str | list[str]] = Field(default_factory=dict)


def read_labels(data: Path, episodes: Sequence[Episode]) -> list[Labels | None]:
    """None for an episode that has no labels. Refuses those made from other data."""
    return [LabelFiles(data, episode).read() for episode in episodes]


def labels_folder(data: Path) -> Path:
    """One episode's file shares it with the folder that it is in."""
    return (data if data.is_dir() else data.parent) / FOLDER


def fingerprint(episode: Episode) -> str:
    """Of the arms' motion. It depends on neither the joints' order nor the grippers' units."""
    digest = hashlib.sha256(str(len(episode)).encode())
    for column, joint in sorted(enumerate(episode.joints), key=lambda entry: entry[1]):
        if not is_gripper(joint):
            digest.update(joint.encode() + episode.states[:, column].astype('<f4').tobytes())
    return f'sha256-{digest.hexdigest()[:16]}'


class LabelFiles:
    def __init__(self, data: Path, episode: Episode) -> None:
        self._episode = episode
        # The recorder counts every name that begins with `episode_`.
        stem = f'for_{urllib.parse.quote(episode.name, safe="")}'
        self.words = labels_folder(data) / f'{stem}.yaml'
        self._arrays = labels_folder(data) / f'{stem}.safetensors'

    def read(self) -> Labels | None:
        if not self.words.exists():
            return None
        words = validate(_Words, read_file(self.words), str(self.words))
        if words.fingerprint != fingerprint(self._episode):
            raise BadInputError(
                f'{self.words} does not match {self._episode.name}: it was made from other data, '
                'or with another --first-arm. Give that option to `hivla data convert`, or delete '
                'the file and run `hivla label` again.'
            )
        if problem := self._problem(words):
            raise BadInputError(f'{self.words}: {problem}')
        labels = self._labels(words)
        if self._arrays.exists():
            return self._with_computed(labels, words)
        # Only the arrays' file can tell what a user has changed.
        return dataclasses.replace(labels, origins={**labels.origins, 'any': f'perhaps {EDITED}'})

    def stored(self) -> bytes | None:
        """What a user may edit, as it is now."""
        return self.words.read_bytes() if self.words.exists() else None

    def copy_to(self, other: 'LabelFiles') -> None:
        other.words.parent.mkdir(exist_ok=True)
        copies = {other.words: self.words, other._arrays: self._arrays}
        _replace({new: old.read_bytes() for new, old in copies.items() if old.exists()})

    def write(self, labels: Labels) -> None:
        content = {
            'version': 1,
            'fingerprint': fingerprint(self._episode),
            'goal': labels.goal,
            'subtasks': [
                {key: getattr(subtask, key) for key in _OF_A_SUBTASK.values()}
                for subtask in labels.subtasks
            ],
            'events': [dataclasses.asdict(event) for event in labels.events],
            'boxes': [
                {'camera': camera, 'frame': frame, 'entity': box.entity, 'xyxy': box.xyxy}
                for camera, frames in labels.boxes.items()
                for frame, boxes in frames.items()
                for box in boxes
            ],
            'origins': dict(labels.origins),
            'left_out': dict(labels.left_out),
        }
        words = validate(_Words, content, f'The labels of {self._episode.name}')
        text = _HEADING + yaml.dump(words.model_dump(), Dumper=_Dumper, **_STYLE)
        if len(text.encode()) > MAX_FILE_BYTES:
            raise BadInputError(f'The labels of {self._episode.name} are over 1 MiB. Split it.')
        computed = _Computed(
            as_written=words,
            movements=labels.movements,
            arms=labels.arms,
            wrist_cameras=labels.wrist_cameras,
            asked=dict(labels.asked),
            options=dict(labels.options),
        )
        arrays = {
            f'points/{camera}': np.ascontiguousarray(points, np.float32)
            for camera, points in labels.gripper_points.items()
        }
        arrays['computed'] = np.frombuffer(computed.model_dump_json().encode(), np.uint8)
        self.words.parent.mkdir(exist_ok=True)
        _replace({self.words: text.encode(), self._arrays: safetensors.numpy.save(arrays)})

    def _problem(self, words: _Words) -> str:
        starts, frames = [subtask.start for subtask in words.subtasks], len(self._episode)
        if starts[0] != 0 or starts != sorted(set(starts)) or starts[-1] >= frames:
            return (
                f'the subtasks start at frames {starts!s:.200}. The first must start at 0, and '
                f'each other one later than the one before and below {frames}.'
            )
        for index, box in enumerate(words.boxes):
            if box.camera not in self._episode.cameras:
                cameras = list(self._episode.cameras)
                return f'boxes.{index}.camera is {box.camera!r:.60}. Choose from {cameras}.'
            (left, top, right, bottom), size = box.xyxy, self._episode.cameras[box.camera]
            if box.frame >= frames:
                return f'boxes.{index}.frame is {box.frame}. Give one below {frames}.'
            if not (0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]):
                return (
                    f'boxes.{index}.xyxy is {list(box.xyxy)}. Give left, top, right and bottom, '
                    f'within {size[0]}x{size[1]} pixels.'
                )
        return ''

    def _labels(self, words: _Words) -> Labels:
        ends = [*(subtask.start for subtask in words.subtasks[1:]), len(self._episode)]
        boxes: dict[str, dict[int, list[Box]]] = {}
        for box in words.boxes:
            found = boxes.setdefault(box.camera, {}).setdefault(box.frame, [])
            found.append(Box(box.entity, box.xyxy))
        return Labels(
            goal=words.goal,
            subtasks=[
                Subtask(
                    s.start,
                    end,
                    s.command,
                    [*filter(None, s.paraphrases)],
                    s.rationale,
                    s.succeeded,
                )
                for s, end in zip(words.subtasks, ends, strict=True)
            ],
            events=[Event(event.frame, event.arm, event.kind) for event in words.events],
            boxes=boxes,
            origins=words.origins,
            left_out=words.left_out,
        )

    def _with_computed(self, labels: Labels, words: _Words) -> Labels:
        try:
            arrays = safetensors.numpy.load_file(self._arrays)
            computed = _Computed.model_validate_json(arrays.pop('computed').tobytes())
            frames, shape = len(self._episode), (len(self._episode), len(computed.arms), 2)
            if (
                computed.as_written.fingerprint != words.fingerprint
                or len(computed.movements) not in (0, frames)
                or any(points.shape != shape for points in arrays.values())
            ):
                raise ValueError
        except (safetensors.SafetensorError, OSError, ValueError, KeyError, TypeError):
            raise BadInputError(
                f'{self._arrays} is damaged, or not of {self._episode.name}. Delete it, and run '
                '`hivla label` again.'
            ) from None
        before, now = computed.as_written.fields(), words.fields()
        return dataclasses.replace(
            labels,
            subtasks=_without_stale(labels.subtasks, computed.as_written.subtasks),
            movements=computed.movements,
            gripper_points={name.removeprefix('points/'): each for name, each in arrays.items()},
            arms=computed.arms,
            wrist_cameras=computed.wrist_cameras,
            asked=computed.asked,
            options=computed.options,
            origins={**labels.origins, **{key: EDITED for key in now if now[key] != before[key]}},
        )


def _without_stale(subtasks: list[Subtask], written: list[_Subtask]) -> list[Subtask]:
    """What was written about a command does not describe the one that a user put in its place."""
    about = defaultdict(set)
    for old in written:
        for text in (*old.paraphrases, old.rationale):
            about[text].add(old.command)

    def fits(text: str, subtask: Subtask) -> bool:
        return text not in about or subtask.command in about[text]

    return [
        dataclasses.replace(
            subtask,
            paraphrases=[text for text in subtask.paraphrases if fits(text, subtask)],
            rationale=subtask.rationale if fits(subtask.rationale, subtask) else '',
        )
        for subtask in subtasks
    ]


class _Dumper(yaml.SafeDumper):
    """Writes a box's corners on one line."""


_Dumper.add_representer(
    tuple, lambda dumper, values: dumper.represent_sequence('tag:yaml.org,2002:seq', values, True)
)
_STYLE: dict[str, Any] = {'sort_keys': False, 'allow_unicode': True, 'width': 100}


def _replace(contents: dict[Path, bytes]) -> None:
    """Each file stays as it was until all are on the disk."""
    changed = [
        p for p, content in contents.items() if not (p.exists() and p.read_bytes() == content)
    ]
    with replacing(*changed) as drafts:
        for path, draft in zip(changed, drafts, strict=True):
            draft.write_bytes(contents[path])
