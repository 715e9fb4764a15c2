"""The one way that pictures are compressed."""

import numpy as np
import simplejpeg  # type: ignore[import-untyped]

from hivla_ros.contract.arrays import Array


def encode(pixels: Array, quality: int, encoding: str = 'rgb8') -> bytes:
    """libjpeg-turbo reads either colour order straight from the message's memory."""
    order = encoding[:3].upper()
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, order, '420'))
