import time
from types import SimpleNamespace

import numpy as np
import pytest
from rclpy.serialization import serialize_message

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.nodes.images import blank_image, pixels, raw_pixels
from hivla_ros.nodes.messages import to_stamp
from hivla_ros.nodes.pictures import Pictures

RGB = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)


def frame(at=0.0, **changes):
    message = blank_image(4, 2, 'top')
    pixels(message)[...], message.header.stamp = RGB, to_stamp(at)
    for field, value in changes.items():
        setattr(message, field, value)
    return serialize_message(message)


def test_rgb_is_viewed_in_place_and_other_encodings_are_converted():
    raw = frame()
    assert (raw_pixels(raw) == RGB).all()
    assert np.shares_memory(raw_pixels(raw), np.frombuffer(raw, np.uint8))
    assert (raw_pixels(frame(encoding='bgr8')) == RGB[..., ::-1]).all()
    assert raw_pixels(frame(encoding='mono8', width=12)).shape == (2, 12, 3)


@pytest.mark.parametrize('damage', [{'height': 3}, {'width': 0}])
def test_a_picture_that_is_not_whole_names_its_camera(damage):
    with pytest.raises(HivlaError, match='top sends pictures that are not whole'):
        raw_pixels(frame(**damage))


def test_the_last_picture_serves_until_it_is_stale(monkeypatch):
    waiting = []
    mailbox = SimpleNamespace(take=lambda: waiting.pop() if waiting else None)
    monkeypatch.setattr(time, 'monotonic', lambda: 100.0)
    monkeypatch.setattr(time, 'time_ns', lambda: 10**18)
    pictures = Pictures(SimpleNamespace(mailbox=lambda *_, raw: mailbox), topics.IMAGE, ['top'])
    assert not pictures.all_seen
    waiting.append(frame(99.9))
    for _ in range(2):
        images, captured = pictures.latest()
        assert (images['top'] == RGB).all() and captured == pytest.approx([99.9])
    monkeypatch.setattr(time, 'time_ns', lambda: 10**18 + 10**9)
    with pytest.raises(HivlaError, match='top has sent no picture'):
        pictures.latest()
