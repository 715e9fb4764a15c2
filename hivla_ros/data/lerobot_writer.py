"""Writes LeRobot v3.0 and v2.1 datasets, without LeRobot."""

import contextlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data import lerobot_statistics as statistics
from hivla_ros.data import video
from hivla_ros.data.conventions import Grippers
from hivla_ros.data.episode import Episode
from hivla_ros.data.lerobot_layout import (
    ACTION,
    BOOKKEEPING,
    EFFORT,
    IMAGES,
    LANGUAGE,
    STATE,
    VELOCITY,
)
from hivla_ros.data.notes import LEROBOT_NOTES, SUBTASK_INDEX, notes_on, side_arrays
from hivla_ros.data.pictures import decoding
from hivla_ros.data.workers import Workers, cores

_CHUNK = 1000
# LeRobot finds a picture by a float32 time, to within 0.1 ms, which fails in a very long file.
_FILE_SECONDS = 300
_SAMPLES_PER_EPISODE = 16
_PATHS = {
    'v3.0': (
        'data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet',
        'videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4',
    ),
    'v2.1': (
        'data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet',
        'videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4',
    ),
}
_PER_JOINT = (STATE, ACTION, VELOCITY, EFFORT)
_TEXT = pyarrow.string()
_LANGUAGE_ROW = pyarrow.struct(
    [
        *((name, _TEXT) for name in ('role', 'content', 'style')),
        ('timestamp', pyarrow.float32()),
        ('camera', _TEXT),
        ('tool_calls', pyarrow.list_(_TEXT)),
    ]
)


class LeRobotWriter:
    """The episodes must be alike in joints, cameras, rate and arrays."""

    def __init__(
        self, episodes: Sequence[Episode], root: Path, version: str, language_column: bool
    ) -> None:
        self._episodes, self._root, self._version = episodes, root, version
        self._rate, self._cameras = round(episodes[0].rate), episodes[0].cameras
        if abs(self._rate - episodes[0].rate) > 1e-6:
            raise BadInputError(
                f'LeRobot needs a whole number of frames a second, not {episodes[0].rate:g}. '
                'Convert to hdf5 or mcap instead.'
            )
        self._is_v3, self._language_column = version == 'v3.0', language_column
        self._starts = np.cumsum([0, *map(len, episodes)]).tolist()
        self._tasks = _numbered(task for episode in episodes for task in episode.tasks)
        self._subtasks = {}
        if any(episode.subtasks for episode in episodes):
            self._subtasks = _numbered(t for episode in episodes for t in episode.subtasks or [''])
        self._files = self._group()
        self._workers = Workers(episodes)

    def write(self, grippers: Grippers) -> None:
        jobs = [(file, camera) for file in range(len(self._files)) for camera in self._cameras]
        threads = max(1, cores() // max(1, len(jobs)))
        colours: dict[str, list[Array]] = {IMAGES + camera: [] for camera in self._cameras}
        encoded = self._workers.map(lambda job: self._write_video(*job, threads), jobs)
        for (_, camera), histograms in zip(jobs, encoded, strict=True):
            colours[IMAGES + camera] += histograms
        columns = [self._columns(index) for index in range(len(self._episodes))]
        for file in range(len(self._files)):
            self._write_rows(file, columns)
        per_episode = [
            {key: statistics.of_numbers(values) for key, values in arrays.items()}
            | {key: statistics.of_pictures(colours[key][index]) for key in colours}
            for index, arrays in enumerate(columns)
        ]
        overall = {
            key: statistics.of_numbers(np.concatenate([arrays[key] for arrays in columns]))
            for key in columns[0]
        } | {key: statistics.of_pictures(np.sum(colours[key], 0)) for key in colours}
        self._new('meta/stats.json').write_text(json.dumps(overall))
        self._write_episodes(per_episode)
        self._write_texts('task', self._tasks)
        if self._subtasks:
            self._write_texts('subtask', self._subtasks)
        notes = (notes_on(episode, grippers).model_dump() for episode in self._episodes)
        self._write_lines(LEROBOT_NOTES, notes)
        self._new('meta/info.json').write_text(json.dumps(self._info(columns[0]), indent=2))

    def _group(self) -> list[list[int]]:
        """The episodes of each file: few files, but enough for every core to have some."""
        most = min(_FILE_SECONDS * self._rate, self._starts[-1] / cores()) if self._is_v3 else 0
        files = [[0]]
        for index in range(1, len(self._episodes)):
            if self._starts[index + 1] - self._starts[files[-1][0]] > most:
                files.append([])
            files[-1].append(index)
        return files

    def _new(self, relative: str) -> Path:
        (self._root / relative).parent.mkdir(parents=True, exist_ok=True)
        return self._root / relative

    def _path(self, file: int, camera: str | None = None) -> Path:
        chunk, within = divmod(file, _CHUNK)
        where = {'chunk_index': chunk, 'file_index': within, 'episode_chunk': chunk}
        pattern = _PATHS[self._version][camera is not None]
        return self._new(pattern.format(video_key=f'{IMAGES}{camera}', episode_index=file, **where))

    def _write_video(self, file: int, camera: str, threads: int) -> list[Array]:
        path, size = self._path(file, camera), self._cameras[camera]
        histograms = []
        with contextlib.closing(video.VideoWriter(path, size, self._rate, threads)) as writer:
            for episode in (self._episodes[index] for index in self._files[file]):
                every, summed = max(4, len(episode) // _SAMPLES_PER_EPISODE), np.zeros((3, 256))
                with decoding(episode.name):
                    for row, picture in enumerate(self._workers.pictures(episode, camera)):
                        writer.add(picture)
                        if row % every == 0:
                            summed += statistics.histogram(picture)
                histograms.append(summed)
        return histograms

    def _columns(self, index: int) -> dict[str, Array]:
        episode = self._episodes[index]
        rows = np.arange(len(episode))
        per_joint = episode.states, episode.actions, episode.velocities, episode.efforts
        columns = {
            key: values.astype(np.float32)
            for key, values in zip(_PER_JOINT, per_joint, strict=True)
            if values is not None
        }
        for key, values in side_arrays(episode).items():
            is_taken = key in (*_PER_JOINT, *BOOKKEEPING, SUBTASK_INDEX, 'task')
            flat = values.reshape(len(rows), -1)
            columns[f'extra.{key}' if is_taken else key] = flat if flat[0].size > 1 else flat[:, 0]
        if self._subtasks:
            labels = episode.subtasks or [''] * len(rows)
            columns[SUBTASK_INDEX] = np.array([self._subtasks[label] for label in labels])
        return columns | {
            'timestamp': (rows / self._rate).astype(np.float32),
            'frame_index': rows,
            'episode_index': np.full(len(rows), index),
            'index': self._starts[index] + rows,
            'task_index': np.array([self._tasks[task] for task in episode.tasks]),
        }

    def _write_rows(self, file: int, columns: list[dict[str, Array]]) -> None:
        tables = [
            pyarrow.table(
                {key: _arrow(values) for key, values in columns[index].items()}
                | ({LANGUAGE: self._language(index)} if self._language_column else {})
            )
            for index in self._files[file]
        ]
        with pyarrow.parquet.ParquetWriter(self._path(file), tables[0].schema) as writer:
            for table in tables:
                writer.write_table(table)

    def _language(self, index: int) -> Any:
        labels = self._episodes[index].subtasks or []
        changes = [
            {'role': 'assistant', 'content': new, 'style': 'subtask', 'timestamp': row / self._rate}
            for row, (old, new) in enumerate(zip(['', *labels], labels, strict=False))
            if new != old
        ]
        return pyarrow.array([changes] * len(self._episodes[index]), pyarrow.list_(_LANGUAGE_ROW))

    def _write_episodes(self, stats: list[dict[str, dict[str, Any]]]) -> None:
        rows: list[dict[str, Any]] = [
            {'episode_index': index, 'tasks': list(_numbered(one.tasks)), 'length': len(one)}
            for index, one in enumerate(self._episodes)
        ]
        if not self._is_v3:
            self._write_lines('meta/episodes.jsonl', rows)
            lines = ({'episode_index': index, 'stats': one} for index, one in enumerate(stats))
            self._write_lines('meta/episodes_stats.jsonl', lines)
            return
        videos = [f'videos/{IMAGES}{camera}' for camera in self._cameras]
        for file, members in enumerate(self._files):
            for index in members:
                row, (start, end) = rows[index], self._starts[index : index + 2]
                row |= {'dataset_from_index': start, 'dataset_to_index': end}
                row |= {'meta/episodes/chunk_index': 0, 'meta/episodes/file_index': 0}
                for prefix in ('data', *videos):
                    row[f'{prefix}/chunk_index'], row[f'{prefix}/file_index'] = divmod(file, _CHUNK)
                for prefix in videos:
                    row[f'{prefix}/from_timestamp'] = (
                        start - self._starts[members[0]]
                    ) / self._rate
                    row[f'{prefix}/to_timestamp'] = (end - self._starts[members[0]]) / self._rate
                for key, values in stats[index].items():
                    row |= {f'stats/{key}/{name}': value for name, value in values.items()}
        path = self._new('meta/episodes/chunk-000/file-000.parquet')
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)

    def _write_texts(self, kind: str, numbers: dict[str, int]) -> None:
        rows = [{f'{kind}_index': number, kind: text} for text, number in numbers.items()]
        if not self._is_v3:
            self._write_lines(f'meta/{kind}s.jsonl', rows)
            return
        # LeRobot takes the text from the index of a pandas frame.
        types = {f'{kind}_index': ('int64', 'int64'), kind: ('unicode', 'object')}
        columns = [
            {'name': name, 'field_name': name, 'pandas_type': a, 'numpy_type': b, 'metadata': None}
            for name, (a, b) in types.items()
        ]
        frame = {'index_columns': [kind], 'column_indexes': [], 'columns': columns}
        table = pyarrow.Table.from_pylist(rows, metadata={'pandas': json.dumps(frame)})
        pyarrow.parquet.write_table(table, self._new(f'meta/{kind}s.parquet'))

    def _write_lines(self, relative: str, rows: Iterable[dict[str, Any]]) -> None:
        self._new(relative).write_text(''.join(f'{json.dumps(row)}\n' for row in rows))

    def _info(self, columns: dict[str, Array]) -> dict[str, Any]:
        joints, count = self._episodes[0].joints, len(self._episodes)
        features = {
            key: {
                'dtype': values.dtype.name,
                'shape': [values[0].size],
                'names': joints if key in _PER_JOINT else None,
            }
            for key, values in columns.items()
        } | {IMAGES + camera: self._video_feature(*size) for camera, size in self._cameras.items()}
        if self._language_column:
            features[LANGUAGE] = {'dtype': 'language', 'shape': [1], 'names': None}
        sizes = {'data_files_size_in_mb': 100, 'video_files_size_in_mb': 200}
        totals = {'total_videos': count * len(self._cameras), 'total_chunks': -(-count // _CHUNK)}
        return {
            'codebase_version': self._version,
            'robot_type': 'aloha' if joints[0] in ('left_waist', 'right_waist') else None,
            'fps': self._rate,
            'total_episodes': count,
            'total_frames': self._starts[-1],
            'total_tasks': len(self._tasks),
            'chunks_size': _CHUNK,
            **(sizes if self._is_v3 else totals),
            'splits': {'train': f'0:{count}'},
            'data_path': _PATHS[self._version][0],
            'video_path': _PATHS[self._version][1] if self._cameras else None,
            'features': features,
        }

    def _video_feature(self, width: int, height: int) -> dict[str, Any]:
        about = {
            'height': height,
            'width': width,
            'codec': 'h264',
            'pix_fmt': video.pixel_format(width, height),
            'is_depth_map': False,
            'fps': self._rate,
            'channels': 3,
        }
        return {
            'dtype': 'video',
            'shape': [height, width, 3],
            'names': ['height', 'width', 'channels'],
            'info': {f'video.{key}': value for key, value in about.items()} | {'has_audio': False},
        }


def _numbered(texts: Iterable[str]) -> dict[str, int]:
    return {text: number for number, text in enumerate(dict.fromkeys(texts))}


def _arrow(values: Array) -> Any:
    flat = pyarrow.array(values.ravel())
    width = values[0].size
    return flat if width == 1 else pyarrow.FixedSizeListArray.from_arrays(flat, width)
