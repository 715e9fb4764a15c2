"""The drawing itself."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from staged_board import RECORDER, TASK, advance, gate, staged

from hivla_ros.dashboard import text
from hivla_ros.dashboard.board import Note
from hivla_ros.dashboard.canvas import BACKGROUND
from hivla_ros.dashboard.panel import Panel, shows_lost_node
from hivla_ros.dashboard.view import COLOURS

WORDS = st.text(st.sampled_from('ab \n\t\x1b\x00<>&方块빨Жش\u202e\u0301😀\U000e0000'), max_size=300)


def test_redrawing_only_what_changed_gives_the_picture_of_a_fresh_panel(rig):
    silent = staged(rig)
    advance(silent, 2.0, ['planner', 'cam_low'])
    boards = [
        staged(rig),
        staged(rig, events=[gate('fault', 'Blocked. Clear it.')]),
        staged(rig, 'record', [gate('teleop')]),
        staged(rig, events=[RECORDER, gate(limited=('left_waist',))]),
        silent,
    ]
    fresh, panel = [Panel().draw(board, '1 s') for board in boards], Panel()
    for index in itertools.chain(*itertools.permutations(range(len(boards)), 2)):
        assert np.array_equal(panel.draw(boards[index], '1 s'), fresh[index])
    assert len({picture.tobytes() for picture in fresh}) == len(boards)
    assert [shows_lost_node(picture) for picture in fresh] == [False] * 4 + [True]
    closed = panel.draw_closed()
    assert tuple(closed[2, 2]) == COLOURS['bad'] and (closed[60:] == BACKGROUND).all()


@pytest.mark.parametrize('count', [1, 2, 4, 7, 16])
def test_every_camera_is_shown_in_its_own_colours_until_it_is_stale(rig, count):
    names = [f'cam_{number}' for number in range(count)]
    rig = rig.model_copy(update={'cameras': dict.fromkeys(names, rig.cameras['cam_low'])})
    colours = {name: (200, 10 * number, 7) for number, name in enumerate(names)}
    pictures = {name: np.full((72, 128, 3), colours[name], np.uint8) for name in names}
    board, panel = staged(rig, pictures=pictures), Panel()

    def shown():
        cameras = panel.draw(board, '')[72:628:4, 12:564:4]
        return [name for name in names if (cameras == colours[name]).all(-1).any()]

    assert shown() == names
    advance(board, 0.7, names[-1:], pictures=pictures)
    assert shown() == names[:-1]


@settings(max_examples=30)
@given(WORDS, st.sampled_from(['task', 'fault', 'recorder']))
def test_any_text_stays_off_the_cameras(rig, words, place):
    board = staged(rig, 'record' if place == 'recorder' else 'autonomy')
    before = Panel().draw(board, '')
    board.hear(TASK.model_copy(update={'task': words, 'commands': (words,) * 30}))
    board.hear(RECORDER.model_copy(update={'subtask': words, 'warnings': (words,)}))
    board.hear(gate('fault' if place == 'fault' else 'parking', words))
    board.tell(Note(words, False))
    assert np.array_equal(Panel().draw(board, '')[60:630, :576], before[60:630, :576])


@given(WORDS)
def test_wrapped_lines_fit(words):
    lines = text.wrap(words, 20, 200, 4)
    assert len(lines) <= 4 and all(text.length(line, 20) <= 200 for line in lines)


def test_wrapping_keeps_words_and_line_breaks_and_marks_what_is_cut():
    assert text.wrap('one two three\nfour', 20, 90, 9) == ('one two', 'three', 'four')
    assert ''.join(text.wrap('把红色的方块放进杯子', 20, 90, 9)) == '把红色的方块放进杯子'
    assert text.wrap('word ' * 10**5, 20, 200, 2)[-1].endswith('...')


@pytest.mark.parametrize('letters', ['方块', 'あア', '빨간', 'Жя', 'λΩ', 'éß'])
def test_other_scripts_have_glyphs_of_their_own(letters):
    first, second = (text.ink(letter, 24) for letter in letters)
    assert first.any() and first.shape[1] < 30 and not np.array_equal(first, second)


def test_a_character_that_no_font_has_is_spelt_as_its_number():
    assert np.array_equal(text.ink('\U000e0000', 24), text.ink('<U+E0000>', 24))
