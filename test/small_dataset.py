"""Writes a tiny LeRobot v2.1 dataset: a red camera, a joint that moves and one that does not."""

import json

import av
import numpy as np
import pyarrow
import pyarrow.parquet

FRAMES = 24
PARQUET = 'data/chunk-000/episode_000000.parquet'
VIDEO = 'videos/chunk-000/observation.images.top/episode_000000.mp4'


def write_dataset(root, rows=FRAMES):
    for folder in ('meta', 'data/chunk-000', 'videos/chunk-000/observation.images.top'):
        (root / folder).mkdir(parents=True)
    info = {
        'codebase_version': 'v2.1',
        'fps': 10,
        'chunks_size': 1000,
        'data_path': 'data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet',
        'video_path': 'videos/chunk-000/{video_key}/episode_{episode_index:06d}.mp4',
        'features': {
            'action': {'dtype': 'float32', 'shape': [2], 'names': {'motors': ['lift', 'idle']}},
            'observation.state': {'dtype': 'float32', 'shape': [2], 'names': ['idle', 'lift']},
            'observation.images.top': {'dtype': 'video'},
        },
    }
    (root / 'meta/info.json').write_text(json.dumps(info))
    (root / 'meta/tasks.jsonl').write_text('{"task_index": 0, "task": "lift it"}\n')
    (root / 'meta/episodes.jsonl').write_text('{"episode_index": 0}\n')
    table = {
        'action': [[0.05 * (row + 1), 0.25] for row in range(rows)],
        'observation.state': [[0.25, 0.05 * row] for row in range(rows)],
        'task_index': [0] * rows,
    }
    pyarrow.parquet.write_table(pyarrow.table(table), root / PARQUET)
    with av.open(str(root / VIDEO), 'w') as file:
        stream = file.add_stream('h264', 10, width=64, height=48)
        for _ in range(FRAMES):
            red = np.full((48, 64, 3), (255, 0, 0), np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(red, 'rgb24')))
        file.mux(stream.encode())
    return root
