"""The far side of a `StreamProcess`: finds the camera by its serial, and streams it."""

import contextlib
import ctypes
import mmap
import os
import signal
import sys
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from hivla_ros.contract.errors import BadInputError
from hivla_ros.hardware.realsense_process import Approach, Failed, Opened, Waiting
from hivla_ros.rig.description import Camera

_PR_SET_PDEATHSIG = 1
SEARCH_PERIOD = 2.0
"""Each search talks to every camera, so it is not done often."""
RESET_TIME = 3.0


class Worker:
    def __init__(self, pipe: Connection, pixels: mmap.mmap) -> None:
        self._pipe, self._pixels = pipe, pixels

    def run(self, camera: Camera, approach: Approach) -> None:
        try:
            from hivla_ros.hardware import realsense
        except BadInputError as error:
            self._pipe.send(Failed(f'cannot be opened. {error}'))
            return
        self._library = realsense
        try:
            self._context = realsense.open_context()
            self._stream(self._reach(camera.serial, approach), camera)
        except (RuntimeError, realsense.CameraError) as error:
            failure = realsense.explain(error) if isinstance(error, RuntimeError) else error
            self._pipe.send(Failed(str(failure), failure.reset_may_help))

    def _reach(self, serial: str, approach: Approach) -> Any:
        if approach == 'after_replug':
            while serial in self._library.list_devices(self._context)[0]:
                self._wait(Waiting())
        elif approach == 'reset':
            self._find(serial).hardware_reset()
            # The call returns at once, with the old handle still listed but dead.
            self._wait(Waiting(), RESET_TIME)
        return self._find(serial)

    def _find(self, serial: str) -> Any:
        while True:
            devices, errors = self._library.list_devices(self._context)
            if serial in devices:
                return devices[serial]
            found = ', '.join(sorted(devices)) or 'none'
            reason = (
                f'is not attached: no camera has the serial {serial} (found: {found}). '
                'Plug it in, or correct the rig file.'
            )
            if errors:
                reason += f' An unidentified camera {self._library.explain(errors[0])}'
            self._wait(Waiting(reason, unplugged=True))

    def _wait(self, report: Waiting, seconds: float = 0.0) -> None:
        self._pipe.send(report)
        if self._pipe.poll(seconds or SEARCH_PERIOD):
            raise EOFError

    def _stream(self, device: Any, camera: Camera) -> None:
        attached, lens = self._library.describe(device), None
        stream = self._library.ColourStream(device, camera)
        with contextlib.closing(stream):
            with contextlib.suppress(RuntimeError):  # An uncalibrated camera still sees.
                lens = stream.lens()
            slow = f'is on USB {attached.usb}, and may lose frames. Use a USB 3 port and cable.'
            self._pipe.send(Opened(lens, slow if attached.is_usb_2 else ''))
            while not self._pipe.poll():
                frame = stream.read(timeout=0.1)
                if frame is not None and len(frame.data) == len(self._pixels):
                    self._pixels[:] = frame.data
                    self._pipe.send(replace(frame, data=None))
                    self._pipe.recv_bytes()


def main() -> None:
    parent, pipe_handle, memory_handle = map(int, sys.argv[-3:])
    # A hung call must not keep the camera after the node has been killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() == parent:
        pipe = Connection(pipe_handle)
        with contextlib.suppress(EOFError, ConnectionError):
            Worker(pipe, mmap.mmap(memory_handle, 0)).run(*pipe.recv())
    os._exit(0)  # The library's destructors can hang on a lost camera.


if __name__ == '__main__':
    main()
