import pytest

from hivla_ros.contract.events import TaskStatus
from hivla_ros.contract.settings import make_settings
from hivla_ros.evaluation import episodes as bench
from hivla_ros.evaluation.episodes import Conditions, run_lockstep
from hivla_ros.evaluation.scoring import score
from hivla_ros.evaluation.statistics import wilson_interval
from hivla_ros.sim.scene import load_scene
from hivla_ros.sim.tasks import Placement, Task, draw_task


def episodes(suite, count, conditions, **settings):
    tasks = [(seed, draw_task(suite, seed)) for seed in range(count)]
    return list(run_lockstep(make_settings(settings), tasks, conditions))


def successes(results):
    return sum(result.success for result in results)


def test_the_expert_does_long_tasks_through_the_gate():
    assert successes(episodes('long', 5, Conditions('oracle'), policy='expert')) == 5


@pytest.mark.parametrize(('delay', 'method'), [(0.2, 'rtc'), (1.0, 'stop_and_go')])
def test_the_learned_policy_works_under_delay(delay, method):
    results = episodes(
        'short',
        8,
        Conditions('oracle'),
        controller={'added_delay': delay},
        planner={'command_timeout': 30},
    )
    assert successes(results) >= 7 and all(set(r.methods) == {method} for r in results)


def test_a_policy_of_one_scene_is_offered_its_unseen_pairings_once_it_has_the_rest(
    rig, monkeypatch
):
    scene = load_scene('fruit')
    trained = [step.command for step in scene.trained_placements]
    for known, offered in [(trained, scene.placements), (trained[1:], trained[1:])]:
        monkeypatch.setattr(bench, 'known_commands', lambda *_, known=known: known)
        assert set(bench._offered(make_settings(), 'fruit', rig, False)) == set(offered)
    assert len(trained) < len(scene.placements)


def test_the_learned_policy_picks_a_knocked_cube_up_again():
    results = episodes('short', 8, Conditions('oracle', 'knock'))
    assert all(result.knocked for result in results) and successes(results) >= 6


@pytest.mark.parametrize('disturbance', ['blank-images', 'swapped-command'])
def test_the_policy_needs_both_its_pictures_and_its_command(disturbance):
    limits = {'retries': 0, 'command_timeout': 7}
    assert successes(episodes('short', 4, Conditions('oracle', disturbance), planner=limits)) == 0


def test_the_whole_agent_does_reasoning_tasks(hivla):
    status, result, _ = hivla('eval', '--suite', 'reasoning', '--episodes', 6, '--first-seed', 0)
    assert (status, result['episodes']) == (0, 6) and result['successes'] >= 5


def test_only_the_goal_counts_as_success():
    task, done = Task('', (Placement('red cube', 'red cup'),), ''), TaskStatus(outcome='done')
    assert score(0, task, done, {'red cube': 'red cup'}, 1).success
    assert not score(0, task, done, {}, 1).success
    assert not score(0, task, done, {'red cube': 'red cup', 'blue cube': 'red cup'}, 1).success
    assert not score(0, Task('', (), ''), done, {}, 1).success


def test_the_interval_is_wilsons():
    assert wilson_interval(95, 100) == pytest.approx((0.8882, 0.9785), abs=1e-4)
