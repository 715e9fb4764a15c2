import array
import time

import numpy as np
import pytest
from sensor_msgs.msg import Image

from hivla_ros.contract.errors import HivlaError
from hivla_ros.control.blending import Chunk
from hivla_ros.nodes.images import pixels
from hivla_ros.nodes.messages import by_name, chunk_message, read_chunk


def test_a_chunk_is_bound_by_name_and_keeps_its_rate():
    sent = Chunk(np.arange(6.0).reshape(3, 2), time.monotonic(), 30.0)
    received = read_chunk(chunk_message(['a', 'b'], sent, 'tag'), ['b', 'a'])
    assert received.rows.tolist() == sent.rows[:, ::-1].tolist()
    assert received.rate == pytest.approx(30)


def test_an_absent_joint_is_nan_and_never_a_guess():
    assert np.isnan(by_name(['a'], [1.0], ['a', 'b'])).tolist() == [False, True]
    assert np.isnan(by_name(['a', 'b'], [1.0], ['a', 'b'])).all()


@pytest.mark.parametrize(('encoding', 'red'), [('rgb8', [255, 0, 0]), ('bgr8', [0, 0, 255])])
def test_red_stays_red_with_padded_rows(encoding, red):
    image = Image(
        width=2, height=2, step=7, encoding=encoding, data=array.array('B', [*red, *red, 9] * 2)
    )
    assert pixels(image).reshape(-1, 3).tolist() == [[255, 0, 0]] * 4


def test_another_encoding_is_refused():
    with pytest.raises(HivlaError, match='8UC3'):
        pixels(Image(width=1, height=1, step=3, encoding='8UC3', data=array.array('B', [0] * 3)))
