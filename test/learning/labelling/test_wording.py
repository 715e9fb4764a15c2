import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.learning.labelling import wording

COMMAND = 'put the red cube in the blue cup'


@pytest.mark.parametrize(
    'text',
    [
        'Place the red cube into the blue cup',
        'please drop the red cube inside the blue cup',
        'pick up the red cube and set it down in the blue cup',
        'grab the red cube, then put it in the blue cup',
    ],
)
def test_a_true_paraphrase_is_kept(text):
    assert wording.paraphrase_problem(text, COMMAND) == ''


@pytest.mark.parametrize(
    'text',
    [
        'Put the red cube in the blue cup.',
        'place the blue cube in the red cup',
        'place the blue cup in the red cube',
        'place the red cube on the blue cup',
        'place the red cube in the cup',
        'place the red cube in the blue bowl',
        'do not place the red cube in the blue cup',
        'take the red cube out of the blue cup',
        'pick up the red cube in the blue cup',
        'place the red cubes in the blue cup',
    ],
)
def test_an_echo_or_another_meaning_is_not(text):
    assert wording.paraphrase_problem(text, COMMAND)


def test_verbs_are_alike_only_where_they_mean_the_same():
    assert not wording.paraphrase_problem('grasp the pen', 'pick the pen up')
    assert wording.paraphrase_problem('release the pen', 'carry the pen')
    assert wording.paraphrase_problem('grab the left arm', 'lift the left arm')


@given(st.permutations(wording.COLOURS))
def test_no_change_of_colour_passes(colours):
    if colours[:2] != ['red', 'blue']:
        text = f'place the {colours[0]} cube into the {colours[1]} cup'
        assert wording.paraphrase_problem(text, COMMAND)


@pytest.mark.parametrize(
    ('text', 'problem'),
    [
        ('The red cube is held above the table, so the arm must carry it over the blue cup.', ''),
        ('The robot must put the red cube in the blue cup.', 'echoes the command'),
        ('The red cube lies near a green cup, so the arm must carry it.', 'names things'),
        ('The red cube has been placed by the arm, so nothing is left.', 'outcome'),
        ('The image shows a robot arm and a red cube on a wooden table.', 'no reason'),
        ('A spoon lies on the table, so the arm must reach for it.', 'something else'),
    ],
)
def test_rationales(text, problem):
    found = wording.rationale_problem(text, COMMAND, COMMAND)
    assert problem in found and bool(found) == bool(problem)


def test_a_command_must_agree_with_the_gripper_and_the_goal():
    assert wording.command_problem('grab the red cube', COMMAND, ['pick']) == ''
    assert 'gripper' in wording.command_problem('grab the red cube', COMMAND, ['place'])
    assert 'goal' in wording.command_problem('grab the blue cube', COMMAND, ['pick'])
    assert 'not a command' in wording.command_problem('The robot is moving', COMMAND, [])


def test_a_rationale_puts_nothing_in_an_empty_gripper():
    text = 'The robot is holding the red cube, so it must carry it over the table.'
    assert not wording.rationale_problem(text, COMMAND, COMMAND)
    assert 'gripper' in wording.rationale_problem(text, COMMAND, COMMAND, empty_handed=True)


def test_things():
    text = 'With the left arm, pick up the orange block and place it on a big green plate'
    assert wording.things(text) == ['orange block', 'big green plate']
