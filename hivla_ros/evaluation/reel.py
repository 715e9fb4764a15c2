"""Keeps what is needed to film an episode, so that only a failure costs the drawing."""

import contextlib
import math
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.settings import Settings
from hivla_ros.dashboard.board import Board
from hivla_ros.dashboard.panel import Panel
from hivla_ros.dashboard.video import RATE, VideoWriter
from hivla_ros.evaluation.trace import Event
from hivla_ros.rig.description import Rig

Shot = Callable[[Sequence[str]], Images]
"""Gives the pictures that the named cameras had at one moment."""
MAX_SECONDS = 120
"""Of a longer episode, only the end is filmed."""
_SMALL_EVERY = 4
_CLOSING_FRAMES = 10


class Reel:
    def __init__(self, rig: Rig, settings: Settings) -> None:
        self._rig, self._settings = rig, settings
        self._shots: deque[tuple[float, Shot]] = deque(maxlen=MAX_SECONDS * RATE)
        self._last_frame = -1
        self.stills: list[Shot] = []
        """Of the moment at which each command ended, where an operator is to judge them."""

    def offer(self, now: float, take: Callable[[], Shot]) -> None:
        """`take` is called only when a frame is due."""
        if (frame := math.floor(now * RATE + 1e-6)) > self._last_frame:
            self._last_frame = frame
            self._shots.append((now, take()))

    def film(self, events: Sequence[tuple[float, Event]]) -> bytes:
        """An MP4 of the dashboard's panel; empty if there is no picture."""
        if not self._shots:
            return b''
        filmed = {
            name: it.model_copy(update={'rate': RATE}) for name, it in self._rig.cameras.items()
        }
        rig = self._rig.model_copy(update={'cameras': filmed})
        board, panel, waiting = Board(rig, self._settings, 0.0), Panel(), deque(events)
        board.is_replay, board.joint_rate = True, RATE
        cameras = list(self._rig.cameras)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, 'video.mp4')
            with contextlib.closing(VideoWriter(path, 'veryfast')) as writer:
                for index, (now, shot) in enumerate(self._shots, 1):
                    is_last = index == len(self._shots)
                    while waiting and (is_last or waiting[0][0] <= now):
                        board.now, event = waiting.popleft()
                        board.hear(event)
                    board.now = now
                    # Rendering is most of the cost, and all but the first camera are small.
                    shown = cameras if is_last or index % _SMALL_EVERY == 1 else cameras[:1]
                    self._show(board, shot(shown))
                    frame = panel.draw(board, f'{now:.0f} s')
                    for _ in range(_CLOSING_FRAMES if is_last else 1):
                        writer.add(frame)
            return path.read_bytes()

    def _show(self, board: Board, pictures: Images) -> None:
        for name, picture in pictures.items():
            board.show(name, picture, board.now)
        for name in self._rig.cameras:
            board.beat(topics.CAMERA_INFO.of(name).name)
        board.beat(topics.JOINT_STATES.name)
