"""An episode's pictures, read one camera at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.errors import BadInputError

Picture = Array | bytes
"""An RGB array, or an ordinary JPEG: one that any viewer shows in its true colours."""


@dataclass(frozen=True)
class Footage:
    sources: Mapping[str, Callable[[], Iterator[Picture]]]
    """By camera, a function that yields a picture for each frame. A `partial` can be pickled."""

    def __call__(self) -> Iterator[Images]:
        streams = (decoded(source()) for source in self.sources.values())
        for pictures in zip(*streams, strict=True):
            yield dict(zip(self.sources, pictures, strict=True))


def as_rgb(picture: Picture) -> Array:
    if not isinstance(picture, bytes):
        return picture
    bgr = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR) if picture else None
    if bgr is None:
        raise BadInputError('A stored picture is damaged. Restore its episode, or leave it out.')
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def decoded(pictures: Iterable[Picture]) -> Iterator[Array]:
    """A camera slower than the grid repeats its pictures; each is decoded once."""
    last = None
    for picture in pictures:
        if not (isinstance(picture, bytes) and isinstance(last, bytes) and picture == last):
            rgb = as_rgb(picture)
        last = picture
        yield rgb
