"""Between image messages and RGB arrays."""

import array

import numpy as np
from sensor_msgs.msg import Image

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError


def blank_image(width: int, height: int, frame: str) -> Image:
    message = Image(width=width, height=height, encoding='rgb8', step=3 * width)
    message.header.frame_id, message.data = frame, array.array('B', bytes(3 * width * height))
    return message


def pixels(message: Image) -> Array:
    """An RGB view of the message's own memory."""
    height, width, step = message.height, message.width, message.step
    if (
        message.encoding not in ('rgb8', 'bgr8')
        or step < 3 * width
        or len(message.data) != height * step
    ):
        raise HivlaError(
            f'A picture from {message.header.frame_id} is {message.encoding!r} with '
            f'{len(message.data)} bytes. Publish whole rgb8 or bgr8 pictures.'
        )
    rows = np.frombuffer(message.data, np.uint8).reshape(height, step)
    image = rows[:, : 3 * width].reshape(height, width, 3)
    return image if message.encoding == 'rgb8' else image[..., ::-1]
