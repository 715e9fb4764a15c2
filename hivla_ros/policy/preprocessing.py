"""Turns pictures and words into network inputs, for training and running alike."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.errors import BadInputError
from hivla_ros.policy.design import TOKENIZER
from hivla_ros.policy.manifest import Manifest, View

MAX_WORDS = 32
PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2


def cropped(images: Images, camera: str, view: View) -> Array:
    image = images[camera]
    if image.shape != (view.size[1], view.size[0], 3):
        raise BadInputError(
            f'{camera} gives pictures of shape {image.shape}, but the model needs RGB at '
            f'{view.size[0]}x{view.size[1]}. Set the camera to that size.'
        )
    left, top, width, height = view.crop
    return image[top : top + height, left : left + width]


def stack_views(images: Images, cameras: Mapping[str, View], size: tuple[int, int]) -> Array:
    """(cameras, height, width, 3) uint8."""
    views = np.empty((len(cameras), size[1], size[0], 3), np.uint8)
    for out, (camera, view) in zip(views, cameras.items(), strict=True):
        image = cropped(images, camera, view)
        factor, remainder = divmod(len(image), size[1])
        if factor % 2 and not remainder:
            image = image[factor // 2 :: factor]  # Bilinear sampling falls exactly on these rows.
        # Gathering first reads a frame that is not in the cache twice as fast as OpenCV does.
        cv2.resize(np.ascontiguousarray(image), size, out, interpolation=cv2.INTER_LINEAR)
    return views


def words(command: str) -> list[str]:
    return re.findall(r'\w+', command.lower())


class Tokenizer:
    """Text as a fixed number of ids, by a list of words or by a VLM's own tokenizer file."""

    def __init__(self, source: Sequence[str] | Path, length: int = MAX_WORDS) -> None:
        self._length = length
        self._encode: Callable[[str], list[int]]
        if isinstance(source, Path):
            import tokenizers

            own = tokenizers.Tokenizer.from_file(str(source))
            self._encode = lambda text: [
                FIRST_WORD + id_ for id_ in own.encode(text, add_special_tokens=False).ids
            ]
        else:
            ids = {word: index for index, word in enumerate(source, FIRST_WORD)}
            self._encode = lambda text: [ids.get(word, UNKNOWN) for word in words(text)]

    def __call__(self, text: str) -> Array:
        ids = self._encode(text)[: self._length]
        return np.array(ids + [PADDING] * (self._length - len(ids)), np.int32)


def command_tokenizer(manifest: Manifest, folder: Path) -> Tokenizer:
    return Tokenizer(folder / TOKENIZER if manifest.vlm else manifest.vocabulary)
