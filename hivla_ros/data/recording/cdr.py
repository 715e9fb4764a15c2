"""The few ROS 2 messages that a recording holds, read and written with no ROS."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hivla_ros.contract.arrays import Array

GIGA = 10**9
_LITTLE_ENDIAN = b'\0\1\0\0'
_TIME = 'int32 sec\nuint32 nanosec'
_FIELDS = {
    'builtin_interfaces/Time': _TIME,
    'builtin_interfaces/Duration': _TIME,
    'std_msgs/Header': 'builtin_interfaces/Time stamp\nstring frame_id',
    'std_msgs/String': 'string data',
    'sensor_msgs/JointState': 'std_msgs/Header header\nstring[] name\nfloat64[] position\n'
    'float64[] velocity\nfloat64[] effort',
    'sensor_msgs/CompressedImage': 'std_msgs/Header header\nstring format\nuint8[] data',
    'sensor_msgs/CameraInfo': 'std_msgs/Header header\nuint32 height\nuint32 width\n'
    'string distortion_model\nfloat64[] d\nfloat64[9] k\nfloat64[9] r\nfloat64[12] p\n'
    'uint32 binning_x\nuint32 binning_y\nsensor_msgs/RegionOfInterest roi',
    'sensor_msgs/RegionOfInterest': 'uint32 x_offset\nuint32 y_offset\nuint32 height\n'
    'uint32 width\nbool do_rectify',
    'trajectory_msgs/JointTrajectory': 'std_msgs/Header header\nstring[] joint_names\n'
    'trajectory_msgs/JointTrajectoryPoint[] points',
    'trajectory_msgs/JointTrajectoryPoint': 'float64[] positions\nfloat64[] velocities\n'
    'float64[] accelerations\nfloat64[] effort\nbuiltin_interfaces/Duration time_from_start',
}


def schema(kind: str) -> tuple[str, bytes]:
    """A type's full name, and its definition followed by those that it depends on."""
    names = [name for name in _FIELDS if name.endswith(f'/{kind}')]
    for name in names:
        used = (line.split()[0].removesuffix('[]') for line in _FIELDS[name].splitlines())
        names += [other for other in used if other in _FIELDS and other not in names]
    parts = [_FIELDS[names[0]], *(f'{"=" * 80}\nMSG: {n}\n{_FIELDS[n]}' for n in names[1:])]
    return names[0].replace('/', '/msg/'), '\n'.join([*parts, '']).encode()


class _Reader:
    """Raises ValueError on a message that is cut short."""

    def __init__(self, data: bytes) -> None:
        self._order = '<' if data[1:2] == b'\1' else '>'
        self._body, self._at = memoryview(data)[4:], 0

    def take(self, size: int, alignment: int = 1) -> memoryview:
        start = self._at + -self._at % alignment
        self._at = start + size
        if self._at > len(self._body):
            raise ValueError('the message is cut short')
        return self._body[start : self._at]

    def whole(self) -> int:
        return int(struct.unpack(f'{self._order}I', self.take(4, 4))[0])

    def text(self) -> str:
        return str(self.take(self.whole())[:-1], 'utf-8')

    def reals(self) -> Array:
        count = self.whole()
        return np.frombuffer(self.take(8 * count, 8 if count else 1), f'{self._order}f8')

    def header(self) -> tuple[int, str]:
        return self.whole() * GIGA + self.whole(), self.text()


class _Writer(bytearray):
    def __init__(self) -> None:
        super().__init__(_LITTLE_ENDIAN)

    def put(self, data: bytes, alignment: int = 1) -> None:
        self.extend(bytes((4 - len(self)) % alignment) + data)

    def whole(self, number: int) -> None:
        self.put(struct.pack('<I', number), 4)

    def text(self, text: str) -> None:
        encoded = text.encode() + b'\0'
        self.whole(len(encoded))
        self.put(encoded)

    def header(self, stamp: int, frame: str) -> None:
        for part in divmod(stamp, GIGA):
            self.whole(part)
        self.text(frame)


class Joints(NamedTuple):
    names: Sequence[str]
    positions: Array
    velocities: Array | None = None
    efforts: Array | None = None


def stamp_of(data: bytes) -> int:
    """In nanoseconds, for any message that begins with a header."""
    return _Reader(data).header()[0]


def read_text(data: bytes) -> str:
    return _Reader(data).text()


def write_text(text: str) -> bytes:
    out = _Writer()
    out.text(text)
    return bytes(out)


def read_joints(data: bytes) -> Joints:
    source = _Reader(data)
    source.header()
    names = [source.text() for _ in range(source.whole())]
    return Joints(names, source.reals(), source.reals(), source.reals())


def write_joints(stamp: int, joints: Joints) -> bytes:
    out = _Writer()
    out.header(stamp, '')
    out.whole(len(joints.names))
    for name in joints.names:
        out.text(name)
    for values in joints[1:]:
        reals = np.asarray(() if values is None else values, '<f8')
        out.whole(len(reals))
        out.put(reals.tobytes(), 8 if len(reals) else 1)
    return bytes(out)


def read_image(data: bytes) -> tuple[str, str, Array]:
    """The frame's name, the encoding, and a view of the pixels within `data`."""
    source = _Reader(data)
    _, frame = source.header()
    height, width, encoding = source.whole(), source.whole(), source.text()
    source.take(1)
    step, pixels = source.whole(), source.take(source.whole())
    if encoding not in ('rgb8', 'bgr8') or step < 3 * width or len(pixels) != height * step:
        raise ValueError(f'it is {encoding!r:.20} with {len(pixels)} bytes, not whole rgb8 or bgr8')
    rows = np.frombuffer(pixels, np.uint8).reshape(height, step)
    return frame, encoding, rows[:, : 3 * width].reshape(height, width, 3)


def write_image(stamp: int, frame: str, pixels: Array, encoding: str = 'rgb8') -> bytes:
    out = _Writer()
    out.header(stamp, frame)
    height, width, _ = pixels.shape
    out.whole(height)
    out.whole(width)
    out.text(encoding)
    out.put(b'\0')
    out.whole(3 * width)
    out.whole(pixels.size)
    return b''.join((out, np.ascontiguousarray(pixels).data))


def read_jpeg(data: bytes) -> bytes:
    source = _Reader(data)
    source.header()
    source.text()
    return bytes(source.take(source.whole()))


def write_jpeg(stamp: int, frame: str, jpeg: bytes) -> bytes:
    out = _Writer()
    out.header(stamp, frame)
    out.text('jpeg')
    out.whole(len(jpeg))
    return b''.join((out, jpeg))
