"""openpi's messages: msgpack maps with NumPy arrays, and pictures padded to a square."""

import math
import operator
import re
import sys
from typing import Annotated, Any, Literal

import cv2
import msgpack
import numpy as np
from PIL import Image
from pydantic import Field

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.schema import Record

KEY_VARIABLE = 'HIVLA_POLICY_KEY'
MAX_OBSERVATION_BYTES = 32 << 20
MAX_REPLY_BYTES = 2 << 20
MAX_ROWS = 1000
MAX_SIDE = 4096
MAX_ITEMS, MAX_VALUES = 4096, 100_000
"""In one list or map, and in all of a message's. An array counts as a few."""
_MAX_DIMENSIONS = 8
_Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class Offer(Record):
    """What `hivla serve` says of its policy, under `hivla` in the server's first message."""

    version: Literal[1]
    joints: list[str] = Field(min_length=1, max_length=128)
    cameras: dict[str, tuple[_Side, _Side]] = Field(min_length=1, max_length=16)
    rate: float = Field(gt=0, le=1000)
    commands: list[str]
    gripper: str
    history: int = Field(ge=1, le=16)
    knows_only_the_twin: bool


class _OverLimitError(ValueError): ...


def pack(message: dict[str, Any]) -> bytes:
    return bytes(msgpack.packb(message, default=_encode))


def unpack(data: bytes) -> dict[str, Any]:
    """Raises ValueError for anything but a map of plain values and arrays of numbers."""
    values = 0

    def counted(items: Any) -> Any:
        nonlocal values
        if (values := values + len(items)) > MAX_VALUES:
            raise _OverLimitError(f'it is over the limit of {MAX_VALUES} values')
        return _decode(items) if isinstance(items, dict) else items

    try:
        message = msgpack.unpackb(
            data,
            object_hook=counted,
            list_hook=counted,
            max_array_len=MAX_ITEMS,
            max_map_len=MAX_ITEMS,
        )
    except _OverLimitError:
        raise
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise ValueError(f"it is not openpi's msgpack ({error!r:.100})") from None
    if not isinstance(message, dict):
        raise ValueError('it is not a map')
    return message


def _encode(array: Array) -> dict[bytes, Any]:
    values = {b'data': array.tobytes(), b'dtype': array.dtype.str, b'shape': array.shape}
    return {b'__ndarray__': True} | values


def _decode(item: dict[Any, Any]) -> Any:
    if b'__npgeneric__' in item:
        return item[b'data']
    if b'__ndarray__' not in item:
        return item
    if not re.fullmatch(r'[<>|=]?[biufU]\d{1,4}', item[b'dtype']):
        raise ValueError(f'an array has the type {item[b"dtype"]}')
    array, shape = np.frombuffer(item[b'data'], item[b'dtype']), item[b'shape']
    if len(shape) > _MAX_DIMENSIONS or array.size != math.prod(map(operator.index, shape)):
        raise ValueError(f'an array of shape {shape[:_MAX_DIMENSIONS]} has {array.size} values')
    if array.dtype.kind == 'U':
        codes = np.frombuffer(item[b'data'], f'{array.dtype.str[0]}u4')
        if codes.max(initial=0) > sys.maxunicode:
            raise ValueError('an array of text is not Unicode')
    return array.reshape(shape)


def _window(size: tuple[int, int], frame: tuple[int, int]) -> tuple[int, int, int, int]:
    """Where a picture of this size lies once it is fitted to the middle of the frame."""
    ratio = max(size[0] / frame[0], size[1] / frame[1])
    width, height = (max(1, int(side / ratio)) for side in size)
    return (frame[0] - width) // 2, (frame[1] - height) // 2, width, height


def fit(picture: Array, frame: tuple[int, int]) -> Array:
    """As openpi's own clients send it: (3, height, width), with black bars."""
    if picture.shape[1::-1] != frame:
        left, top, width, height = _window((picture.shape[1], picture.shape[0]), frame)
        small = Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR)
        picture = np.zeros((frame[1], frame[0], 3), np.uint8)
        picture[top : top + height, left : left + width] = small
    return np.stack(cv2.split(picture))


def unfit(sent: Array, size: tuple[int, int]) -> Array:
    """The reverse: the bars are cut off, and the rest is brought to the camera's size."""
    picture = cv2.merge(list(sent))  # Many times quicker than NumPy's transposed copy.
    if picture.shape[1::-1] == size:
        return picture
    left, top, width, height = _window(size, (picture.shape[1], picture.shape[0]))
    inside = Image.fromarray(picture[top : top + height, left : left + width])
    return np.asarray(inside.resize(size, Image.Resampling.BILINEAR))
