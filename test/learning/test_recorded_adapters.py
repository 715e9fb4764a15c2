"""Tuning from recordings, on a tiny base model."""

import dataclasses
import json

import numpy as np
import pytest
from safetensors.numpy import load_file
from small_lab import BLUE, RED, TASK, lamp_episode, picture, write_base

from hivla_ros.agent.adapter import find_adapter
from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.loading import check_models, twin_tuned_roles
from hivla_ros.agent.local_planner import LocalPlanner
from hivla_ros.agent.step_checker import StepChecker
from hivla_ros.agent.step_writer import Draft
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import PRETRAINED, Settings, VlmSettings, make_settings
from hivla_ros.data.pictures import Footage
from hivla_ros.learning import checkpoints, detector_tuning, planner_tuning
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.recorded_adapters import tune_detector_on, tune_planner_on
from hivla_ros.sim.scene import load_scene

RECIPES = {'planner': tune_planner_on, 'detector': tune_detector_on}


@pytest.fixture(scope='module')
def base(tmp_path_factory):
    return write_base(tmp_path_factory.mktemp('base'))


@pytest.fixture(scope='module')
def tuned(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp('detector')
    episodes = [lamp_episode(n, (RED, BLUE) if n % 2 else (BLUE, RED)) for n in range(10)]
    figures = tune_detector_on(episodes, [None] * 10, Run(folder), 240, base)
    settings = make_settings({'detector.adapter': str(folder)})
    return StepChecker.load(*find_adapter('detector', settings.detector)), figures


def test_the_detector_learns_the_labs_commands_and_judges_no_others(tuned):
    detector, figures = tuned
    assert figures['held_out_precision'] == 1 and figures['held_out_recall'] > 0.8
    for lit in ([], [RED], [BLUE], [RED, BLUE]):
        seen = {'cam_high': picture(lit, 77)}
        assert [c for c in (RED, BLUE) if detector.probability(seen, c) > 0.8] == lit
    assert detector.probability(seen, 'Light the red lamp!') == detector.probability(seen, RED)
    assert detector.probability(seen, 'light the green lamp') == 0.5


def test_a_step_that_looks_done_out_of_turn_is_neither_skipped_nor_redone(tuned):
    planner = LocalPlanner(lambda _: Draft((RED, BLUE, RED), 1.0), tuned[0], Settings(), RED)
    bright, dark = {'cam_high': picture([RED, BLUE])}, {'cam_high': picture([])}
    assert planner.decide(bright, TASK, []) == Decision('command', RED)
    assert planner.decide(dark, TASK, [Step(RED, True)]) == Decision('command', BLUE)
    both = [Step(RED, True), Step(BLUE, True)]
    assert planner.decide(bright, TASK, both) == Decision('command', RED)
    assert planner.decide(dark, TASK, [*both, Step(RED, True)]).kind == 'done'


@pytest.mark.parametrize('simulated', [(False, False), (False, True)])
def test_real_arms_refuse_an_adapter_with_any_simulated_episode(base, rig, tmp_path, simulated):
    episodes = [lamp_episode(n, simulated=each) for n, each in enumerate(simulated)]
    for role, tune in RECIPES.items():
        tune(episodes, [None, None], Run(tmp_path / role), 1, base)
    own = {f'{role}.adapter': str(tmp_path / role) for role in RECIPES}
    real = rig.model_copy(update={'hardware': True})
    assert twin_tuned_roles(make_settings(own), real) == ['planner', 'detector'] * any(simulated)
    assert twin_tuned_roles(make_settings(own, {'shadow': True}), real) == []
    # The local planner would still look with the shipped detector.
    remote = {'detector.adapter': '', 'detector.server': 'http://127.0.0.1:1/v1'}
    assert 'detector' in twin_tuned_roles(make_settings(own, remote), real)


def test_what_a_recorded_detector_cannot_do_is_said_before_a_run(base, rig, tmp_path, caplog):
    large = lamp_episode(cameras={'cam_high': (640, 480)})
    wide = Footage({'cam_high': lambda: (each.repeat(10, 0).repeat(10, 1) for each in small)})
    small = list(lamp_episode().pictures('cam_high'))
    tune_detector_on([dataclasses.replace(large, frames=wide)], [None], Run(tmp_path), 1, base)
    own = {'detector.adapter': str(tmp_path), 'planner.adapter': str(PRETRAINED / 'planner')}
    check_models(make_settings(own, {'planner.base': base}), rig, [RED, 'wave'])
    assert "not learnt 1 of the policy's commands, such as 'wave'" in caplog.text
    with pytest.raises(BadInputError, match=r'agent\.memory=none'):
        check_models(make_settings(own, {'agent.memory': 'none', 'planner.base': base}), rig, [RED])


def test_an_adapter_that_does_not_say_is_from_the_twin(tmp_path):
    stored = json.loads((PRETRAINED / 'detector/adapter.json').read_text())
    stored.pop('simulated', None)
    (tmp_path / 'adapter.json').write_text(json.dumps(stored))
    assert find_adapter('detector', VlmSettings(adapter=str(tmp_path)))[1].simulated


@pytest.mark.parametrize('role', ['planner', 'detector'])
@pytest.mark.parametrize('source', ['recordings', 'twin'])
def test_a_run_that_is_cut_short_resumes_exactly(base, rig, tmp_path, monkeypatch, role, source):
    def tune(name):
        run = Run(tmp_path / name, seed=3, checkpoint_seconds=0)
        if source == 'recordings':
            RECIPES[role]([lamp_episode(n) for n in range(2)], [None] * 2, run, 3, base)
        elif role == 'planner':
            planner_tuning.tune_planner([load_scene('dining')], run, base, 3)
        else:
            detector_tuning.tune_detector(rig, [load_scene()], run, base, 3)
        return load_file(run.folder / 'weights.safetensors')

    def store_and_stop(*what):
        store(*what)
        raise KeyboardInterrupt

    whole, store = tune('whole'), checkpoints.store
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, 'store', store_and_stop)
        tune('cut')
    early = load_file(tmp_path / 'cut/weights.safetensors')
    for features in (tmp_path / 'cut').glob('*/patches'):
        features.write_bytes(features.read_bytes()[:5001])
    resumed = tune('cut')
    assert not all(np.array_equal(whole[name], early[name]) for name in whole)
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)


def cut(episode, rows):
    columns = ('states', 'actions', 'tasks', 'subtasks')
    return dataclasses.replace(episode, **{name: getattr(episode, name)[:rows] for name in columns})


WORDLESS = lamp_episode(task='', tasks=[''] * 40, subtasks=None)


@pytest.mark.parametrize(
    ('role', 'episodes', 'cause'),
    [
        ('planner', [WORDLESS], 'No episode has a task'),
        ('detector', [WORDLESS], 'No episode has a task'),
        ('planner', [lamp_episode(0, ('done already',))], "'done already' reads as the end"),
        ('detector', [lamp_episode(cameras={})], 'take_0 has no camera'),
        (
            'detector',
            [lamp_episode(), lamp_episode(1, cameras={})],
            'take_1 has no camera cam_high',
        ),
        ('detector', [lamp_episode(), lamp_episode(1, cameras={'cam_high': (32, 32)})], 'take_1'),
        ('detector', [cut(lamp_episode(), 1)], 'ever shown done'),
        ('detector', [lamp_episode(by_human=np.zeros(40, bool))], 'ever shown done'),
    ],
)
def test_what_cannot_be_learnt_from_is_refused_by_name(tmp_path, role, episodes, cause):
    with pytest.raises(BadInputError, match=cause):
        RECIPES[role](episodes, [None] * len(episodes), Run(tmp_path), 1, 'never opened')


@pytest.mark.parametrize(
    ('role', 'episodes'),
    [
        ('planner', [cut(lamp_episode(cameras={}), 1)]),
        ('detector', [lamp_episode(0, (RED,), subtasks=None), cut(lamp_episode(1), 1)]),
    ],
)
def test_very_little_data_trains_finitely_and_claims_nothing(base, tmp_path, role, episodes):
    figures = RECIPES[role](episodes, [None] * len(episodes), Run(tmp_path), 2, base)
    assert np.isfinite(list(figures.values())).all()
    assert not {'held_out_precision', 'held_out_plans_right'} & figures.keys()
