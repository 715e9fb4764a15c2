import math
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivla_ros.contract.errors import BadInputError
from hivla_ros.rig.movements import Grip, Movement, parse_phrase, write_phrase

ARMS = ['left', 'right']


def test_directions_are_the_operators():
    towards_the_left_arm = Movement('left', (-0.031, 0.002, -0.01), grip='close the gripper')
    assert (
        write_phrase([[towards_the_left_arm]])
        == 'left arm: move left 3 cm, down 1 cm, close the gripper'
    )
    assert write_phrase([[Movement(shift=(0, 0.02, 0))]]) == 'move forward 2 cm'


@pytest.mark.parametrize(('word', 'lean'), [('left', (-1, 0, 0)), ('forward', (0, 1, 0))])
def test_a_tilt_says_where_the_top_leans(word, lean):
    [[movement]] = parse_phrase(f'tilt {word} 10 degrees', ARMS)
    assert np.cross(movement.turn, (0, 0, 1)) == pytest.approx(np.multiply(lean, math.radians(10)))


@pytest.mark.parametrize(
    ('typed', 'meant'),
    [
        ('Move left 3 cm.', 'move left 3 cm'),
        ('please move the right arm 30mm to the left', 'right arm: move left 3 cm'),
        ('left arm up by 2 centimeters and backwards 1 cm', 'left arm: move back 1 cm, up 2 cm'),
        ('open the left gripper', 'left arm: open the gripper'),
        ('close the gripper, then up 2 cm', 'close the gripper; then move up 2 cm'),
        ('keep the gripper closed, up 2 cm', 'move up 2 cm, keep the gripper closed'),
        ('turn anticlockwise 15°', 'rotate counterclockwise 15 degrees'),
        (
            'move the left arm down 2 cm, then close the gripper',
            'left arm: move down 2 cm; then left arm: close the gripper',
        ),
    ],
)
def test_what_an_operator_types(typed, meant):
    assert write_phrase(parse_phrase(typed, ARMS)) == meant


@pytest.mark.parametrize(
    'text',
    [
        '',
        'move left',
        'move the red cube left 3 cm',
        'open the gripper 3 cm over the left cup',
        'move left 3 cm and put the cube in the cup',
        'open the gripper, close the gripper',
        'move up 1 cm, ' * 100 + 'move up 1 cm',
    ],
)
def test_anything_else_is_no_movement(text):
    assert parse_phrase(text, ARMS) is None


@pytest.mark.parametrize(
    'text',
    [
        'do not move left 3 cm',
        "left arm: don't move up 3 cm",
        'move left -3 cm',
        'move left 3,5 cm',
        'left arm: up 2 in',
        'left arm: up 2',
        'move left 3 degrees',
        'tilt up 3 cm',
        'left arm 3 cm',
        'left arm: down to 3 cm',
        'rotate to 30 degrees clockwise',
        'move 3 cm left to the right arm',
        'left arm up 1 cm and right arm down 1 cm',
    ],
)
def test_a_flawed_movement_is_neither_guessed_at_nor_taken_for_a_task(text):
    with pytest.raises(BadInputError, match='not clear'):
        parse_phrase(text, ARMS)


@pytest.mark.parametrize(
    'text', ['open the left gripper and move up 5 cm', 'close gripper, 2 cm up']
)
def test_a_grip_said_before_a_shift_is_not_made_after_it(text):
    with pytest.raises(BadInputError, match='add "then"'):
        parse_phrase(text, ARMS)


def test_an_arm_that_the_rig_lacks_is_refused():
    with pytest.raises(BadInputError, match='no left arm'):
        parse_phrase('left arm: move up 1 cm', ['right'])
    with pytest.raises(BadInputError, match='each arm once'):
        parse_phrase('left arm: move up 1 cm; move down 1 cm', ARMS)


def movements(arm):
    vectors = st.tuples(*[st.floats(-0.5, 0.5)] * 3)
    grips = st.sampled_from([None, *get_args(Grip)])
    return st.builds(Movement, st.just(arm), vectors, vectors, grips)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(movements('left'), movements('right')), min_size=1, max_size=2))
def test_a_written_phrase_parses_to_within_its_rounding(steps):
    parsed = parse_phrase(write_phrase(steps), ARMS)
    for step, again in zip(steps, parsed, strict=True):
        for made, read in zip(step, again, strict=True):
            assert (read.arm, read.grip) == (made.arm, made.grip)
            assert read.shift == pytest.approx(made.shift, abs=0.00501)
            assert read.turn == pytest.approx(made.turn, abs=math.radians(2.501))
