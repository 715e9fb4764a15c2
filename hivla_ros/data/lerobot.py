"""Reads LeRobot v2.0 and v2.1 datasets, without LeRobot."""

import contextlib
import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow
import pyarrow.parquet

from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode

_IMAGES = 'observation.images.'
_STATE_COLUMNS = ('observation.state', 'observation.qpos')


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (
        OSError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        pyarrow.ArrowException,
        av.FFmpegError,
    ) as error:
        cause = f'it lacks {error}' if isinstance(error, KeyError) else str(error).rstrip('.')
        raise BadInputError(
            f'Cannot read {path}: {cause}. Restore it, or export the dataset again.'
        ) from None


def read_dataset(root: Path) -> list[Episode]:
    if not (root / 'meta/info.json').is_file():
        raise BadInputError(
            f'{root} is not a LeRobot dataset: it has no meta/info.json. Give its top folder.'
        )
    with _reading(root / 'meta/tasks.jsonl') as path:
        tasks = (
            {row['task_index']: str(row['task']) for row in _rows(path)} if path.exists() else {}
        )
    with _reading(root / 'meta/info.json') as path:
        info = json.loads(path.read_bytes())
        if info['codebase_version'] not in ('v2.0', 'v2.1'):
            raise BadInputError(
                f'{root} is LeRobot {info["codebase_version"]}. Only v2.0 and v2.1 can be read.'
            )
        layout = _Layout(root, info)
    with _reading(root / 'meta/episodes.jsonl') as path:
        episodes = [layout.episode(int(row['episode_index']), tasks) for row in _rows(path)]
    if not episodes:
        raise BadInputError(f'{root} has no episodes. Record some first.')
    return episodes


def _rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


class _Layout:
    def __init__(self, root: Path, info: dict[str, Any]) -> None:
        features = info['features']
        self._root, self._chunk_size = root, int(info['chunks_size'])
        self._data_path, self._video_path = info['data_path'], info['video_path']
        self._rate = float(info['fps'])
        self._state = next((name for name in _STATE_COLUMNS if name in features), _STATE_COLUMNS[0])
        self._joints, self._state_names = _names(features['action']), _names(features[self._state])
        self._videos = {
            key: feature for key, feature in features.items() if feature['dtype'] == 'video'
        }
        if not self._videos:
            raise ValueError('it lists no video, and a policy needs pictures')
        if not 0 < self._rate <= 1000 or self._chunk_size < 1:
            raise ValueError(f'fps is {self._rate} and chunks_size is {self._chunk_size}')
        if missing := [name for name in self._joints if name not in self._state_names]:
            raise ValueError(f'{self._state} has no values for the actions {missing}')

    def episode(self, index: int, tasks: dict[int, str]) -> Episode:
        with _reading(self._path(self._data_path, index)) as path:
            table = pyarrow.parquet.read_table(path, columns=[self._state, 'action', 'task_index'])
            states = _matrix(table, self._state, len(self._state_names))
            actions = _matrix(table, 'action', len(self._joints))
            task_numbers = table['task_index'].to_pylist()
        with _reading(self._root / 'meta/tasks.jsonl'):
            commands = [tasks[number] for number in task_numbers]
        videos = {
            key.removeprefix(_IMAGES): self._path(self._video_path, index, key)
            for key in self._videos
        }
        return Episode(
            name=path.stem,
            rate=self._rate,
            joints=self._joints,
            cameras={camera: _picture_size(video) for camera, video in videos.items()},
            tasks=commands,
            states=states[:, [self._state_names.index(name) for name in self._joints]],
            actions=actions,
            frames=functools.partial(_frames, videos, len(actions)),
        )

    def _path(self, pattern: str, index: int, video_key: str = '') -> Path:
        with _reading(self._root / 'meta/info.json'):
            relative = Path(
                pattern.format(
                    episode_chunk=index // self._chunk_size,
                    episode_index=index,
                    video_key=video_key,
                )
            )
            if relative.is_absolute() or '..' in relative.parts:
                raise ValueError(f'the path {relative} leads out of the dataset')
        return self._root / relative


def _names(feature: dict[str, Any]) -> list[str]:
    """Writers store a list, a list within a list or mapping, or nothing."""
    names = feature.get('names') or [f'joint_{index}' for index in range(feature['shape'][0])]
    flat = np.ravel(list(names.values()) if isinstance(names, dict) else names).tolist()
    if len(set(flat)) != len(flat):
        raise ValueError(f'joint names are repeated in {flat}')
    return flat


def _matrix(table: Any, column: str, width: int) -> Array:
    values = np.array(table[column].to_pylist(), np.float32)
    if values.ndim != 2 or values.shape[1] != width:
        raise ValueError(
            f'{column} has shape {values.shape}, but meta/info.json names {width} joints'
        )
    if not np.isfinite(values).all():
        raise ValueError(
            f'{column} is not finite at frame {np.argwhere(~np.isfinite(values))[0, 0]}'
        )
    return values


def _picture_size(video: Path) -> tuple[int, int]:
    with _reading(video), av.open(str(video.absolute())) as file:
        return file.streams.video[0].width, file.streams.video[0].height


def _frames(videos: dict[str, Path], count: int) -> Iterator[Images]:
    for pictures in zip(*(_pictures(video, count) for video in videos.values()), strict=True):
        yield dict(zip(videos, pictures, strict=True))


def _pictures(video: Path, count: int) -> Iterator[Array]:
    with _reading(video), av.open(str(video.absolute())) as file:
        decoded = 0
        for decoded, frame in enumerate(file.decode(video=0), 1):
            if decoded <= count:
                yield frame.to_ndarray(format='rgb24')
        if decoded != count:
            raise ValueError(f'it has {decoded} frames, but its episode has {count} rows')
