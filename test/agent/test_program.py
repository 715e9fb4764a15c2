import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.agent.interface import UnusableReplyError
from hivla_ros.agent.program import Program


def calls(source):
    made = []
    Program(source, ['do']).run({'do': lambda text: made.append(text) or text != 'bad'})
    return made


def test_loops_branches_and_texts_mean_what_they_do_in_python():
    source = """
more = True
while more:
    for a, b in [('1', '2'), ('3', '4'), ('5', '6'), ('7', '8')]:
        if a == '3':
            continue
        elif b != '2' and not do('bad') or do(f'{a}-{b}') and False:
            break
    more = do('bad')
"""
    assert calls(source) == ['1-2', 'bad', 'bad']


@pytest.mark.parametrize(
    ('source', 'message'),
    [
        ('import os', 'Import'),
        ('print("a")', 'Call'),
        ('do.__class__', 'Attribute'),
        ('do(text="a")', 'Call'),
        ('do(*["a"])', 'Starred'),
        ('def f(): pass', 'FunctionDef'),
        ('[do(a) for a in ["a"]]', 'ListComp'),
        ('do("a" * "b")', 'BinOp'),
        ('do(f"{True:>999}")', 'FormattedValue'),
        ('x = 3', 'Constant'),
        ('break', 'Break'),
        ('do(do)', 'no value'),
        ('do(["a"])', 'list stands where'),
        ('a, b = ["a"]', 'differ'),
        ('do(', 'parsed'),
        ('a\0', 'parsed'),
        ('while True: pass', '2000 steps'),
        ('a = "ab"\nwhile True: a = f"{a}{a}"', '200 characters'),
        pytest.param('not ' * 50 + 'True', '16 deep', id='deep'),
        pytest.param('[' * 1900 + ']' * 1900, 'parsed', id='deeper'),
        pytest.param('pass\n' * 1000, '4000 characters', id='long'),
    ],
)
def test_anything_else_is_refused_by_name(source, message):
    with pytest.raises(UnusableReplyError, match=message):
        calls(source)


WORDS = [
    'do("a")',
    'x',
    'x = ',
    '["a", x]',
    'True',
    'not ',
    ' == ',
    '\n',
    'for x in ',
    'while ',
    ': ',
]


@given(st.lists(st.sampled_from(WORDS), max_size=7).map(''.join))
def test_any_program_ends_or_is_refused(source):
    with contextlib.suppress(UnusableReplyError):
        assert set(calls(source)) <= {'a'}
