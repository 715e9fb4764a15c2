"""A video of a run: the cameras, with the task and the current command beneath them."""

import functools
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hivla_ros.contract.arrays import Array, Images

WIDTH, PICTURE_HEIGHT, CAPTION_HEIGHT = 856, 480, 76
_MAIN_WIDTH = 640
_BACKGROUND, _DIM, _BRIGHT = (24, 27, 33), (168, 176, 190), (245, 247, 250)


@functools.lru_cache(maxsize=4)
def _caption(task: str, activity: str) -> Array:
    strip = Image.new('RGB', (WIDTH, CAPTION_HEIGHT), _BACKGROUND)
    for text, top, size, colour in ((task, 9, 18, _DIM), (activity, 38, 23, _BRIGHT)):
        font = ImageFont.load_default(size)
        while font.getlength(text) > WIDTH - 32:
            text = text[:-8] + '...'
        ImageDraw.Draw(strip).text((16, top), text, colour, font)
    return np.asarray(strip)


def compose(images: Images, task: str, activity: str) -> Array:
    """The first camera large, and the others in a column beside it."""
    frame = np.zeros((PICTURE_HEIGHT + CAPTION_HEIGHT, WIDTH, 3), np.uint8)
    main, *others = images.values()
    frame[:PICTURE_HEIGHT, :_MAIN_WIDTH] = cv2.resize(main, (_MAIN_WIDTH, PICTURE_HEIGHT))
    height = PICTURE_HEIGHT // max(3, len(others))
    for index, image in enumerate(others):
        tile = cv2.resize(image, (WIDTH - _MAIN_WIDTH - 3, height), interpolation=cv2.INTER_AREA)
        frame[index * height : (index + 1) * height, _MAIN_WIDTH + 3 :] = tile
    frame[PICTURE_HEIGHT:] = _caption(task, activity)
    return frame


class VideoWriter:
    def __init__(self, path: Path, rate: int) -> None:
        # Fragments keep the file playable if the run is killed.
        self._file = av.open(
            str(path.absolute()), 'w', options={'movflags': 'frag_keyframe+empty_moov'}
        )
        self._stream = self._file.add_stream(
            'h264', rate, {'preset': 'ultrafast', 'g': str(2 * rate)}
        )
        self._stream.width, self._stream.height = WIDTH, PICTURE_HEIGHT + CAPTION_HEIGHT
        self._stream.thread_count = 1

    def add(self, frame: Array) -> None:
        self._file.mux(self._stream.encode(av.VideoFrame.from_ndarray(frame, 'rgb24')))

    def close(self) -> None:
        self._file.mux(self._stream.encode())
        self._file.close()
