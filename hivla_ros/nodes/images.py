"""Between image messages and RGB arrays."""

import array

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.data.recording import cdr
from hivla_ros.hardware.camera_decoding import decode_raw
from hivla_ros.hardware.camera_frames import BadFrameError


def blank_image(width: int, height: int, frame: str) -> Image:
    message = Image(width=width, height=height, encoding='rgb8', step=3 * width)
    message.header.frame_id, message.data = frame, array.array('B', bytes(3 * width * height))
    return message


def decode_image(message: Image) -> Array:
    shape = message.width, message.height, message.step
    return decode_raw(message.data, message.encoding, *shape, bool(message.is_bigendian))


def pixels(message: Image) -> Array:
    """The picture as RGB. For `rgb8` and `bgr8` it is a view of the message's own memory."""
    try:
        return decode_image(message)
    except BadFrameError as error:
        raise HivlaError(f'{message.header.frame_id or "A camera"} {error}') from None


def raw_pixels(serialised: bytes) -> Array:
    """As `pixels`. Our own cameras send `rgb8`, which is then viewed where it lies."""
    try:
        _, encoding, view = cdr.read_image(serialised)
    except ValueError:
        encoding = ''
    if encoding == 'rgb8' and view.size:
        return view
    return pixels(deserialize_message(serialised, Image))
