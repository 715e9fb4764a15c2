"""Where a LeRobot dataset of each version keeps its episodes, and what its `info.json` says."""

import json
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hivla_ros.data import limits, parquet
from hivla_ros.data.files import reading
from hivla_ros.data.limits import require_at_most

IMAGES, STATE, ACTION = 'observation.images.', 'observation.state', 'action'
VELOCITY, EFFORT, LANGUAGE = 'observation.velocity', 'observation.effort', 'language_persistent'
BOOKKEEPING = ('timestamp', 'frame_index', 'episode_index', 'index', 'task_index')
MAX_JSON_BYTES, MAX_LINES_BYTES, MAX_TEXTS = 4 << 20, 64 << 20, 1_000_000
"""In one JSON value, in a file of them, and the tasks or subtasks that a dataset may list."""
_WHERE = ('chunk_index', 'file_index', 'from_timestamp', 'to_timestamp')
_MAX_PATTERN = 200
_TEMPLATE = re.compile(r'([^{}]|\{\w+(:0?\dd)?\})*')


@dataclass(frozen=True)
class Place:
    index: int
    length: int | None
    data: Path
    videos: dict[str, tuple[Path, float, float]]
    """By feature, the file and the times in it at which the episode starts and ends."""

    @property
    def name(self) -> str:
        return f'episode_{self.index:06d}'


def _read_text(path: Path, most: int) -> str:
    require_at_most(size := path.stat().st_size, most, 'bytes')
    with path.open('rb') as file:
        return file.read(size).decode('utf-8-sig')


def json_lines(path: Path, most: int = limits.MAX_EPISODES) -> Iterator[Any]:
    lines = re.finditer(r'\S.*', _read_text(path, MAX_LINES_BYTES))
    for count, line in enumerate(lines, 1):
        require_at_most(count, most, 'lines or more')
        require_at_most(len(line[0]), MAX_JSON_BYTES, 'characters in a line')
        yield json.loads(line[0])


class Layout:
    def __init__(self, root: Path) -> None:
        self.root, self.allowance = root, limits.Allowance()
        with reading(root / 'meta/info.json') as path:
            self.info = info = json.loads(_read_text(path, MAX_JSON_BYTES))
            if (version := info['codebase_version']) not in ('v2.0', 'v2.1', 'v3.0'):
                raise ValueError(f'it is LeRobot {version}, and only v2.0, v2.1 and v3.0 are known')
            self.is_v3, self.rate, self.features = version == 'v3.0', info['fps'], info['features']
            limits.require_rate(self.rate, 'fps')
            self.state = self.first_of(STATE, 'observation.qpos') or STATE
            self.joints = _names(self.features[ACTION])
            self.state_names = _names(self.features[self.state])
            if not self.features[ACTION].get('names') or not self.features[self.state].get('names'):
                if len(self.joints) != len(self.state_names):
                    raise ValueError(f'{self.state} and action differ in length, and lack names')
                named = self.features[ACTION].get('names')
                self.joints = self.state_names = self.joints if named else self.state_names
            if missing := [name for name in self.joints if name not in self.state_names]:
                raise ValueError(f'{self.state} has no values for the actions {missing}')
            self.videos, self.images = self._cameras('video'), self._cameras('image')
            require_at_most(len(self.videos) + len(self.images), limits.MAX_CAMERAS, 'cameras')

    def first_of(self, *keys: str) -> str | None:
        return next((key for key in keys if key in self.features), None)

    def declared_size(self, key: str) -> tuple[int, int]:
        with reading(self.root / 'meta/info.json'):
            shape = [int(length) for length in self.features[key]['shape']]
            height, width = shape[:2] if shape[2] <= 4 else shape[1:]
            return limits.require_size(width, height)

    def texts(self, kind: str) -> dict[int, str]:
        """The tasks or the subtasks, by their index."""
        with reading(self.texts_path(kind)) as path:
            # pandas gives this name to an index that has none.
            number, unnamed = f'{kind}_index', '__index_level_0__'
            rows = (
                self._rows(path, (number, kind, unnamed), MAX_TEXTS)
                if self.is_v3
                else json_lines(path, MAX_TEXTS)
            )
            return {row[number]: str(row[kind if kind in row else unnamed]) for row in rows}

    def texts_path(self, kind: str) -> Path:
        return self.root / f'meta/{kind}s.{"parquet" if self.is_v3 else "jsonl"}'

    def places(self) -> list[Place]:
        found: dict[int, Place] = {}
        files, wanted = set[Path](), ['episode_index', 'length']
        for prefix in ('data', *(f'videos/{key}' for key in self.videos)):
            wanted += [f'{prefix}/{name}' for name in _WHERE]
        lists = sorted(self.root.glob('meta/episodes/*/*.parquet'))
        for path in lists if self.is_v3 else [self.root / 'meta/episodes.jsonl']:
            with reading(path):
                for place in (
                    map(self._v3_place, self._rows(path, wanted, limits.MAX_EPISODES))
                    if self.is_v3
                    else map(self._v2_place, json_lines(path))
                ):
                    if place.index in found or (place.data in files and not self.is_v3):
                        raise ValueError(f'it lists the rows of {place.name} twice')
                    found[place.index] = place
                    files.add(place.data)
                require_at_most(len(found), limits.MAX_EPISODES, 'episodes')
        return list(found.values())

    def _rows(self, path: Path, wanted: Collection[str], most: int) -> Iterator[Any]:
        with parquet.opened(path) as file:
            require_at_most(file.metadata.num_rows, most, 'rows')
            table = parquet.read_columns(path, file, wanted, self.allowance)
        return (row for batch in table.to_batches(1000) for row in batch.to_pylist())

    def _cameras(self, dtype: str) -> dict[str, str]:
        """Each colour camera's name, by feature."""
        return {
            key: key.removeprefix(IMAGES).removeprefix('observation.')
            for key, feature in self.features.items()
            if feature['dtype'] == dtype and not _is_depth(feature)
        }

    def _v2_place(self, row: dict[str, Any]) -> Place:
        index = int(row['episode_index'])
        with reading(self.root / 'meta/info.json'):
            chunk = index // int(self.info['chunks_size'])
        where = {'episode_chunk': chunk, 'episode_index': index}
        videos = {
            k: (self._path('video_path', video_key=k, **where), 0.0, math.inf) for k in self.videos
        }
        return Place(index, row.get('length'), self._path('data_path', **where), videos)

    def _v3_place(self, row: dict[str, Any]) -> Place:
        def where(prefix: str) -> dict[str, int]:
            return {name: row[f'{prefix}/{name}'] for name in _WHERE[:2]}

        videos = {
            key: (
                self._path('video_path', video_key=key, **where(f'videos/{key}')),
                float(row[f'videos/{key}/from_timestamp']),
                float(row[f'videos/{key}/to_timestamp']),
            )
            for key in self.videos
        }
        data = self._path('data_path', **where('data'))
        return Place(int(row['episode_index']), row['length'], data, videos)

    def _path(self, template: str, **fields: Any) -> Path:
        with reading(self.root / 'meta/info.json'):
            pattern = self.info[template]
            if len(pattern) > _MAX_PATTERN or not _TEMPLATE.fullmatch(pattern):
                raise ValueError(f'{template} is not a plain pattern of a path')
            relative = pattern.format(**fields)
            if relative.startswith('/') or '..' in relative.split('/'):
                raise ValueError(f'the path {relative} leads out of the dataset')
        return self.root / relative


def _is_depth(feature: dict[str, Any]) -> bool:
    about = feature.get('info') or feature.get('video_info') or {}
    is_marked = about.get('is_depth_map') or about.get('video.is_depth_map')
    return bool(is_marked) or 1 in feature.get('shape', ())


def _flat(names: Any) -> list[str]:
    if not isinstance(names, dict | list):
        return [str(names)]
    parts = names.values() if isinstance(names, dict) else names
    return [name for part in parts for name in _flat(part)]


def _names(feature: dict[str, Any]) -> list[str]:
    """Writers store a list, a list within a list or mapping, or nothing."""
    if not 1 <= (width := feature['shape'][0]) <= limits.MAX_WIDTH:
        raise ValueError(f'it declares {width} joints, not 1 to {limits.MAX_WIDTH}')
    flat = _flat(feature.get('names') or [])
    require_at_most(len(flat), limits.MAX_WIDTH, 'joint names')
    if len(set(flat)) != len(flat):
        raise ValueError(f'joint names are repeated in {flat}')
    # A single name, such as "state", stands for the whole vector.
    return flat if len(flat) > 1 or len(flat) == width else [f'joint_{k}' for k in range(width)]
