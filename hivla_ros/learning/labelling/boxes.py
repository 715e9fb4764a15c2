"""Boxes round named things, from an open-vocabulary detector or a VLM, if they pass checks."""

import re
from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np
from PIL import Image

from hivla_ros.contract.arrays import Array
from hivla_ros.data.labels import Box
from hivla_ros.learning.labelling import wording
from hivla_ros.learning.labelling.draft import UntrustedError
from hivla_ros.learning.labelling.vlm import Vlm, load_weights, loading

MAX_THINGS = 16
_SAME_PLACE, _LARGEST, _COLOURED = 0.5, 0.5, 0.2
_LOWEST_SCORE, _RUNNER_UP = 0.2, 0.7
_HUES = {
    'red': (340, 15),
    'orange': (4, 45),
    'yellow': (38, 72),
    'green': (65, 175),
    'blue': (175, 260),
    'purple': (255, 320),
}
"""In degrees. Neighbours overlap, as people's use of these words does."""


class Finder(Protocol):
    @property
    def name(self) -> str: ...

    def find(self, picture: Array, things: Sequence[str]) -> dict[str, Array]:
        """Left, top, right and bottom in pixels, for each thing that is there just once."""


class OpenDetector:
    """Any `transformers` model for zero-shot detection that is given a list of names."""

    def __init__(self, name: str) -> None:
        self.name = name
        with loading(name, 'an open-vocabulary detector') as transformers:
            self._model = load_weights(transformers.AutoModelForZeroShotObjectDetection, name)
            self._processor = transformers.AutoProcessor.from_pretrained(
                name, trust_remote_code=False
            )

    def find(self, picture: Array, things: Sequence[str]) -> dict[str, Array]:
        # Some processors pad a picture and others stretch it. A square suits both.
        side = max(picture.shape[:2])
        square = np.full((side, side, 3), 127, np.uint8)
        square[: picture.shape[0], : picture.shape[1]] = picture
        queries = [[f'a {thing}' for thing in things]]
        inputs = self._processor(
            text=queries, images=Image.fromarray(square), truncation=True, return_tensors='pt'
        ).to(self._model.device, self._model.dtype)
        [seen] = self._processor.post_process_grounded_object_detection(
            self._model(**inputs),
            threshold=_LOWEST_SCORE * _RUNNER_UP,
            target_sizes=[(side, side)],
            text_labels=queries,
        )
        boxes, scores = (seen[key].float().cpu().numpy() for key in ('boxes', 'scores'))
        found = {}
        for thing, query in zip(things, queries[0], strict=True):
            own = [k for k in np.argsort(-scores) if seen['text_labels'][k] == query]
            elsewhere = [k for k in own if not _overlap(boxes[k], boxes[own[0]])]
            best, rival = (scores[ranked[0]] if ranked else 0 for ranked in (own, elsewhere))
            if best >= _LOWEST_SCORE and rival < _RUNNER_UP * best:
                found[thing] = boxes[own[0]]
        return found


class VlmFinder:
    def __init__(self, vlm: Vlm) -> None:
        self._vlm, self.name = vlm, vlm.name

    def find(self, picture: Array, things: Sequence[str]) -> dict[str, Array]:
        found = {}
        for thing in things:
            prompt = (
                f'Give the bounding box of the {thing} as four integers from 0 to 1000: left, top, '
                'right, bottom. Answer "none" unless exactly one is in view.'
            )
            numbers = re.findall(r'\b\d{1,4}\b', self._vlm.ask({'scene': picture}, prompt, 32))
            if len(numbers) == 4:
                found[thing] = np.array(numbers, float) / 1000 * (picture.shape[1::-1] * 2)
        return found


def trusted_boxes(finder: Finder, picture: Array, things: Sequence[str]) -> list[Box]:
    """Those of the right colour, which are found again in the mirror image."""
    size = picture.shape[1::-1]
    found = {
        thing: np.clip(box, 0, size * 2).round()
        for thing, box in finder.find(picture, things).items()
    }
    found = {
        thing: box
        for thing, box in found.items()
        if 0 < _area(box) < _LARGEST * np.prod(size) and _has_its_colour(picture, thing, box)
    }
    mirrored = finder.find(np.ascontiguousarray(picture[:, ::-1]), things) if found else {}
    kept = [
        Box(thing, tuple(box.tolist()))
        for thing, box in found.items()
        if thing in mirrored and _overlap(box, _unmirrored(mirrored[thing], size[0])) >= _SAME_PLACE
    ]
    if not kept:
        raise UntrustedError('No box was sure, of the right colour, and kept in a mirror.')
    return kept


def _has_its_colour(picture: Array, thing: str, box: Array) -> bool:
    """True also if its name gives no colour that can be told by hue."""
    colour = next((word for word in wording.plain(thing).split()[:-1] if word in _HUES), None)
    left, top, right, bottom = np.maximum(box, 0).round().astype(int)
    if colour is None or not (patch := picture[top:bottom, left:right]).size:
        return colour is None
    hue, saturation, value = np.moveaxis(cv2.cvtColor(patch, cv2.COLOR_RGB2HSV).astype(int), -1, 0)
    low, high = _HUES[colour]
    matches = ((2 * hue - low) % 360 <= (high - low) % 360) & (saturation > 20) & (value > 40)
    return bool(matches.mean() >= _COLOURED)


def _unmirrored(box: Array, width: int) -> Array:
    return np.array([width - box[2], box[1], width - box[0], box[3]])


def _area(box: Array) -> float:
    return float(np.maximum(box[2:] - box[:2], 0).prod())


def _overlap(one: Array, other: Array) -> float:
    """Intersection over union."""
    both = _area(np.r_[np.maximum(one, other)[:2], np.minimum(one, other)[2:]])
    return both / max(_area(one) + _area(other) - both, 1e-9)
