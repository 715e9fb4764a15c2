"""An episode's pictures, read one camera at a time."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg  # type: ignore[import-untyped]

from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.limits import require_size

Picture = Array | bytes
"""An RGB array, or an ordinary JPEG: one that any viewer shows in its true colours."""


class DamagedPictureError(BadInputError):
    def __init__(self, episode: str = 'an episode') -> None:
        super().__init__(
            f'A picture of {episode} is damaged. Restore the episode, or leave it out with --skip.'
        )


@contextlib.contextmanager
def decoding(episode: str) -> Iterator[None]:
    """Names the episode, which a decoder does not know."""
    try:
        yield
    except DamagedPictureError:
        raise DamagedPictureError(episode) from None


@dataclass(frozen=True)
class Footage:
    sources: Mapping[str, Callable[[], Iterator[Picture]]]
    """By camera, a function that yields a picture for each frame. A `partial` can be pickled."""

    def __call__(self) -> Iterator[Images]:
        streams = (decoded(source()) for source in self.sources.values())
        for pictures in zip(*streams, strict=True):
            yield dict(zip(self.sources, pictures, strict=True))


def as_rgb(picture: Picture) -> Array:
    return _decode(picture, cv2.IMREAD_COLOR) if isinstance(picture, bytes) else picture


def thumbnail(picture: Picture) -> Array:
    """An eighth as wide and high, which a JPEG gives for a part of the work."""
    if isinstance(picture, bytes):
        return _decode(picture, cv2.IMREAD_REDUCED_COLOR_8)
    return np.ascontiguousarray(picture[::8, ::8])


def _decode(picture: bytes, mode: int) -> Array:
    try:
        require_size(*jpeg_size(picture))  # OpenCV would make room for whatever it declares.
    except ValueError:
        raise DamagedPictureError from None
    bgr = cv2.imdecode(np.frombuffer(picture, np.uint8), mode)
    if bgr is None:
        raise DamagedPictureError
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def decoded(
    pictures: Iterable[Picture], decode: Callable[[Picture], Array] = as_rgb
) -> Iterator[Array]:
    """A camera slower than the grid repeats its pictures; each is decoded once."""
    last = None
    for picture in pictures:
        if not is_repeat(picture, last):
            rgb = decode(picture)
        last = picture
        yield rgb


def is_repeat(picture: Picture, last: Picture | None) -> bool:
    return isinstance(picture, bytes) and isinstance(last, bytes) and picture == last


def swapped(source: Callable[[], Iterator[Picture]]) -> Iterator[Array]:
    """With red and blue exchanged."""
    return (cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR) for rgb in decoded(source()))


def jpeg_size(jpeg: bytes) -> tuple[int, int]:
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(jpeg, strict=False)
    except (ValueError, LookupError):
        raise ValueError('is not a JPEG') from None
    return width, height


def require_whole(picture: Picture, width: int, height: int) -> None:
    """Decoders fill in the missing part of a JPEG without a word."""
    size = jpeg_size(picture) if isinstance(picture, bytes) else picture.shape[1::-1]
    if size != (width, height):
        raise ValueError(f'is {size[0]}x{size[1]}, not {width}x{height}')
    if isinstance(picture, bytes) and b'\xff\xd9' not in picture.rstrip(b'\0')[-64:]:
        raise ValueError('is cut short')
