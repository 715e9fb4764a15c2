"""Writes the panel's pictures to an H.264 file."""

from pathlib import Path

import av
import cv2

from hivla_ros.contract.arrays import Array
from hivla_ros.dashboard.panel import HEIGHT, WIDTH

RATE = 10


class VideoWriter:
    def __init__(self, path: Path, preset: str = 'ultrafast') -> None:
        # Fragments keep the file playable if the run is killed.
        self._file = av.open(
            str(path.absolute()), 'w', 'mp4', {'movflags': 'frag_keyframe+empty_moov'}
        )
        self._stream = self._file.add_stream('h264', RATE, {'preset': preset, 'g': str(2 * RATE)})
        self._stream.width, self._stream.height = WIDTH, HEIGHT
        self._stream.thread_count = 1
        self.frames, self._has_failed = 0, False

    def add(self, frame: Array) -> None:
        planes: Array = cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420)  # Faster than FFmpeg's own.
        try:
            self._file.mux(self._stream.encode(av.VideoFrame.from_ndarray(planes, 'yuv420p')))
        except OSError:
            self._has_failed = True
            raise
        self.frames += 1

    def close(self) -> None:
        with self._file:
            if not self._has_failed:  # Writing on after a failed header can crash FFmpeg.
                self._file.mux(self._stream.encode())
