from types import SimpleNamespace

import numpy as np
import pytest

from hivla_ros.data.labels import Box
from hivla_ros.learning.labelling.boxes import VlmFinder, trusted_boxes
from hivla_ros.learning.labelling.draft import UntrustedError

PICTURE = np.full((100, 200, 3), 120, np.uint8)
PICTURE[20:40, 30:50] = 200, 20, 20


def finder(answer):
    return VlmFinder(SimpleNamespace(name='m', ask=lambda pictures, *_: answer(pictures['scene'])))


def sees_red(picture):
    rows, columns = np.nonzero(picture[..., 0] == 200)
    return (
        f'[{columns.min() * 5}, {rows.min() * 10}, {columns.max() * 5 + 5}, {rows.max() * 10 + 10}]'
    )


def test_a_box_must_have_its_things_colour():
    boxes = trusted_boxes(finder(sees_red), PICTURE, ['red cube', 'blue cube'])
    assert boxes == [Box('red cube', (30, 20, 50, 40))]


@pytest.mark.parametrize(
    'answer', ['150, 200, 250, 400', '0 0 1000 1000', '250 400 150 200', 'none']
)
def test_a_model_that_does_not_look_gives_no_box(answer):
    with pytest.raises(UntrustedError):
        trusted_boxes(finder(lambda _: answer), PICTURE, ['red cube', 'thing'])
