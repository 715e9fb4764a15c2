import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.errors import BadInputError
from hivla_ros.policy.manifest import View
from hivla_ros.policy.preprocessing import MAX_WORDS, UNKNOWN, Tokenizer, stack_views

PICTURE = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)


@given(st.integers(100, 640), st.sampled_from([50, 96, 192, 224, 288, 480]))
def test_a_view_is_a_plain_bilinear_resize_of_its_crop(width, height):
    view = View(size=(640, 480), crop=(0, 0, width, height))
    [found] = stack_views({'top': PICTURE}, {'top': view}, (128, 96))
    np.testing.assert_allclose(found, cv2.resize(PICTURE[:height, :width], (128, 96)), atol=1)


def test_a_picture_of_another_size_is_refused():
    with pytest.raises(BadInputError, match='848x480'):
        stack_views({'top': PICTURE}, {'top': View(size=(848, 480), crop=(0, 0, 9, 9))}, (8, 8))


def test_words_are_read_whatever_their_case_and_number():
    tokens = Tokenizer(['cube', 'red'])('RED, shiny cube! ' * 20)
    assert (tokens[:3].tolist(), len(tokens)) == ([3, UNKNOWN, 2], MAX_WORDS)
