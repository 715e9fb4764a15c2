"""A USB foot pedal, read from the kernel: it needs no display, terminal or focus."""

import fcntl
import os
import select
import stat
import struct
import time
from collections.abc import Mapping
from pathlib import Path

EVENT = struct.Struct('llHHi')
"""Linux's `input_event`: seconds, microseconds, type, code and value."""
_KEY, _PRESSED = 1, 1
_EVIOCGRAB = 0x40044590
_BOUNCE = 0.3


class Pedal:
    def __init__(self, device: Path, actions: Mapping[int, str]) -> None:
        self._device, self._actions = device, actions
        self._descriptor: int | None = None
        self._pressed_at: dict[int, float] = {}
        self.problem = ''
        """Why it cannot be read now."""

    def read(self, timeout: float) -> list[str]:
        """Waits for presses, and returns their actions. An unplugged pedal is looked for again."""
        try:
            descriptor = self._open() if self._descriptor is None else self._descriptor
            if not select.select([descriptor], [], [], timeout)[0]:
                return []
            data = os.read(descriptor, 64 * EVENT.size)
            if not data or len(data) % EVENT.size:
                raise OSError(0, 'It sends no key events')
        except OSError as error:
            self.close()
            advice = 'Join the `input` group' if isinstance(error, PermissionError) else 'Check it'
            self.problem = f'The pedal {self._device} cannot be read: {error.strerror}. {advice}.'
            time.sleep(timeout)
            return []
        return [
            self._actions[code]
            for seconds, micros, kind, code, value in EVENT.iter_unpack(data)
            if (kind, value) == (_KEY, _PRESSED)
            and code in self._actions
            and not self._is_bounce(code, seconds + micros / 1e6)
        ]

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

    def _open(self) -> int:
        self._descriptor = os.open(self._device, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        mode = os.fstat(self._descriptor).st_mode
        if stat.S_ISCHR(mode):
            # Or its keys would also be typed into whichever window has the focus.
            fcntl.ioctl(self._descriptor, _EVIOCGRAB, 1)
        elif not stat.S_ISFIFO(mode):
            raise OSError(0, 'It is not a device')
        self.problem = ''
        return self._descriptor

    def _is_bounce(self, code: int, at: float) -> bool:
        last, self._pressed_at[code] = self._pressed_at.get(code), at
        return last is not None and 0 <= at - last < _BOUNCE and self._actions[code] != 'stop'
