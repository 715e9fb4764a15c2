"""Tiny datasets: a bare LeRobot v2.1 one, episodes in memory, and ALOHA's own HDF5 files."""

import dataclasses
import functools
import io
import json

import av
import cv2
import h5py
import numpy as np
import pyarrow
import pyarrow.parquet
from PIL import Image

from hivla_ros.data.conventions import aloha_joints
from hivla_ros.data.episode import Episode
from hivla_ros.data.pictures import Footage
from hivla_ros.rig.description import Gripper

STOPS = Gripper(closed=0.6197, open=1.6214)
FRAMES = 24
PARQUET = 'data/chunk-000/episode_000000.parquet'
VIDEO = 'videos/chunk-000/observation.images.top/episode_000000.mp4'


def write_dataset(root, rows=FRAMES):
    """A red camera, a joint that moves and one that does not."""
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


def picture(episode, row, camera=0, size=(64, 48)):
    """Red on top. Below, three greys that spell the camera, the episode and the row."""
    rgb = np.full((size[1], size[0], 3), (255, 0, 0), np.uint8)
    for third, number in enumerate((camera, episode, row % 30)):
        rgb[size[1] // 2 :, third * size[0] // 3 :] = 8 * number + 8
    return rgb


def spelled(rgb):
    """The camera, episode and row that a picture shows, if its red is still red."""
    np.testing.assert_allclose(rgb[4, 4], (255, 0, 0), atol=6)
    return tuple(round(rgb[-6, k * rgb.shape[1] // 6].mean() / 8) - 1 for k in (1, 3, 5))


def jpeg(rgb):
    stored = io.BytesIO()
    Image.fromarray(rgb).save(stored, 'JPEG', quality=95)
    return stored.getvalue()


def motion(index, rows):
    """States and actions of two arms, whose grippers go from end stop to end stop."""
    phase = np.arange(rows + 1)[:, None] / 12 + np.arange(14) + index
    path = 0.3 * np.sin(phase) + np.arange(14) / 20
    path[:, 6::7] = np.clip(1.12 + 0.6 * np.sin(phase[:, 6::7]), 0.6197, 1.6214)
    return path[:-1].astype(np.float32), path[1:].astype(np.float32)


def aloha_episode(index=0, rows=60, size=(64, 48), **changes):
    """As the recorder gives it, with two subtasks and a takeover."""
    states, actions = motion(index, rows)
    subtasks = ['reach'] * (rows // 3) + ['lift «it»'] * (rows // 3)
    subtasks += [''] * (rows - len(subtasks))
    cameras = ['cam_high', 'cam_left_wrist']
    stored = {
        name: [jpeg(picture(index, row, camera, size)) for row in range(rows)]
        for camera, name in enumerate(cameras)
    }
    episode = Episode(
        name=f'take_{index}',
        rate=50.0,
        joints=aloha_joints('left', 'right'),
        cameras=dict.fromkeys(cameras, size),
        tasks=[subtask or 'tidy up' for subtask in subtasks],
        states=states,
        actions=actions,
        frames=Footage({name: functools.partial(iter, stored[name]) for name in cameras}),
        gripper_convention='servo_angle',
        task='tidy up',
        subtasks=subtasks,
        by_human=np.arange(rows) >= rows // 2,
        velocities=(actions - states) * 50,
        efforts=states * 100,
        capture_times={name: np.arange(rows) / 50 for name in ('joints', *cameras)},
        extras={'base_action': actions[:, :2] / 2},
        gripper_stops=dict.fromkeys(('left_gripper', 'right_gripper'), STOPS),
    )
    return dataclasses.replace(episode, **changes)


def write_aloha_file(path, stack, index=0, rows=60, compress=None):
    """As that ALOHA stack records `motion`. The sums are the vendor's, and not the product's."""
    angles, commands = motion(index, rows)
    qpos, action, qvel, theta = (
        angles.copy(),
        commands.copy(),
        np.ones_like(angles),
        angles[:, 6::7],
    )
    names = ['cam_high', 'cam_right_wrist', 'cam_left_wrist']
    if stack == 'ros1':
        theta = np.minimum(theta, 1.491)
        finger = 0.022 * np.sin(theta) + np.sqrt(0.036**2 - (0.022 * np.cos(theta)) ** 2)
        qpos[:, 6::7] = (finger - 0.01844) / (0.058 - 0.01844)
        action[:, 6::7] = (np.minimum(commands[:, 6::7], 1.491) + 0.6213) / (1.491 + 0.6213)
    else:
        finger = 0.0275 * np.sin(theta) + np.sqrt(0.035**2 - (0.0275 * np.cos(theta)) ** 2)
        qpos[:, 6::7] = ((theta if stack == '2.0' else finger) - 0.044) / (0.0579 - 0.044)
        action[:, 6::7] = (commands[:, 6::7] - 0.6197) / (1.6214 - 0.6197)
    if stack == '2.0':
        qvel[:, 6::7] /= 0.0139
        qpos, action = np.roll(qpos, 7, 1), np.roll(action, 7, 1)
        names = ['camera_high', 'camera_wrist_right', 'camera_wrist_left']
    compress = stack != 'ros1' if compress is None else compress
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, 'w') as file:
        file.attrs['sim'] = False
        file['observations/qpos'], file['observations/qvel'], file['action'] = qpos, qvel, action
        file['observations/effort'], file['base_action'] = angles * 100, np.ones((rows, 2), 'f4')
        pictures = np.array([[picture(index, row, k) for row in range(rows)] for k in range(3)])
        if compress:
            file.attrs['compress'] = True
            coded = [[cv2.imencode('.jpg', rgb)[1].ravel() for rgb in one] for one in pictures]
            file['compress_len'] = lengths = np.array([[*map(len, one)] for one in coded], 'f4')
            pictures = [[np.pad(j, (0, int(lengths.max()) - len(j))) for j in one] for one in coded]
        for name, stored in zip(names, pictures, strict=True):
            file[f'observations/images/{name}'] = stored
    return path
