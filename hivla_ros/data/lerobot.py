"""Reads LeRobot v2.0, v2.1 and v3.0 datasets, without LeRobot."""

import functools
import io
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import validate
from hivla_ros.data import limits, parquet, video
from hivla_ros.data.conventions import NO_HINTS, Hints, from_scale
from hivla_ros.data.episode import Episode, commands
from hivla_ros.data.files import reading
from hivla_ros.data.lerobot_layout import (
    ACTION,
    BOOKKEEPING,
    EFFORT,
    LANGUAGE,
    VELOCITY,
    Layout,
    Place,
    json_lines,
)
from hivla_ros.data.notes import LEROBOT_NOTES, SUBTASK_INDEX, Notes, split_side_arrays
from hivla_ros.data.pictures import Footage, Picture

_NUMBERS = ('float', 'int', 'uint', 'bool')


def read_dataset(root: Path, hints: Hints = NO_HINTS) -> list[Episode]:
    layout = Layout(root)
    places = layout.places()
    if not places:
        raise BadInputError(
            f'{root} lists no episodes under meta/. Record some, or if LeRobot was killed '
            'before it finalised the dataset, restore a copy.'
        )
    places = hints.unskipped([(place.name, place) for place in places])
    reader, episodes = _Reader(layout, hints), []
    for path, group in itertools.groupby(places, lambda place: place.data):
        columns = reader.columns(path)
        spans = reader.spans(path, columns)
        episodes += [reader.episode(place, columns, spans) for place in group]
    totals = {'total_episodes': len(episodes), 'total_frames': sum(map(len, episodes))}
    wrong = [
        f'meta/info.json gives {key} as {layout.info[key]}, but there are {count}.'
        for key, count in totals.items()
        if layout.info.get(key, count) != count and not hints.skip
    ]
    return [replace(episode, warnings=[*episode.warnings, *wrong]) for episode in episodes]


class _Reader:
    def __init__(self, layout: Layout, hints: Hints) -> None:
        self._layout, self._hints, self._tasks = layout, hints, layout.texts('task')
        has_subtasks = SUBTASK_INDEX in layout.features and layout.texts_path('subtask').exists()
        self._subtasks = layout.texts('subtask') if has_subtasks else None
        with reading(layout.root / LEROBOT_NOTES) as path:
            rows = json_lines(path) if path.exists() else ()
            self._notes = {k: validate(Notes, row, str(path)) for k, row in enumerate(rows)}
        with reading(layout.root / 'meta/info.json'):
            self._numeric = [
                key
                for key, feature in layout.features.items()
                if feature['dtype'].startswith(_NUMBERS)
                and math.prod(map(float, feature['shape'])) <= limits.MAX_WIDTH
            ]
        kept = {*self._numeric, *layout.videos, *layout.images, LANGUAGE}
        self._warnings = [f'{key} was left out.' for key in layout.features if key not in kept]
        if unused := [name for name in layout.state_names if name not in layout.joints]:
            self._warnings.append(f'The states {unused} have no action, and were left out.')
        self._sizes: dict[str, tuple[int, int]] = {}
        self._count_frames = functools.cache(video.count_frames)

    def columns(self, path: Path) -> dict[str, Any]:
        with parquet.opened(path) as file:
            if not self._layout.is_v3:
                limits.require_at_most(file.metadata.num_rows, limits.MAX_FRAMES, 'frames')
            wanted, present = {*self._numeric, *BOOKKEEPING, LANGUAGE}, file.schema_arrow.names
            table = parquet.read_columns(path, file, wanted, self._layout.allowance)
            if missing := [key for key in self._numeric if key not in present]:
                raise ValueError(f'it lacks the columns {missing} that meta/info.json declares')
            return {
                name: table[name] if name == LANGUAGE else _array(name, table[name])
                for name in table.column_names
            }

    def spans(self, path: Path, columns: dict[str, Any]) -> dict[int, Array]:
        """The rows of each episode in a v3.0 file, found in one pass for them all."""
        if not self._layout.is_v3:
            return {}
        with reading(path):
            order = np.argsort(columns['episode_index'], kind='stable')
            numbers, starts = np.unique(columns['episode_index'][order], return_index=True)
            limits.require_at_most(len(numbers), limits.MAX_EPISODES, 'episodes')
            return dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=False))

    def episode(self, place: Place, columns: dict[str, Any], spans: dict[int, Array]) -> Episode:
        layout, warnings = self._layout, list(self._warnings)
        with reading(place.data):
            rows = self._rows(place, columns, spans)
            arrays = {name: values[rows] for name, values in columns.items()}
            actions = _matrix(arrays.pop(ACTION), ACTION, len(layout.joints))
            states = self._by_joint(layout.state, arrays)
            velocities = self._optional(arrays, VELOCITY, 'observation.qvel')
            efforts = self._optional(arrays, EFFORT)
            task_numbers = arrays['task_index'].tolist()
            grid = np.arange(len(actions)) / layout.rate
            times = arrays.get('timestamp', grid)
            subtasks = self._subtask_labels(arrays, times)
            marks, captured, extras = split_side_arrays(
                {name: values for name, values in arrays.items() if name not in BOOKKEEPING}
            )
            if abs(times - times[0] - grid).max() > 0.5 / layout.rate:
                captured.setdefault('joints', times - times[0])
        with reading(layout.texts_path('task')):
            tasks = [self._tasks[number] for number in task_numbers]
        notes = self._notes.get(place.index)
        if notes and notes.frames != len(actions):
            warnings.append(f'{LEROBOT_NOTES} describes other episodes, and was ignored.')
            notes = None
        cameras, sources = self._cameras(place, rows, warnings)
        episode = Episode(
            name=place.name,
            rate=float(layout.rate),
            joints=layout.joints,
            cameras=cameras,
            tasks=commands(subtasks or tasks, tasks),
            states=states,
            actions=actions,
            frames=Footage(sources),
            simulated=bool(notes and notes.simulated),
            task=notes.task if notes else ', then '.join(dict.fromkeys(tasks)),
            subtasks=subtasks or (tasks if len(set(tasks)) > 1 else None),
            by_human=marks,
            velocities=velocities,
            efforts=efforts,
            capture_times=captured,
            extras=extras,
            gripper_stops=notes.gripper_stops if notes else {},
            warnings=warnings,
        )
        stored = notes.grippers if notes else 'as_recorded'
        return from_scale(episode, self._hints.grippers or stored)

    def _rows(self, place: Place, columns: dict[str, Any], spans: dict[int, Array]) -> slice:
        if self._layout.is_v3:
            found = spans.get(place.index, np.arange(0))
        else:
            found = np.arange(len(columns[ACTION]))
        limits.require_at_most(len(found), limits.MAX_FRAMES, f'frames of {place.name}')
        if not len(found) or place.length not in (None, len(found)):
            raise ValueError(
                f'it has {len(found)} rows of episode {place.index}, '
                f'whose length under meta/ is {place.length}'
            )
        numbers = columns['frame_index'][found] if 'frame_index' in columns else found
        if (np.diff(found) != 1).any() or (np.diff(numbers) != 1).any():
            raise ValueError(f'rows of episode {place.index} are missing or out of order')
        return slice(int(found[0]), int(found[-1]) + 1)

    def _by_joint(self, key: str, arrays: dict[str, Array]) -> Array:
        names = self._layout.state_names
        values = _matrix(arrays.pop(key), key, len(names))
        return values[:, [names.index(name) for name in self._layout.joints]]

    def _optional(self, arrays: dict[str, Array], *keys: str) -> Array | None:
        """Of another width than the state, it stays among the extras."""
        for key in keys:
            if key in arrays and arrays[key][0].size == len(self._layout.state_names):
                return self._by_joint(key, arrays)
        return None

    def _subtask_labels(self, arrays: dict[str, Any], times: Array) -> list[str] | None:
        language = arrays.pop(LANGUAGE, None)
        labels = [''] * len(times)
        if self._subtasks is not None:
            labels = [self._subtasks.get(k, '') for k in arrays.pop(SUBTASK_INDEX).tolist()]
        if language is not None and not any(labels):
            for row in sorted(language[0].as_py() or (), key=lambda row: row['timestamp']):
                if row['style'] == 'subtask':
                    start = int(np.searchsorted(times, row['timestamp'] - 1e-4))
                    labels[start:] = [row['content'] or ''] * (len(times) - start)
        return labels if any(labels) else None

    def _cameras(
        self, place: Place, rows: slice, warnings: list[str]
    ) -> tuple[dict[str, tuple[int, int]], dict[str, Callable[[], Iterator[Picture]]]]:
        layout, count = self._layout, rows.stop - rows.start
        sizes = {camera: layout.declared_size(key) for key, camera in layout.images.items()}
        sources: dict[str, Callable[[], Iterator[Picture]]] = {
            camera: functools.partial(_embedded_pictures, place.data, key, rows)
            for key, camera in layout.images.items()
        }
        for key, (path, start, end) in place.videos.items():
            if path.exists():
                self._check_length(path, start, end, count, place.name)
                if key not in self._sizes:
                    self._sizes[key] = video.picture_size(path)
            else:
                warnings.append(f'The video {path.relative_to(layout.root)} is missing.')
            camera = layout.videos[key]
            sizes[camera] = self._sizes.get(key) or layout.declared_size(key)
            sources[camera] = functools.partial(
                video.read_pictures, path, start, count, layout.rate, sizes[camera]
            )
        return sizes, sources

    def _check_length(self, path: Path, start: float, end: float, rows: int, name: str) -> None:
        frames = self._count_frames(path)
        with reading(path):
            # Its last rows would get the next episode's pictures.
            if (own := (end - start) * self._layout.rate) < rows - 0.5:
                raise ValueError(f'it has {own:.0f} frames of {name}, which has {rows} rows')
            needed = round(start * self._layout.rate) + rows
            if frames and (frames < needed if self._layout.is_v3 else frames != needed):
                raise ValueError(f'it has {frames} frames, but there are {needed} rows')


def _array(name: str, column: Any) -> Array:
    values, shape = column.combine_chunks(), [len(column)]
    if isinstance(values, pyarrow.ExtensionArray):
        values = values.storage
    while pyarrow.types.is_nested(values.type):
        lengths = np.asarray(values.value_lengths())
        if values.null_count or (lengths != lengths[:1]).any():
            raise ValueError(f'the rows of {name} differ in length')
        shape.append(int(lengths.max(initial=0)))
        values = values.flatten()
    array = values.to_numpy(zero_copy_only=False).reshape(shape)
    if array.dtype.kind not in 'fiub':
        raise ValueError(f'{name} does not hold numbers')
    return array[:, 0] if shape[1:] == [1] else array


def _matrix(values: Array, name: str, width: int) -> Array:
    if values[0].size != width:
        raise ValueError(
            f'{name} has shape {values.shape}, but meta/info.json names {width} joints'
        )
    return values.astype(np.float32).reshape(-1, width)


def _embedded_pictures(path: Path, key: str, rows: slice) -> Iterator[Picture]:
    with reading(path, SyntaxError), parquet.opened(path) as file:
        sizes = [file.metadata.row_group(k).num_rows for k in range(file.num_row_groups)]
        starts = np.cumsum([0, *sizes])
        groups = np.flatnonzero((starts[1:] > rows.start) & (starts[:-1] < rows.stop)).tolist()
        unpacked = parquet.declared_bytes(file, parquet.leaves_of(file, [key]), groups)
        limits.Allowance().spend(path, unpacked)
        batches = file.iter_batches(16, groups, [key], use_threads=False)
        cells = (cell for batch in batches for cell in batch[0])
        first = int(starts[groups[0]])
        for cell in itertools.islice(cells, rows.start - first, rows.stop - first):
            stored = cell['bytes'].as_py()
            # `Image.open` would give a warning or an error of its own for a large one.
            kind = PngImageFile if stored.startswith(b'\x89PNG') else JpegImageFile
            picture = kind(io.BytesIO(stored))
            limits.require_size(*picture.size)
            yield np.asarray(picture.convert('RGB'))
