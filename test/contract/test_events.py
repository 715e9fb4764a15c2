import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import Subgoal, Verdict, clean_task


def test_a_pasted_task_becomes_one_plain_line():
    assert clean_task('\ufeff put\u00a0the\r\n red\u200b cube\t') == 'put the red cube'


@pytest.mark.parametrize(('text', 'message'), [(' \n\u200b', 'empty'), ('x' * 501, 'limit is 500')])
def test_an_empty_or_huge_task_is_refused(text, message):
    with pytest.raises(BadInputError, match=message):
        clean_task(text)


@given(st.text(st.characters(), max_size=40))
def test_no_task_carries_control_characters_to_a_terminal(text):
    with contextlib.suppress(BadInputError):
        assert clean_task('go ' + text).isprintable()


def test_a_verdict_is_uncertain_unless_the_detector_is_sure():
    subgoal = Subgoal(epoch='e', id=1, command='go')
    answers = [Verdict.judge(subgoal, p, 0.9).answer for p in (0.02, 0.5, 0.89, 0.95)]
    assert answers == ['no', 'uncertain', 'uncertain', 'yes']
