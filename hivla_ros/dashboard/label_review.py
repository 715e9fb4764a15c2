"""Draws an episode's labels over its pictures: as a video, and as a sheet of its keyframes."""

import contextlib
import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from hivla_ros.contract.arrays import Array, Images
from hivla_ros.dashboard.canvas import BACKGROUND, BRIGHT, DARK, DIM, RULE, Canvas
from hivla_ros.dashboard.panel import HEIGHT, WIDTH
from hivla_ros.dashboard.video import RATE, VideoWriter
from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Labels
from hivla_ros.data.pictures import as_rgb, decoding

_ARMS = ((255, 64, 255), (0, 229, 255))
_BOX, _NOW = (255, 235, 59), (90, 170, 255)
_PICTURES, _MOST_CAMERAS, _MOST_ON_A_SHEET = 540, 4, 24


def write_review(episode: Episode, labels: Labels, video: Path, sheet: Path) -> None:
    """The video rests for a second on each keyframe."""
    keyframes = {len(episode) - 1, *(subtask.start for subtask in labels.subtasks)}
    keyframes |= {frame for frames in labels.boxes.values() for frame in frames}
    fixed_first = sorted(episode.cameras, key=lambda camera: 'wrist' in camera)
    sources = {camera: episode.pictures(camera) for camera in fixed_first[:_MOST_CAMERAS]}
    tiles: list[Array] = []
    with contextlib.closing(VideoWriter(video)) as writer, decoding(episode.name):
        for frame, *stored in zip(range(len(episode)), *sources.values(), strict=False):
            due = len({int(k * RATE / episode.rate) for k in (frame - 1, frame)}) - 1
            if repeats := RATE if frame in keyframes else due:
                pictures = dict(zip(sources, map(as_rgb, stored), strict=True))
                drawn = draw(episode, labels, frame, pictures)
                for _ in range(repeats):
                    writer.add(drawn)
                if frame in keyframes and len(tiles) < _MOST_ON_A_SHEET:
                    tiles.append(drawn)
    tiles += [np.zeros_like(tiles[0])] * (len(tiles) % 2)
    rows = [np.hstack(tiles[start : start + 2]) for start in range(0, len(tiles), 2)]
    Image.fromarray(np.vstack(rows)).save(sheet, quality=88)


def draw(episode: Episode, labels: Labels, frame: int, pictures: Images) -> Array:
    canvas = Canvas(np.empty((HEIGHT, WIDTH, 3), np.uint8)).fill(BACKGROUND)
    main = WIDTH if len(pictures) == 1 else _PICTURES * 4 // 3
    small = _PICTURES // max(1, len(pictures) - 1)
    for index, (camera, picture) in enumerate(pictures.items()):
        place = (
            (main, (index - 1) * small, WIDTH - main, small) if index else (0, 0, main, _PICTURES)
        )
        canvas.part(*place).picture(_marked(picture, labels, camera, frame))
        canvas.part(*place).line(camera, 4, 2, 14, BRIGHT)
    _timeline(canvas.part(8, _PICTURES + 6, WIDTH - 16, 12), labels, frame, len(episode))
    subtask = labels.subtask_at(frame)
    step = f'Step {labels.subtasks.index(subtask) + 1} of {len(labels.subtasks)}'
    verdict = {True: ' (succeeded)', False: ' (failed)', None: ''}[subtask.succeeded]
    events = ''.join(f'   {e.kind} by {e.arm}' for e in labels.events if e.frame == frame)
    words = canvas.part(8, _PICTURES + 22, WIDTH - 16, HEIGHT - _PICTURES - 22)
    top = words.paragraph(f'Frame {frame}{events}   Goal: {labels.goal or "none"}', 0, 16, DIM, 1)
    top = words.paragraph(f'{step}: {subtask.command or "no words"}{verdict}', top, 22, BRIGHT, 1)
    top = words.paragraph(labels.movements[frame] if labels.movements else '', top, 16, _NOW, 2)
    top = words.paragraph(subtask.rationale, top, 16, BRIGHT, 2)
    words.paragraph(' | '.join(subtask.paraphrases), top, 16, DIM, 2)
    return canvas.pixels


def _marked(picture: Array, labels: Labels, camera: str, frame: int) -> Array:
    marked = picture.copy()
    for box in labels.boxes.get(camera, {}).get(frame, []):
        left, top, right, bottom = map(round, box.xyxy)
        cv2.rectangle(marked, (left, top), (right, bottom), _BOX, 2)
        for shift, colour in ((1, DARK), (0, _BOX)):
            Canvas(marked).line(box.entity, left + shift, max(0, top - 22) + shift, 14, colour)
    if camera in labels.gripper_points:
        paths = labels.path(camera, frame).swapaxes(0, 1)
        for arm, (point, path) in enumerate(
            zip(labels.gripper_points[camera][frame], paths, strict=True)
        ):
            for (x, y), radius, line in (
                (point, 7, 2),
                *((ahead, 2, cv2.FILLED) for ahead in path),
            ):
                if math.isfinite(x + y):
                    cv2.circle(marked, (int(x), int(y)), radius, _ARMS[arm % 2], line, cv2.LINE_AA)
    return marked


def _timeline(bar: Canvas, labels: Labels, frame: int, frames: int) -> None:
    for subtask in labels.subtasks:
        left, right = (bar.width * edge // frames for edge in (subtask.start, subtask.end))
        colour = _NOW if subtask.start <= frame < subtask.end else RULE
        bar.part(left, 0, max(1, right - left - 2), bar.height).fill(colour)
    bar.part(bar.width * frame // frames, 0, 3, bar.height).fill(BRIGHT)
