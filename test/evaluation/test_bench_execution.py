from dataclasses import replace

import pytest
from PIL import Image

from hivla_ros.contract.events import TaskStatus
from hivla_ros.contract.settings import PRETRAINED, make_settings
from hivla_ros.evaluation import bench_execution
from hivla_ros.evaluation.episodes import Conditions, run_lockstep
from hivla_ros.evaluation.scoring import score
from hivla_ros.sim.tasks import draw_task


def test_the_shipped_prefix_policy_is_played_by_its_prefix_and_is_smoother_for_it():
    def episode(method):
        controller = {'execution': method, 'added_delay': 0.2}
        policy = str(PRETRAINED / 'policy_with_prefix')
        settings = make_settings({'policy': policy, 'controller': controller})
        return next(run_lockstep(settings, [(0, draw_task('short', 0))], Conditions('oracle')))

    told, untold = episode('auto'), episode('newest')
    assert told.success and set(told.methods) == {'trained_prefix'}
    assert told.jerk < 0.75 * untold.jerk


@pytest.mark.parametrize(('failures', 'passed'), [(4, True), (5, False)])
def test_the_verdict_is_the_defaults_loss_at_200_ms(failures, passed, tmp_path, monkeypatch):
    def episodes(settings, tasks, _):
        for seed, task in tasks:
            fails = settings.controller.added_delay == 0.2 and seed < failures
            result = score(
                seed, task, TaskStatus(outcome='failed' if fails else 'done'), task.goal, 4
            )
            yield replace(result, jerk=200)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bench_execution, 'run_lockstep', episodes)
    report = bench_execution.bench(make_settings(), 60)
    assert (report['points_lost_at_200_ms'], report['passed']) == (failures, passed)
    assert report['rtc at 200 ms']['successes'] == 40 - failures
    assert Image.open(report['plot']).format == 'PNG'
