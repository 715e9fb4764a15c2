"""Every call into librealsense.

It goes through the sensor and not `rs.pipeline`, which searches for a lost camera for 15 s with
the interpreter lock held, and restarts streams unasked.
"""

import re
import time
from dataclasses import dataclass
from typing import Any

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.hardware.camera_frames import Frame, Lens
from hivla_ros.rig.description import Camera

try:
    import pyrealsense2 as rs
except ImportError as error:
    raise BadInputError(
        f'A camera with a serial needs pyrealsense2 ({error}). '
        "Run `pip install 'hivla_ros[realsense]'` and `sudo apt install libusb-1.0-0`."
    ) from None

_REPLUG = 'Check its cable and hub.'
_CAUSES = {
    r'set power state': (
        'cannot be opened: it is in use by another program, or its udev rules are missing.'
    ),
    r'errno=16|resource busy': (
        'is in use by another program. Stop realsense2_camera or realsense-viewer, or give the '
        "rig file that program's topic in place of the serial."
    ),
    r'permission denied|errno=13': "is closed to this user. Install librealsense's udev rules.",
    r'no space left|errno=28': 'lacks USB bandwidth. Put at most two cameras on one hub.',
    # The library swallows the kernel's error, and names only the formats that it tried.
    r'formats:': 'cannot start streaming, perhaps for lack of USB bandwidth. Use another hub.',
    r'no such (device|file)|errno=19|no device connected|not connected|disconnected': (
        f'has been unplugged. {_REPLUG}'
    ),
}


class CameraError(HivlaError):
    """The message follows the camera's name."""

    def __init__(self, message: str, reset_may_help: bool = False) -> None:
        super().__init__(message)
        self.reset_may_help = reset_may_help


def explain(error: RuntimeError) -> CameraError:
    """The library's errors differ only in their text."""
    text = ' '.join(str(error).split())
    for pattern, meaning in _CAUSES.items():
        if re.search(pattern, text, re.IGNORECASE):
            return CameraError(f'{meaning} (librealsense: {text})')
    return CameraError(f'failed. {_REPLUG} (librealsense: {text})', reset_may_help=True)


@dataclass(frozen=True)
class AttachedCamera:
    serial: str
    name: str
    usb: str
    """As `3.2` or `2.1`; empty if the camera does not say."""
    modes: frozenset[tuple[int, int, int]]
    """Each colour width, height and rate that it offers on this link."""

    def offers(self, width: int, height: int, rate: int) -> bool:
        return (width, height, rate) in self.modes

    @property
    def is_usb_2(self) -> bool:
        return self.usb.startswith('2')


def open_context() -> Any:
    return rs.context({'dds': False})  # Or it may look for cameras on the network.


def list_devices(context: Any) -> tuple[dict[str, Any], list[RuntimeError]]:
    """The devices by serial, and the errors of those that would not say theirs."""
    found, errors, devices = {}, [], context.query_devices()
    for index in range(len(devices)):
        try:
            device = devices[index]  # This talks to the camera.
            if serial := _info(device, rs.camera_info.serial_number):
                found[serial] = device
        except RuntimeError as error:
            errors.append(error)
    return found, errors


def attached_cameras() -> list[AttachedCamera]:
    """By serial. It opens no stream, so it may be called beside a running graph."""
    try:
        devices, errors = list_devices(open_context())
        if errors and not devices:
            raise errors[0]
        return [describe(devices[serial]) for serial in sorted(devices)]
    except RuntimeError as error:
        raise HivlaError(f'A RealSense camera {explain(error)}') from None


def describe(device: Any) -> AttachedCamera:
    info = rs.camera_info
    serial, name, usb = (
        _info(device, field) for field in (info.serial_number, info.name, info.usb_type_descriptor)
    )
    return AttachedCamera(serial, name, usb, frozenset(_colour_modes(device)))


def _info(device: Any, field: Any) -> str:
    return device.get_info(field) if device.supports(field) else ''


def _colour_modes(device: Any) -> dict[tuple[int, int, int], tuple[Any, Any]]:
    """A D405 has no colour sensor: its stereo module supplies colour. So all are searched."""
    modes = {}
    for sensor in device.query_sensors():
        for profile in sensor.get_stream_profiles():
            if profile.stream_type() == rs.stream.color and profile.format() == rs.format.rgb8:
                video = profile.as_video_stream_profile()
                modes[video.width(), video.height(), video.fps()] = sensor, video
    return modes


class ColourStream:
    """Colour alone: depth would double the USB traffic, and nothing reads it."""

    def __init__(self, device: Any, camera: Camera) -> None:
        modes, wanted = _colour_modes(device), (camera.width, camera.height, camera.rate)
        if wanted not in modes:
            raise CameraError(_not_offered(describe(device), camera))
        self._sensor, self._profile = modes[wanted]
        self._queue = rs.frame_queue(1)  # The newest frame replaces an unread one.
        # Opened first, so that we never change the exposure of a camera that another program owns.
        self._sensor.open(self._profile)
        # A stereo module counts exposure in microseconds, a separate colour sensor in hundreds.
        unit = 1 if self._sensor.is_depth_sensor() else 100
        exposure = camera.exposure and max(1, round(camera.exposure / unit))
        self._set(rs.option.exposure, rs.option.enable_auto_exposure, exposure)
        self._set(
            rs.option.white_balance, rs.option.enable_auto_white_balance, camera.white_balance
        )
        self._sensor.start(self._queue)

    def _set(self, manual: Any, automatic: Any, value: int | None) -> None:
        """Automatic is asked for too, since a camera keeps what the last program set."""
        if self._sensor.supports(automatic):
            self._sensor.set_option(automatic, float(value is None))
        if value is not None:
            self._sensor.set_option(manual, float(value))

    def lens(self) -> Lens:
        """The library's Brown-Conrady models are plumb-bob, but for the order of small terms."""
        found = self._profile.get_intrinsics()
        centre = found.fx, found.fy, found.ppx, found.ppy
        if found.model == rs.distortion.kannala_brandt4:
            return Lens(*centre, tuple(found.coeffs[:4]), 'equidistant')
        return Lens(*centre, tuple(found.coeffs))

    def read(self, timeout: float) -> Frame | None:
        arrived, frame = self._queue.try_wait_for_frame(round(timeout * 1000))
        if not arrived:
            return None
        # Both other domains, `global_time` and `system_time`, are the host's wall clock.
        own_clock = frame.get_frame_timestamp_domain() == rs.timestamp_domain.hardware_clock
        return Frame(
            # A copy: the library has 16 buffers, and stops delivering when all are held.
            data=memoryview(frame.get_data()).tobytes(),
            arrived_at=time.monotonic(),
            stamp=frame.get_timestamp() / 1000,
            clock='device' if own_clock else 'wall',
            number=frame.get_frame_number(),
        )

    def close(self) -> None:
        self._sensor.stop()
        self._sensor.close()


def _not_offered(attached: AttachedCamera, camera: Camera) -> str:
    rates: dict[str, list[str]] = {}
    for width, height, rate in sorted(attached.modes):
        rates.setdefault(f'{width}x{height}', []).append(str(rate))
    offered = '; '.join(f'{size} at {", ".join(each)}' for size, each in rates.items())
    remedy = (
        f'It is on USB {attached.usb}: use a USB 3 port and cable.'
        if attached.is_usb_2
        else "Change the rig file's width, height or rate."
    )
    return (
        f'does not offer {camera.width}x{camera.height} at {camera.rate}. {remedy} '
        f'It offers {offered or "no colour"}.'
    )
