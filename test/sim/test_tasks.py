import itertools
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.learning.planner_tuning import training_task
from hivla_ros.sim.tasks import TaskWriter, draw_task
from hivla_ros.sim.wordings import COLOURS, indirect_names

splits = st.sampled_from(['trained', 'validation', 'unseen'])


@pytest.mark.parametrize(
    ('suite', 'sizes'),
    [('short', {1}), ('long', {2, 3}), ('reasoning', {1, 2, 3}), ('impossible', {0})],
)
@given(seed=st.integers(0, 10**6), split=splits)
def test_a_task_is_repeatable_fully_worded_and_of_its_suites_size(suite, sizes, seed, split):
    task = draw_task(suite, seed, split)
    assert task == draw_task(suite, seed, split)
    assert len(task.goal) in sizes and not set(task.text) & set('{}[]()|')


def test_training_meets_no_unseen_name_phrasing_or_rule():
    rng = random.Random(0)
    writer = TaskWriter(rng, 'trained')
    tasks = [training_task(writer, rng) for _ in range(16000)]
    texts = '\n'.join(task.text.lower() for task in tasks if task.possible)
    texts = texts.replace('color', 'colour')
    for colour, kind in itertools.product(COLOURS, ['things', 'shades']):
        for name in indirect_names(kind, colour, 'unseen'):
            assert not re.search(f'\\b{re.escape(name.lower())}\\b', texts), name
    for marker in [
        'deposit',
        'is where I want',
        'how about popping',
        'round up the whole set',
        'trade cups',
    ]:
        assert marker.lower() not in texts
        assert any(
            marker in draw_task(suite, seed, 'unseen').text
            for suite in ('short', 'reasoning')
            for seed in range(400)
        )
