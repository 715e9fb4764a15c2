import itertools
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.errors import BadInputError
from hivla_ros.learning.planner_tuning import training_task
from hivla_ros.sim.scene import load_scene, shipped_scenes
from hivla_ros.sim.tasks import STUDY_TASKS, TaskWriter, draw_task, suites_of
from hivla_ros.sim.wordings import COLOURS, entries, indirect_names

splits = st.sampled_from(['trained', 'validation', 'unseen', 'retired'])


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
    for colour, kind, split in itertools.product(
        COLOURS, ['things', 'shades'], ['unseen', 'retired']
    ):
        for name in indirect_names(kind, colour, split):
            assert not re.search(f'\\b{re.escape(name.lower())}\\b', texts), name
    for marker, split in [
        ('deposit', 'retired'),
        ('round up the whole set', 'retired'),
        ('is bound for', 'unseen'),
        ('complete trio', 'unseen'),
        ('pass them round', 'unseen'),
    ]:
        assert marker.lower() not in texts
        assert any(
            marker in draw_task(suite, seed, split).text
            for suite in ('short', 'reasoning')
            for seed in range(400)
        )


@pytest.mark.parametrize('scene', shipped_scenes())
@pytest.mark.parametrize('split', ['trained', 'validation', 'unseen'])
def test_every_suite_of_every_scene_is_worded_and_keeps_to_its_pairings(scene, split):
    loaded = load_scene(scene)
    for suite, seed in itertools.product(suites_of(loaded), range(6)):
        task = draw_task(suite, seed, split, scene)
        assert task.scene == scene and not set(task.text) & set('{}[]()|')
        assert task.possible == (suite != 'impossible')
        assert task.possible == (
            bool(task.steps) and all(step.command in loaded.placements for step in task.steps)
        )
        for pair in task.goal.items():
            assert (pair in loaded.unseen_pairings) == (suite == 'unseen-pairings')


def test_no_scene_trains_on_a_pairing_or_sentence_that_another_holds_out():
    scenes = [load_scene(name) for name in shipped_scenes()]
    trained = {(step.item, step.container) for s in scenes for step in s.trained_placements}
    held_out = {pair for scene in scenes for pair in scene.unseen_pairings}
    assert held_out and not held_out & trained
    for key, split in itertools.product(['phrasings', 'phrasings_on'], ['validation', 'unseen']):
        seen = entries('phrasings', 'trained') + entries('phrasings_on', 'trained')
        assert not set(entries(key, split)) & set(seen)


def test_the_study_has_fifteen_tasks_that_take_turns():
    for suite, listed in STUDY_TASKS.items():
        drawn = [draw_task(suite, seed, 'unseen', 'paper') for seed in range(10)]
        assert [(task.scene, task.kind) for task in drawn] == 2 * listed
    assert len({task for listed in STUDY_TASKS.values() for task in listed}) == 15
    assert draw_task('short', 1, scene='paper').steps[0].command == 'put the mug on the plate'


@pytest.mark.parametrize(
    ('suite', 'split', 'scene', 'said'),
    [
        ('handover', 'trained', 'dining', 'Choose from: short, long, reasoning'),
        ('impossible', 'trained', 'paper', 'Choose from: short, long, reasoning.'),
        ('reasoning', 'retired', 'fruit', 'no retired wording'),
    ],
)
def test_what_a_scene_cannot_draw_is_refused(suite, split, scene, said):
    with pytest.raises(BadInputError, match=said):
        draw_task(suite, 0, split, scene)
