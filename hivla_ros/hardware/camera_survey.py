"""For the preflight and for calibration: what is attached, how fast it runs, and which is which."""

import contextlib
import time
from collections.abc import Callable, Sequence

import numpy as np

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.hardware.camera_frames import BadFrameError, Frame, FrameCheck
from hivla_ros.hardware.realsense import AttachedCamera, attached_cameras
from hivla_ros.hardware.realsense_process import START_TIME, Failed, StreamProcess, Waiting
from hivla_ros.rig.description import Camera

__all__ = ['AttachedCamera', 'attached_cameras', 'identify_cameras', 'measure_rate']

SETTLE_TIME = 1.0
"""For automatic exposure to settle, and for frames from before a question to pass."""
_TRIES = 3
_DARK, _UNCHANGED = 0.5, 0.7
"""Shares of a camera's uncovered brightness. Between the two, it is neither covered nor clear."""
_DIMMEST = 10.0


def measure_rate(camera: Camera, seconds: float) -> float:
    """New pictures a second from a camera with a serial. Raises HivlaError if it gives none."""
    with contextlib.closing(StreamProcess('rate', camera)) as process:
        check, count = FrameCheck(stamps_may_be_wrong=True), 0
        end = _first_frame(process, camera.serial).arrived_at + seconds
        while (left := end - time.monotonic()) > 0:
            if frame := _next_frame(process, camera.serial, left):
                with contextlib.suppress(BadFrameError):
                    check.capture_time(frame, time.time() - time.monotonic())
                    count += 1
    return count / seconds


def identify_cameras(names: Sequence[str], ask: Callable[[str], object]) -> dict[str, str]:
    """Each name's serial. `ask` shows its text, and returns when the operator has done it."""
    attached = [camera for camera in attached_cameras() if camera.modes]
    if len(attached) < len(names):
        raise BadInputError(
            f'{len(names)} cameras are to be identified, but {len(attached)} are attached. '
            'Plug in the others, or take them out of the rig file.'
        )
    with contextlib.ExitStack() as stack:
        processes = {}
        for each in attached:  # One by one, since each search talks to all of them.
            process = processes[each.serial] = StreamProcess('identify', _lightest_mode(each))
            stack.callback(process.close)
            _first_frame(process, each.serial)
        return match_by_covering(names, ask, lambda: _brightness(processes))


def match_by_covering(
    names: Sequence[str], ask: Callable[[str], object], look: Callable[[], dict[str, float]]
) -> dict[str, str]:
    """`look` gives each serial's mean brightness, from 0 to 255."""
    ask('Uncover every camera.')
    uncovered = look()
    # A camera that is dark already cannot go dark, and its noise might seem to.
    lit = [serial for serial, level in uncovered.items() if level >= _DIMMEST]
    if len(lit) < len(names):
        raise BadInputError(
            f'Camera {", ".join(sorted(set(uncovered) - set(lit)))} is dark before it is covered. '
            'Take off its cap or turn on the lights, and try again.'
        )
    serials: dict[str, str] = {}
    for name in names:
        doubt = ''
        for _ in range(_TRIES):
            ask(f'{doubt}Cover {name}, and no other camera, and keep it covered.')
            levels = look()
            shares = {serial: levels[serial] / uncovered[serial] for serial in lit}
            dimmed = [serial for serial, share in shares.items() if share < _UNCHANGED]
            if len(dimmed) > 1:
                doubt = 'More than one camera went dark. '
            elif not dimmed or shares[dimmed[0]] > _DARK:
                doubt = 'No camera went dark. '
            elif taken := [other for other, serial in serials.items() if serial == dimmed[0]]:
                doubt = f'That camera is {taken[0]}. '
            else:
                serials[name] = dimmed[0]
                break
        else:
            raise BadInputError(
                f'{doubt}{name} was not identified in {_TRIES} tries. Cover its whole front with '
                'something opaque, or write the serial on its label into the rig file.'
            )
    return serials


def _lightest_mode(attached: AttachedCamera) -> Camera:
    """So that all cameras can stream at once, even on USB 2."""
    usable = [mode for mode in attached.modes if mode[2] >= 15]
    if not usable:
        raise HivlaError(f'Camera {attached.serial} is too slow. Use a USB 3 port and cable.')
    width, height, rate = min(usable, key=lambda mode: mode[0] * mode[1] * mode[2])
    return Camera(serial=attached.serial, width=width, height=height, rate=rate)


def _brightness(processes: dict[str, StreamProcess]) -> dict[str, float]:
    time.sleep(SETTLE_TIME)
    asked_at, levels = time.monotonic(), {}
    for serial, process in processes.items():
        # One frame may have waited in the pipe since before the question.
        while (frame := _first_frame(process, serial)).arrived_at < asked_at:
            pass
        levels[serial] = float(np.frombuffer(frame.data, np.uint8).mean())
    return levels


def _first_frame(process: StreamProcess, serial: str) -> Frame:
    if frame := _next_frame(process, serial, START_TIME):
        return frame
    raise HivlaError(f'Camera {serial} sends no pictures. Check its cable and hub.')


def _next_frame(process: StreamProcess, serial: str, timeout: float) -> Frame | None:
    while report := process.take(timeout):
        if isinstance(report, Frame):
            return report
        if isinstance(report, Failed | Waiting):
            raise HivlaError(f'Camera {serial} {report.reason}')
    return None
