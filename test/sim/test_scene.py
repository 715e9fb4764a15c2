import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import PRETRAINED, make_settings
from hivla_ros.evaluation.episodes import Conditions, run_lockstep
from hivla_ros.sim.layouts import layout
from hivla_ros.sim.policies import known_commands, open_scene
from hivla_ros.sim.scene import load_scene, shipped_scenes
from hivla_ros.sim.scene_checks import check_scene
from hivla_ros.sim.tasks import draw_task

PAGE = Path(__file__).parents[2] / 'docs' / 'scenes.md'
OWN_SCENE, OWN_TASKS = re.findall(r'```yaml\n(.*?)```', PAGE.read_text('utf-8'), re.DOTALL)


@pytest.fixture
def write(tmp_path):
    def write(text):
        (path := tmp_path / 'my scene.yaml').write_text(text)
        return str(path)

    return write


@pytest.mark.parametrize('name', shipped_scenes())
def test_a_shipped_scene_passes_the_checks_of_a_users(rig, name):
    check_scene(load_scene(name), rig, name)


def test_a_seed_lays_the_cups_scene_out_as_the_shipped_models_were_measured_on():
    poses = layout(load_scene('cups'), np.random.default_rng(4))
    np.testing.assert_allclose(poses['blue cup'], [0.018222, -0.14931, 0.0, 1.850842], atol=1e-5)
    np.testing.assert_allclose(poses['red cube'], [-0.210016, 0.145504, 0.015, 0.7724], atol=1e-5)


@given(st.integers(0, 10**6), st.sampled_from(['fruit', 'nesting']))
def test_no_two_things_are_laid_on_each_other(seed, name):
    scene = load_scene(name)
    poses = layout(scene, np.random.default_rng(seed))
    for one, thing in scene.things.items():
        for other in set(poses) - {one}:
            apart = np.linalg.norm(poses[one][:2] - poses[other][:2])
            assert apart > thing.radius + scene.things[other].radius


def by_expert(scene, suite, seeds):
    tasks = [(seed, draw_task(suite, seed, scene=scene)) for seed in seeds]
    settings = make_settings({'scene': scene, 'policy': 'expert'})
    return list(run_lockstep(settings, tasks, Conditions('oracle')))


def test_the_expert_does_the_manuals_own_scene_through_the_gate(write):
    [result] = by_expert(write(OWN_SCENE), 'long', [0])
    assert result.success and result.placed == {'ball': 'tray', 'chalk': 'tray'}


def test_the_studys_tasks_each_run_in_their_own_scene():
    results = by_expert('paper', 'long', range(4))
    assert [result.scene for result in results] == ['cups', 'nesting', 'dining', 'dining']
    assert all(result.success for result in results)


def test_a_file_of_tasks_replaces_its_suites_and_keeps_the_shipped_models(rig, write):
    path = write(OWN_TASKS)
    task = draw_task('long', 0, scene=path)
    assert task.goal == {'red cube': 'blue cup', 'blue cube': 'red cup'}
    assert task.text == 'let red and blue change places'
    assert draw_task('short', 3, scene=path).text == draw_task('short', 3).text
    assert task.steps[0].command in known_commands(make_settings({'scene': path}), rig)


def test_a_sentence_is_never_formatted(write):
    path = write(OWN_TASKS.replace('let red and blue change places', '"{0.__class__} {a}"'))
    assert draw_task('long', 0, scene=path).text == '{0.__class__} {a}'


@pytest.mark.parametrize(
    ('settings', 'vlms', 'said'),
    [
        ({}, True, 'policy, planner and detector'),
        ({}, False, 'policy'),
        ({'policy': 'expert', 'planner.server': 'http://localhost:1/v1'}, True, 'detector'),
    ],
)
def test_the_shipped_models_are_refused_on_a_scene_new_to_them(rig, write, settings, vlms, said):
    with pytest.raises(BadInputError, match=f'shipped {said} did not learn .*--agent oracle'):
        known_commands(make_settings({'scene': str(write(OWN_SCENE))}, settings), rig, vlms)


def test_a_shipped_policy_is_refused_on_a_shipped_scene_that_it_lacks(rig):
    values = {'scene': 'dining', 'policy': str(PRETRAINED / 'policy_with_prefix')}
    with pytest.raises(BadInputError, match='shipped policy did not learn the scene dining'):
        known_commands(make_settings(values), rig)


def test_the_preflight_reads_the_scene(hivla, write):
    check = ['check', '--offline', '--policy', 'expert', '--scene']
    assert hivla(*check, write(OWN_SCENE))[0] == 0
    status, result, _ = hivla(*check, write(OWN_SCENE.replace('[0.04]', '[0.07]')))
    assert status == 1 and 'cannot be grasped' in result['problems'][0]


BALL = {'shape': 'sphere', 'size': [0.03]}


@pytest.mark.parametrize(
    ('key', 'value', 'said'),
    [
        ('version', 2, 'version is 2'),
        ('things.ball.color', [1, 0, 0], "Did you mean .*colour'"),
        ('things.ball.parts.0.size', [40], 'less than or equal to 0.3'),
        ('things.ball.parts.0.size', [0.04, 0.04], r'size of a sphere as \[diameter\]'),
        ('things.ball.parts.0.size', [0.07], 'cannot be grasped: it is 70 mm wide'),
        ('things.ball.parts.0.size', [0.008], 'cannot be grasped: .* Make it thicker'),
        ('things.ball.parts.0.size', [0.02], 'cannot be handed over, since it is under 25 mm'),
        ('things.ball.parts.0.mass', 1, 'weighs 1 kg'),
        ('things.ball.parts.0.at', [0.1, 0, 0], 'nothing solid there'),
        ('things.ball.parts.0.solid', False, 'fall through'),
        ('things.ball.parts', [BALL] * 17, 'at most 16'),
        (
            'things.ball.parts',
            [{'shape': 'ring', 'size': [0.04, 0.04], 'sides': 24}] * 9,
            'limit is 200',
        ),
        ('things.ball.upright', True, 'cannot be handed over, since it must stay upright'),
        ('things.chalk.grip', 'any', 'Give it `grip: across`'),
        ('things.chalk.parts.0.turn', [0, 0.5, 0], 'topples'),
        ('things.tray.takes.ball', [0.07, 0], 'ball does not fit in the tray'),
        ('things.tray.takes.bell', [0, 0], "names 'bell'. Choose from"),
        ('things.tray.parts', [{'shape': 'frame', 'size': [0.1, 0.1, 0.03]}], 'no floor'),
        ('things.a(b', {'parts': [BALL]}, 'letters and digits'),
        ('things.bead', {'parts': [BALL]}, 'bead is in 0 regions'),
        ('layout.1.x', [-0.2, -0.25], 'lower end first'),
        (
            'layout.0',
            {'things': ['tray'], 'x': [0, 0], 'y': [0.3, 0.38]},
            'No arm reaches the tray',
        ),
        ('layout.1', {'things': ['ball', 'chalk'], 'x': [-0.2, -0.2], 'y': [0, 0]}, 'overlap, or'),
        (
            'layout.1',
            {'things': ['ball', 'chalk'], 'x': [-0.2, -0.2], 'y': [0, 0.01], 'apart': 0.001},
            'overlap with seed 0',
        ),
        ('unseen_pairings', [['ball', 'tray']], 'one of the unseen_pairings'),
        ('tasks.tidy.steps', [['tray', 'ball']], r'Write \[thing, place\]'),
        ('tasks.tidy.steps', [['ball', 'tray']] * 2, 'moves a thing twice'),
        ('tasks.tidy.say.trained', ['put (it away'], 'brackets only as'),
    ],
)
def test_a_bad_scene_is_refused_with_its_cause(rig, write, key, value, said):
    content = parent = yaml.safe_load(OWN_SCENE)
    *path, last = [int(part) if part.isdigit() else part for part in key.split('.')]
    for part in path:
        parent = parent[part]
    parent[last] = value
    with pytest.raises(BadInputError, match=f'my scene.yaml: .*{said}'):
        open_scene(make_settings({'scene': write(yaml.safe_dump(content))}), rig)
