"""Our recorder and LeRobot's dataset writer, each fed the same clip in real time."""

import itertools
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.episode import Episode
from hivla_ros.data.exporting import export
from hivla_ros.data.recording import cdr
from hivla_ros.data.recording.folder import Folder
from hivla_ros.data.recording.layout import COMMANDS, LEADERS, STATES, Header, Message
from hivla_ros.data.recording.recorder import Recorder
from hivla_ros.data.recording.store import Store
from hivla_ros.policy.foreign import lerobot_process
from hivla_ros.rig.description import Rig

RATE, CLIP_SECONDS = 30, 5
SENSOR_NOISE = 2.0
"""In grey levels. Rendered pictures have none, and video compression has smoothed it away."""


def make_clip(source: Episode, rig: Rig, seconds: float) -> Array:
    """By frame and camera. Where the source has too few cameras, they are used again, mirrored."""
    size = next((camera.width, camera.height) for camera in rig.cameras.values())
    step = source.rate / RATE
    rows = [int(frame * step) for frame in range(int(min(seconds * RATE, len(source) / step)))]
    clip = np.empty((len(rows), len(rig.cameras), size[1], size[0], 3), np.uint8)
    random, frames = np.random.default_rng(0), enumerate(source.frames())
    row, images = next(frames)
    for frame, wanted in zip(clip, rows, strict=True):
        while row < wanted:
            row, images = next(frames)
        views = [*images.values(), *(cv2.flip(image, 1) for image in images.values())]
        for picture, view in zip(frame, itertools.cycle(views)):
            noise = SENSOR_NOISE * random.standard_normal(picture.shape, np.float32)
            picture[...] = np.clip(np.rint(cv2.resize(view, size) + noise), 0, 255)
    return clip


def time_ours(clip: Array, settings: Settings, rig: Rig, exported: Path) -> dict[str, Any]:
    """The CPU time includes making the messages, which stands in for taking them from ROS."""
    with closing(Folder(settings, rig)) as folder:
        store = Store(folder, Header.of(rig))
        recorder = Recorder(settings.recorder, rig, store)
        schedule = sorted(
            [(tick * cdr.GIGA // 50, -1) for tick in range(len(clip) * 50 // RATE)]
            + [(frame * cdr.GIGA // RATE, frame) for frame in range(len(clip))]
        )
        start = time.monotonic_ns()
        _feed(recorder, rig, start - 1, clip[0])
        _feed(recorder, rig, start - 1, None)
        cpu = time.process_time()
        _require(recorder.control('start', start))
        for offset, frame in schedule:
            time.sleep(max(0, start + offset - time.monotonic_ns()) / cdr.GIGA)
            _feed(recorder, rig, start + offset, clip[frame] if frame >= 0 else None)
        ended = time.monotonic()
        _require(recorder.control('keep', start + offset))
        store.settle(60)
        cpu = time.process_time() - cpu
    (episode,) = open_dataset(folder.path)
    trainable = time.monotonic()
    export([episode], exported)
    done = time.monotonic()
    shown = {name: np.rint(episode.capture_times[name] * RATE).astype(int) for name in rig.cameras}
    return {
        'cpu_s': cpu,
        'wait_s': trainable - ended,
        'psnr_db': _psnr(episode, clip, shown),
        'megabytes': _megabytes(folder.path),
        'export_wait_s': done - ended,
        'export_psnr_db': _psnr(open_dataset(exported)[0], clip, shown),
        'export_megabytes': _megabytes(exported),
    }


def time_lerobot(clip: Array, rig: Rig, python: Path, scratch: Path) -> dict[str, Any]:
    stored, root = scratch / 'clip.npy', scratch / 'theirs'
    np.save(stored, clip)
    job = {'clip': str(stored), 'root': str(root), 'rate': RATE, 'joints': rig.joints}
    timed = lerobot_process.run(
        python, 'hivla_ros.evaluation.bench_record_peer', job | {'cameras': list(rig.cameras)}
    )
    shown = {name: np.arange(len(clip)) for name in rig.cameras}
    return timed | {
        'psnr_db': _psnr(open_dataset(root)[0], clip, shown),
        'megabytes': _megabytes(root),
    }


def _feed(recorder: Recorder, rig: Rig, at: int, pictures: Array | None) -> None:
    """One frame of every camera, or else one tick of the arms."""
    if pictures is not None:
        for name, picture in zip(rig.cameras, pictures, strict=True):
            data = cdr.write_image(at, name, picture)
            recorder.hear_sample(Message(topics.IMAGE.of(name).name, at, data), at)
        return
    data = cdr.write_joints(at, cdr.Joints(rig.joints, rig.start_pose))
    for topic in (STATES, COMMANDS, LEADERS):
        recorder.hear_sample(Message(topic, at, data), at)
    recorder.tick(at)


def _require(answer: tuple[bool, str]) -> None:
    if not answer[0]:
        raise HivlaError(answer[1])


def _psnr(episode: Episode, clip: Array, shown: dict[str, Array]) -> float:
    """Of what a trainer reads, against the frame of the clip that each row should show."""
    errors = [
        cv2.norm(images[name], clip[frames[row], index], cv2.NORM_L2SQR) / images[name].size
        for row, images in enumerate(episode.frames())
        for index, (name, frames) in enumerate(shown.items())
    ]
    return float(10 * np.log10(255**2 / np.mean(errors)))


def _megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob('*') if file.is_file()) / 1e6
