"""A camera's stream in a process of its own, which can be killed whatever the library is doing."""

import contextlib
import mmap
import multiprocessing
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from typing import Literal

from hivla_ros.hardware.camera_frames import Frame, Lens
from hivla_ros.rig.description import Camera

COMMAND = [sys.executable, '-m', 'hivla_ros.hardware.realsense_worker']
START_TIME = 15.0
"""For the process to start, find its camera and deliver a frame."""
_STOP_TIME = 1.0

Approach = Literal['open', 'reset', 'after_replug']


@dataclass(frozen=True)
class Waiting:
    """Sent again and again until the camera may be opened."""

    reason: str = ''
    unplugged: bool = False


@dataclass(frozen=True)
class Opened:
    lens: Lens | None
    warning: str = ''


@dataclass(frozen=True)
class Failed:
    reason: str
    reset_may_help: bool = False


Report = Waiting | Opened | Frame | Failed


class StreamProcess:
    """Reports come through a pipe. Pixels come through shared memory, a frame at a time."""

    def __init__(self, name: str, camera: Camera, approach: Approach = 'open') -> None:
        self._pipe, far_end = multiprocessing.Pipe()
        with far_end, os.fdopen(os.memfd_create('picture'), 'r+b') as memory:
            memory.truncate(3 * camera.width * camera.height)
            self._pixels = mmap.mmap(memory.fileno(), 0)
            self._pipe.send((camera, approach))
            handles = far_end.fileno(), memory.fileno()
            self._process = subprocess.Popen(
                [*COMMAND, name, *map(str, (os.getpid(), *handles))],
                stdin=subprocess.DEVNULL,
                pass_fds=handles,
                start_new_session=True,  # Ctrl-C is for us, and we end it in good order.
            )

    def take(self, timeout: float) -> Report | None:
        try:
            report = self._pipe.recv() if self._pipe.poll(timeout) else None
            if isinstance(report, Frame):
                report = replace(report, data=self._pixels[:])
                self._pipe.send_bytes(b'')  # The memory is free for the next.
        except (EOFError, OSError):
            return Failed('crashed librealsense. Check its cable and firmware.', True)
        return report

    def close(self) -> None:
        """Always returns, within 2 s. The closed pipe tells the process to stop the stream."""
        self._pipe.close()
        self._pixels.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_TIME)
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # It may be stuck in the USB driver.
            self._process.wait(_STOP_TIME)
