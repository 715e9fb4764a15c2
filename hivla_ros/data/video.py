"""Reads and writes the MP4 files of LeRobot datasets."""

import contextlib
import os
import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, VideoReformatter

from hivla_ros.contract.arrays import Array
from hivla_ros.data.files import reading
from hivla_ros.data.limits import MAX_PIXELS, require_size
from hivla_ros.data.pictures import DamagedPictureError, Picture, is_repeat

KEYFRAME_INTERVAL = 2
"""As in LeRobot, so that a trainer decodes at most two pictures to get one."""
# The fastest H.264, at a quantiser that leaves it sharper than LeRobot's AV1 at CRF 30.
ENCODING = {'preset': 'ultrafast', 'qp': '19', 'g': str(KEYFRAME_INTERVAL), 'bf': '0'}
_DECODING = {'max_pixels': str(MAX_PIXELS)}
_BT601 = 5


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    # Left to guess, FFmpeg would follow a playlist that is named like a video.
    with (
        reading(path, av.FFmpegError),
        av.open(str(path.absolute()), 'r', 'mp4', dict(_DECODING)) as file,
    ):
        yield file


def picture_size(path: Path) -> tuple[int, int]:
    with _opened(path) as file:
        return require_size(file.streams.video[0].width, file.streams.video[0].height)


def count_frames(path: Path) -> int:
    """From the file's index, or 0 if it is in fragments. FFmpeg would decode a picture first."""
    index = b''
    with reading(path), path.open('rb') as file:
        start, end = 0, os.fstat(file.fileno()).st_size
        while len(header := os.pread(file.fileno(), 16, start)) >= 8:
            size, kind, long_size = struct.unpack('>I4sQ', header.ljust(16, b'\0'))
            size = {0: end - start, 1: long_size}.get(size, size)
            if size < 8 or start + size > end:
                raise ValueError('it is cut short, or not an MP4 video')
            if kind == b'moof':
                return 0
            if kind == b'moov':
                index = os.pread(file.fileno(), min(size, 1 << 26), start)
            start += size
        sizes = index.find(b'stsz', index.find(b'vmhd'))
        if sizes < 0:
            raise ValueError('it has no index, so its writer never finished')
        frames = int.from_bytes(index[sizes + 12 : sizes + 16], 'big')
        if frames > end:  # FFmpeg would make room for an index of them all.
            raise ValueError(f'it declares {frames:,} frames in {end:,} bytes')
        return frames


def read_pictures(
    path: Path, start: float, count: int, rate: float, size: tuple[int, int]
) -> Iterator[Array]:
    with _opened(path) as file:
        stream, to_rgb, done = file.streams.video[0], VideoReformatter(), 0
        if (stream.width, stream.height) != size:
            raise ValueError(f'it is {stream.width}x{stream.height}, unlike the other episodes')
        stream.thread_count, stream.codec_context.options = 1, dict(_DECODING)
        if start and stream.time_base:
            file.seek(int(start / stream.time_base), stream=stream)
        for frame in file.decode(stream):
            if frame.time > start - 0.5 / rate:
                yield to_rgb.reformat(frame, format='rgb24', threads=1).to_ndarray()
                done += 1
                if done == count:
                    return
        raise ValueError(f'it has {done} frames from {start:g} s on, for {count} rows')


def pixel_format(width: int, height: int) -> str:
    """JPEG's own full range: squeezing it into that of television would cost 1 dB."""
    return 'yuvj444p' if width % 2 or height % 2 else 'yuvj420p'


class VideoWriter:
    """One frame for each row. A JPEG goes to the encoder as it is decoded, never through RGB."""

    def __init__(self, path: Path, size: tuple[int, int], rate: int, threads: int) -> None:
        self._file = av.open(str(path.absolute()), 'w', format='mp4')
        self._stream = self._file.add_stream('libx264', rate, options=dict(ENCODING))
        assert isinstance(self._stream, av.VideoStream)
        self._stream.width, self._stream.height = size
        self._stream.pix_fmt = self._format = pixel_format(*size)
        self._stream.color_range, self._stream.colorspace = ColorRange.JPEG, _BT601
        self._stream.thread_count, self._stream.thread_type = threads, 'FRAME'
        self._jpeg = av.CodecContext.create('mjpeg', 'r')
        self._jpeg.thread_count = 1
        self._converter, self._period, self._count = VideoReformatter(), Fraction(1, rate), 0
        self._last: Picture | None = None

    def add(self, picture: Picture) -> None:
        if not is_repeat(picture, self._last):
            self._frame, self._last = self._as_frame(picture), picture
        self._frame.pts, self._frame.time_base = self._count, self._period
        self._frame.pict_type = PictureType.NONE  # A decoded JPEG would force a keyframe.
        self._file.mux(self._stream.encode(self._frame))
        self._count += 1

    def close(self) -> None:
        with self._file:
            self._file.mux(self._stream.encode())

    def _as_frame(self, picture: Picture) -> av.VideoFrame:
        if isinstance(picture, bytes):
            try:
                frame = self._jpeg.decode(av.Packet(picture))[0]
            except (av.FFmpegError, IndexError):
                raise DamagedPictureError from None
            if frame.format.name == self._format:
                return frame
        else:
            frame = av.VideoFrame.from_ndarray(picture, 'rgb24')
        return self._converter.reformat(
            frame,
            format=self._format,
            src_color_range=ColorRange.JPEG,
            dst_color_range=ColorRange.JPEG,
            threads=1,
        )
