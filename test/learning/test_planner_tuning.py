"""What the planner is taught about the scenes."""

import random
import re

import pytest
import yaml

from hivla_ros.contract.errors import BadInputError
from hivla_ros.learning.planner_tuning import cups_task, example, mixed_task
from hivla_ros.sim.cups_tasks import TaskWriter
from hivla_ros.sim.lessons import LessonWriter, held_out_pairs
from hivla_ros.sim.scene import load_scene, shipped_scenes

SCENES = [load_scene(name) for name in shipped_scenes()]
COMMANDS = {command for scene in SCENES for command in scene.placements}


def draw(kind, count, scenes=SCENES, split='trained'):
    writer = LessonWriter(scenes, random.Random(0), split)
    return [task for _ in range(count) if (task := getattr(writer, kind)())]


def own_scene(tmp_path, **ball):
    part = {'shape': 'sphere', 'size': [0.04]}
    tray = load_scene('dining').things['plate'].model_dump(mode='json', exclude_defaults=True)
    things = {
        'ball': {'parts': [part], **ball},
        'egg': {'parts': [part], 'among': ['both round things']},
        'tray': {'parts': tray['parts'], 'takes': {'ball': [0, 0], 'egg': [0, 0]}},
    }
    layout = [{'things': list(things), 'x': [0, 0.2], 'y': [0, 0.2]}]
    path = tmp_path / 'own.yaml'
    path.write_text(yaml.safe_dump({'version': 1, 'things': things, 'layout': layout}))
    return load_scene(str(path))


@pytest.mark.parametrize('stage', [cups_task, mixed_task])
def test_no_stage_teaches_a_held_out_pairing_or_a_second_name(stage):
    rng = random.Random(0)
    steps = {step for _ in range(1500) for step in example(stage, SCENES, rng).steps}
    pairs = {re.fullmatch('put the (.*?) [io]n the (.*)', step).groups() for step in steps}
    assert not pairs & held_out_pairs(SCENES)
    assert not {item for item, _ in pairs} & {'red mug', 'blue pen', 'cup'}
    if stage is mixed_task:
        assert len(steps & COMMANDS) == len(COMMANDS) - len(held_out_pairs(SCENES))


def test_no_refusal_names_a_held_out_pairing():
    for task in draw('meaningless', 1000):
        for item, place in held_out_pairs(SCENES):
            assert not re.search(rf'\b{item}\b.*\b{place}\b', task.text), task.text

    def pours(avoided):
        writer = TaskWriter(random.Random(0), 'trained')
        texts = [writer.meaningless(avoided).text for _ in range(4000)]
        return any(re.search(r'(pour|tip|empty) the red \w+ into the blue', t) for t in texts)

    assert pours(()) and not pours(held_out_pairs(SCENES))


def test_a_muddled_in_or_on_still_gives_the_scenes_command():
    tasks = draw('single', 600)
    assert {task.steps[0].command for task in tasks} <= COMMANDS
    for words in (' in the plate', ' on the bowl', 'the cup '):
        assert any(words in task.text for task in tasks)


def test_steps_keep_the_order_that_is_asked_for():
    orders = set()
    for task in draw('several', 1000):
        found = [task.text.find(f'the {step.item}') for step in task.steps]
        if min(found) >= 0 and 'cu' not in task.text and len(found) == 2:
            is_put_off = re.search('[Bb]efore (putting|you|that)|but first', task.text)
            if 'fter you' not in task.text:  # That can open the sentence, or close it.
                assert (found[0] > found[1]) == bool(is_put_off), task.text
            orders.add(tuple(step.item for step in task.steps))
    assert {('banana', 'mug'), ('mug', 'banana')} <= orders


def test_a_description_is_not_taught_where_another_scene_would_make_it_false():
    sized = [task for task in draw('described', 2000) if 'cup' in task.steps[0].container]
    assert {task.steps[0].command for task in sized} == {'put the red cup in the green cup'}


def test_a_users_scene_is_taught_with_its_descriptions_and_sets(tmp_path):
    described = [f'the (toy|plaything) number {n}' for n in range(8)]
    scenes = [own_scene(tmp_path, described=described, among=['both round things'])]
    for split, numbers in (('trained', set('0123456')), ('validation', {'7'})):
        tasks = draw('described', 100, scenes, split)
        assert {re.search(r'number (\d)', task.text)[1] for task in tasks} == numbers
        assert {task.steps[0].command for task in tasks} == {'put the ball on the tray'}
    assert all(list(task.goal) == ['ball', 'egg'] for task in draw('group', 20, scenes))
    rng = random.Random(0)
    steps = {step for _ in range(200) for step in example(mixed_task, scenes, rng).steps}
    assert set(scenes[0].placements) <= steps and not steps & COMMANDS


@pytest.mark.parametrize('text', [' ', 'the {x} one', 'the (toy', '[it @ me]', 'a|b', '(a: b|c)'])
def test_a_description_that_is_no_pattern_is_refused(tmp_path, text):
    with pytest.raises(BadInputError, match='brackets only'):
        own_scene(tmp_path, described=[text])
