"""Where a LeRobot dataset of each version keeps its episodes, and what its `info.json` says."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet

from hivla_ros.data.files import reading

IMAGES, STATE, ACTION = 'observation.images.', 'observation.state', 'action'
VELOCITY, EFFORT, LANGUAGE = 'observation.velocity', 'observation.effort', 'language_persistent'
BOOKKEEPING = ('timestamp', 'frame_index', 'episode_index', 'index', 'task_index')
_MAX_TEXT_BYTES = 1 << 26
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


def read_text(path: Path) -> str:
    if path.stat().st_size > _MAX_TEXT_BYTES:
        raise ValueError('it is over the limit of 64 MiB')
    return path.read_text('utf-8-sig')


def json_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in read_text(path).split('\n') if line.strip()]


class Layout:
    def __init__(self, root: Path) -> None:
        self.root = root
        with reading(root / 'meta/info.json') as path:
            self.info = info = json.loads(read_text(path))
            if (version := info['codebase_version']) not in ('v2.0', 'v2.1', 'v3.0'):
                raise ValueError(f'it is LeRobot {version}, and only v2.0, v2.1 and v3.0 are known')
            self.is_v3, self.rate, self.features = version == 'v3.0', info['fps'], info['features']
            if not (isinstance(self.rate, int | float) and 0 < self.rate <= 1000):
                raise ValueError(f'fps is {self.rate!r}, not a number from 1 to 1000')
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

    def first_of(self, *keys: str) -> str | None:
        return next((key for key in keys if key in self.features), None)

    def declared_size(self, key: str) -> tuple[int, int]:
        with reading(self.root / 'meta/info.json'):
            shape = [int(length) for length in self.features[key]['shape']]
            height, width = shape[:2] if shape[2] <= 4 else shape[1:]
        return width, height

    def texts(self, kind: str) -> dict[int, str]:
        """The tasks or the subtasks, by their index."""
        with reading(self.texts_path(kind)) as path:
            rows = pyarrow.parquet.read_table(path).to_pylist() if self.is_v3 else json_lines(path)
            # pandas gives this name to an index that has none.
            return {
                row[f'{kind}_index']: str(row[kind if kind in row else '__index_level_0__'])
                for row in rows
            }

    def texts_path(self, kind: str) -> Path:
        return self.root / f'meta/{kind}s.{"parquet" if self.is_v3 else "jsonl"}'

    def places(self) -> list[Place]:
        if not self.is_v3:
            with reading(self.root / 'meta/episodes.jsonl') as path:
                return [self._v2_place(row) for row in json_lines(path)]
        places = []
        for path in sorted(self.root.glob('meta/episodes/*/*.parquet')):
            with reading(path), pyarrow.parquet.ParquetFile(path) as file:
                wanted = [name for name in file.schema_arrow.names if not name.startswith('stats/')]
                places += [self._v3_place(row) for row in file.read(wanted).to_pylist()]
        return places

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
            return {name: row[f'{prefix}/{name}'] for name in ('chunk_index', 'file_index')}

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
            if not _TEMPLATE.fullmatch(pattern):
                raise ValueError(f'{template} is not a plain pattern of a path')
            relative = pattern.format(**fields)
            if relative.startswith('/') or '..' in relative.split('/'):
                raise ValueError(f'the path {relative} leads out of the dataset')
        return self.root / relative


def _is_depth(feature: dict[str, Any]) -> bool:
    about = feature.get('info') or feature.get('video_info') or {}
    is_marked = about.get('is_depth_map') or about.get('video.is_depth_map')
    return bool(is_marked) or 1 in feature.get('shape', ())


def _names(feature: dict[str, Any]) -> list[str]:
    """Writers store a list, a list within a list or mapping, or nothing."""
    if not 1 <= (width := feature['shape'][0]) <= 4096:
        raise ValueError(f'it declares {width} joints')
    names = feature.get('names') or ()
    flat = np.ravel(list(names.values()) if isinstance(names, dict) else names).astype(str).tolist()
    if len(set(flat)) != len(flat):
        raise ValueError(f'joint names are repeated in {flat}')
    # A single name, such as "state", stands for the whole vector.
    return flat if len(flat) > 1 or len(flat) == width else [f'joint_{k}' for k in range(width)]
