"""Plays a recorded episode back through the panel, into a video."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pydantic
import safetensors.numpy

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import GateStatus, TaskStatus, Verdict
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.contract.settings import Settings
from hivla_ros.dashboard.board import Board
from hivla_ros.dashboard.panel import Panel
from hivla_ros.dashboard.video import RATE, VideoWriter
from hivla_ros.data.pictures import as_rgb
from hivla_ros.data.recording import cdr, layout
from hivla_ros.data.recording.parts import indexed, read_parts, reading
from hivla_ros.data.recording.reader import read_episode
from hivla_ros.rig.description import Camera
from hivla_ros.rig.files import load_rig

_MAX_CAMERAS = 16
_LEAD_OUT = 3
"""Frames after the last row, in which the task's outcome arrives."""
_EVENTS: dict[str, Any] = {
    topics.STATUS.name: GateStatus,
    topics.TASK_STATUS.name: TaskStatus,
    topics.VERDICT.name: Verdict,
}


def film_episode(episode: Path, video: Path) -> int:
    """Returns the number of frames. It never overwrites, and a failure leaves no file."""
    if video.suffix.lower() != '.mp4':
        raise BadInputError(f'{video} would hold an MP4 video. End its name in .mp4.')
    if video.exists():
        raise BadInputError(f'{video} already exists. Name a new file.')
    if episode.is_dir():
        raise BadInputError(f'{episode} is a folder. Name one .mcap file in it.')
    read_episode(episode)
    video.parent.mkdir(parents=True, exist_ok=True)
    try:
        with contextlib.closing(VideoWriter(video, 'veryfast')) as writer:
            for frame in episode_frames(episode):
                writer.add(frame)
    except BaseException:
        video.unlink(missing_ok=True)
        raise
    return writer.frames


def episode_frames(path: Path) -> Iterator[Array]:
    """The panel, `RATE` times a second. Each frame is drawn over the last."""
    header, summary, table = read_parts(path)
    start = int(safetensors.numpy.load(table)['times'][0])
    panel = Panel()
    with reading(path) as file:
        playback, stored = _Playback(header, summary), indexed(file).iter_messages()
        waiting = next(stored, None)
        for frame in range(1, int(summary.rows / header.rate * RATE) + _LEAD_OUT + 1):
            while waiting and (at := (waiting[2].log_time - start) / cdr.GIGA) <= frame / RATE:
                topic = waiting[1].topic.removeprefix(f'{topics.NAMESPACE}/')
                playback.hear(topic, at, waiting[2].data)
                waiting = next(stored, None)
            yield panel.draw(playback.board_at(frame / RATE), f'{frame // RATE} s')


class _Playback:
    def __init__(self, header: layout.Header, summary: layout.Summary) -> None:
        # A converted episode has no rig, and the panel needs no more of one than its cameras.
        cameras = {
            name: Camera().model_copy(update={'rate': round(camera.rate) or 1})
            for name, camera in list(header.cameras.items())[:_MAX_CAMERAS]
        }
        rig = load_rig().model_copy(update={'cameras': cameras})
        self._board = Board(rig, Settings(), 0.0, 'record')
        self._board.is_replay, self._board.joint_rate = True, header.rate
        self._is_converted, self._summary, self._subtask = header.rig is None, summary, ''
        self._cameras = {layout.picture_topic(name): name for name in cameras}
        self._undecoded: dict[str, tuple[bytes, float]] = {}

    def hear(self, topic: str, at: float, data: bytes) -> None:
        board = self._board
        board.now = at
        if camera := self._cameras.get(topic):
            self._undecoded[camera] = data, at
            board.beat(topics.CAMERA_INFO.of(camera).name)
        elif topic == layout.STATES:
            board.beat(topic)
        elif topic == topics.RECORDER_SUBTASK.name:
            self._subtask = cdr.read_text(data)
        elif topic in _EVENTS and not self._is_converted:
            with contextlib.suppress(pydantic.ValidationError):
                board.hear(_EVENTS[topic].model_validate_json(cdr.read_text(data)))
            if board.task and board.task.id:
                board.job = 'autonomy'

    def board_at(self, now: float) -> Board:
        board, summary = self._board, self._summary
        board.now = now
        while self._undecoded:
            camera, (data, at) = self._undecoded.popitem()
            board.show(camera, as_rgb(cdr.read_jpeg(data)), at)
        if board.job == 'record':
            board.hear(
                RecorderStatus(
                    state='recording',
                    seconds=now,
                    task=summary.task,
                    subtask=self._subtask,
                    warnings=tuple(summary.quality.warnings),
                )
            )
        return board
