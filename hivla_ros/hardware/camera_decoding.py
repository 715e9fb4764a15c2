"""The common ROS image encodings as RGB arrays, under NumPy 1 and 2 and without cv_bridge."""

import io
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.hardware.camera_frames import BadFrameError
from hivla_ros.rig.description import Camera

# Channels, bytes in each, and OpenCV's conversion. OpenCV names a Bayer pattern by its second row.
_BAYER = {'rggb': 'BayerBG', 'bggr': 'BayerRG', 'gbrg': 'BayerGR', 'grbg': 'BayerGB'}
_LAYOUTS = {
    'rgb': (3, ''),
    'bgr': (3, ''),
    'rgba': (4, 'RGBA2RGB'),
    'bgra': (4, 'BGRA2RGB'),
    'mono': (1, 'GRAY2RGB'),
    **{f'bayer_{ros}': (1, f'{opencv}2RGB') for ros, opencv in _BAYER.items()},
}
ENCODINGS = {
    **{
        f'{name}{8 * depth}': (channels, depth, conversion)
        for name, (channels, conversion) in _LAYOUTS.items()
        for depth in (1, 2)
    },
    **dict.fromkeys(('yuv422', 'uyvy'), (2, 1, 'YUV2RGB_UYVY')),
    **dict.fromkeys(('yuv422_yuy2', 'yuyv'), (2, 1, 'YUV2RGB_YUY2')),
}


def decode_raw(
    data: Any, encoding: str, width: int, height: int, step: int, big_endian: bool = False
) -> Array:
    """For `rgb8` and `bgr8` the result is a view of `data`."""
    if encoding not in ENCODINGS:
        raise BadFrameError(
            f'sends {encoding[:40]!r}, which is not a colour encoding that we read. '
            'Name its colour topic, in rgb8, bgr8, rgba8, bgra8, mono8, yuv422 or Bayer.'
        )
    channels, depth, conversion = ENCODINGS[encoding]
    row = width * channels * depth
    split_pair = conversion.startswith('YUV') and width % 2
    if not len(data) or len(data) != height * step or not 0 < row <= step or split_pair:
        raise BadFrameError(
            f'sends pictures that are not whole: {len(data)} bytes for {width}x{height} '
            f'{encoding} in rows of {step}. Check its driver.'
        )
    rows = np.frombuffer(data, np.uint8).reshape(height, step)
    # Of a 16-bit value, only the high byte is kept.
    high_byte = 0 if big_endian else depth - 1
    picture = rows[:, high_byte:row:depth].reshape(height, width, channels)
    if conversion:
        import cv2

        return cv2.cvtColor(np.ascontiguousarray(picture), getattr(cv2, f'COLOR_{conversion}'))
    return picture if encoding.startswith('rgb') else picture[..., ::-1]


def decode_compressed(data: Any, form: str, camera: Camera) -> Array:
    """Pillow gives the size before it decodes, and refuses a cut-off file that OpenCV fills in."""
    from PIL import Image

    if not len(data):
        raise BadFrameError('sends empty compressed pictures. Restart its driver.')
    try:
        with Image.open(io.BytesIO(data), formats=('JPEG', 'PNG')) as file:
            check_size(*file.size, camera)
            if file.mode not in ('RGB', 'RGBA', 'L'):
                raise BadFrameError('sends depth or palette pictures. Name its colour topic.')
            file.load()  # NumPy 1.21 would swallow the error of a damaged file.
            picture = np.asarray(file if file.mode == 'RGB' else file.convert('RGB'))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise BadFrameError(
            'sends compressed pictures that are not whole JPEG or PNG files. Check its driver.'
        ) from None
    # image_transport says so when it has given RGB to an encoder that expects BGR.
    return picture[..., ::-1] if 'compressed rgb' in form else picture


def check_size(width: int, height: int, camera: Camera) -> None:
    """Scaling or cropping would silently change the view that a policy was trained on."""
    if (width, height) != (camera.width, camera.height):
        profile = f'{camera.width},{camera.height},{camera.rate}'
        raise BadFrameError(
            f'sends {width}x{height}, but the rig file says {camera.width}x{camera.height}. '
            f"Change one. For a D405, set realsense2_camera's depth_module.color_profile to "
            f"{profile}: since 4.55 it ignores the depth_module.profile of ALOHA's own YAML."
        )
