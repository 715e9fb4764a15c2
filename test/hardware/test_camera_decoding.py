import contextlib
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.hardware.camera_decoding import ENCODINGS, decode_compressed, decode_raw
from hivla_ros.hardware.camera_frames import BadFrameError
from hivla_ros.rig.description import Camera

CAMERA = Camera(width=64, height=64)
# Two rows of two red pixels. YUV is BT.601, and 16-bit values are little-endian.
RED = {
    'rgb8': [[255, 0, 0] * 2] * 2,
    'bgr8': [[0, 0, 255] * 2] * 2,
    'rgba8': [[255, 0, 0, 7] * 2] * 2,
    'bgra8': [[0, 0, 255, 7] * 2] * 2,
    'rgb16': [[9, 255, 99, 0, 99, 0] * 2] * 2,
    'bgr16': [[99, 0, 99, 0, 9, 255] * 2] * 2,
    'yuv422': [[90, 81, 240, 81]] * 2,
    'uyvy': [[90, 81, 240, 81]] * 2,
    'yuv422_yuy2': [[81, 90, 81, 240]] * 2,
    'yuyv': [[81, 90, 81, 240]] * 2,
    'bayer_rggb8': [[255, 0], [0, 0]],
    'bayer_grbg8': [[0, 255], [0, 0]],
    'bayer_gbrg8': [[0, 0], [255, 0]],
    'bayer_bggr8': [[0, 0], [0, 255]],
}


def is_red(picture):
    return picture.dtype == np.uint8 and np.abs(picture - np.array([255, 0, 0])).max() <= 2


def compressed(suffix='.jpg', bgr=(0, 0, 255), size=(64, 64), kind=np.uint8):
    return cv2.imencode(suffix, np.full((*size, len(bgr)), bgr, kind))[1].tobytes()


@pytest.mark.parametrize('padding', [0, 5])
@pytest.mark.parametrize('encoding', RED)
def test_red_stays_red(encoding, padding):
    rows = np.tile(np.array(RED[encoding], np.uint8), (3, 4))
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    picture = decode_raw(rows.tobytes(), encoding, 8, 6, rows.shape[1])
    assert picture.shape == (6, 8, 3) and is_red(picture)


def test_red_stays_red_when_compressed():
    assert is_red(decode_compressed(compressed(), 'rgb8; jpeg compressed bgr8', CAMERA))
    assert is_red(decode_compressed(compressed() + bytes(99), 'jpeg', CAMERA))
    assert is_red(decode_compressed(compressed('.png', (0, 0, 255, 9)), 'png', CAMERA))
    swapped = compressed(bgr=(255, 0, 0))
    assert is_red(decode_compressed(swapped, 'rgb8; jpeg compressed rgb8', CAMERA))


def test_grey_keeps_its_high_byte_in_either_byte_order():
    assert decode_raw(b'\x01\x80', 'mono16', 1, 1, 2).tolist() == [[[128] * 3]]
    assert decode_raw(b'\x01\x80', 'mono16', 1, 1, 2, big_endian=True).tolist() == [[[1] * 3]]


def test_trap_19_depth_is_not_taken_for_a_picture():
    with pytest.raises(BadFrameError, match="'16UC1'.*colour topic"):
        decode_raw(bytes(8), '16UC1', 2, 2, 4)
    with pytest.raises(BadFrameError, match='depth'):
        decode_compressed(compressed('.png', (3000,), kind=np.uint16), 'png', CAMERA)


def test_trap_20_no_cv_bridge_is_needed_and_colour_is_a_view(monkeypatch):
    monkeypatch.setitem(sys.modules, 'cv_bridge', None)  # Importing it now fails.
    for encoding, (channels, depth, _) in ENCODINGS.items():
        data = np.zeros(16 * channels * depth, np.uint8)
        picture = decode_raw(data, encoding, 4, 4, 4 * channels * depth, big_endian=True)
        assert picture.shape == (4, 4, 3)
        assert np.shares_memory(picture, data) or encoding not in ('rgb8', 'bgr8')


@pytest.mark.parametrize(
    ('data', 'message'),
    [
        (b'', 'empty'),
        (compressed()[:-20], 'not whole'),
        (b'\xff\xd8\xff\xd9', 'not whole'),
        (compressed('.bmp'), 'not whole'),
        (compressed(size=(480, 848)), '848x480, but the rig file says 64x64'),
    ],
    ids=['empty', 'cut off', 'no picture', 'another format', 'another size'],
)
def test_a_bad_compressed_picture_is_refused(data, message):
    with pytest.raises(BadFrameError, match=message):
        decode_compressed(data, 'jpeg', CAMERA)


@given(st.sampled_from(list(ENCODINGS)), *[st.integers(0, 5)] * 2, *[st.integers(-1, 1)] * 2)
def test_a_raw_picture_is_decoded_whole_or_refused(encoding, width, height, padding, extra):
    step = max(0, width * ENCODINGS[encoding][0] * ENCODINGS[encoding][1] + padding)
    with contextlib.suppress(BadFrameError):
        picture = decode_raw(bytes(max(0, step * height + extra)), encoding, width, height, step)
        assert picture.shape == (height, width, 3) and padding >= 0 and extra == 0


@given(st.sampled_from(['.jpg', '.png']), st.integers(0, 9999), st.binary(max_size=4))
def test_a_damaged_file_is_decoded_whole_or_refused(suffix, place, damage):
    data = bytearray(compressed(suffix))
    data[place % len(data) : place % len(data) + 2] = damage
    with contextlib.suppress(BadFrameError):
        assert decode_compressed(data, '', CAMERA).shape == (64, 64, 3)
