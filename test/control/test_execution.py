"""The choice of a method, and each method in simulated time over arms that follow exactly."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from scripted_policy import RIG, ScriptedPolicy

from hivla_ros.agent import policy_probe
from hivla_ros.agent.policy_probe import Probe, probe_policy
from hivla_ros.agent.policy_runner import PolicyRunner, announce
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import MAX_OBSERVATION_AGE, Fault, Subgoal
from hivla_ros.contract.settings import ControllerSettings, make_settings
from hivla_ros.contract.topics import TICK
from hivla_ros.control.checker import MAX_ROWS, Checker
from hivla_ros.control.controller import Controller
from hivla_ros.control.execution import Execution, prefix_weights
from hivla_ros.control.execution_choice import MAX_DELAY, Traits, choose

FIRST, SECOND = Subgoal(epoch='e', id=1, command='a'), Subgoal(epoch='e', id=2, command='b')
IMAGES = {'cam_high': np.full((2, 2, 3), 7, np.uint8)}
PLAIN = Traits(rate=50, horizon=1.0, delay=0.02)
CHECKER = Checker(RIG, make_settings().gate)


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))


class Run:
    def __init__(self, policy, delay, method='auto', samples=False, **more):
        settings, about = make_settings({'controller.execution': method}), policy.description
        horizon = (policy.steps - 1) / policy.rate
        traits = Traits(policy.rate, horizon, delay, samples, about.steerable, about.max_prefix)
        probe = Probe({'a': traits, **more}, about.history)
        self.runner = PolicyRunner(policy, probe, settings)
        self.controller = Controller(settings.controller, CHECKER)
        self.delay, self.now, self.pose, self.subgoal = delay, 0.0, RIG.start_pose, FIRST
        self.waist, self.faults, self.overdue, self._reply = [], [], False, None

    def go(self, seconds):
        """Returns the waist's targets, with NaN where there was none."""
        runner, controller, start = self.runner, self.controller, len(self.waist)
        for _ in range(round(seconds / TICK)):
            runner.follow(self.subgoal)
            controller.follow(self.subgoal, self.now)
            if self._reply and self.now >= self._reply[0] - 1e-6:
                (_, tag, result), self._reply = self._reply, None
                output = runner.finish(result, self.now)
                if isinstance(output, Fault):
                    self.faults.append(output.reason)
                elif output:
                    controller.accept(tag, output)
            controller.execute(runner.status)
            target = controller.tick(self.now)
            self.overdue |= self.now - target.observed_at > runner.status.max_observation_age
            self.pose = self.pose if target.positions is None else target.positions
            self.waist.append(np.nan if target.positions is None else self.pose[0])
            runner.see(IMAGES, self.pose, self.now)
            if call := runner.begin(IMAGES, self.pose, self.now):
                self._reply = self.now + self.delay, call.subgoal.tag, runner.infer(call)
            self.now += TICK
        return np.array(self.waist[start:])


def test_the_soft_mask_is_the_published_one():
    assert prefix_weights(2, 6) == pytest.approx([1, 1, 0.571, 0.287, 0.114, 0.026], abs=1e-3)


@pytest.mark.parametrize(
    ('traits', 'delay', 'method', 'reason'),
    [
        ({}, 0.02, 'ensemble', 'quick'),
        ({}, 0.2, 'rtc', 'repeatable'),
        ({'samples': True}, 0.02, 'newest', 'nothing may be averaged'),
        ({'samples': True, 'steerable': True}, 0.02, 'rtc', 'guided'),
        ({'max_prefix': 12}, 0.2, 'trained_prefix', 'trained'),
        ({'max_prefix': 12}, 0.3, 'rtc', 'repeatable'),
        ({}, 0.6, 'stop_and_go', 'half the horizon'),
        ({}, 1.2, 'stop_and_go', 'exceeds the horizon'),
    ],
)
def test_auto_suits_the_policy_and_the_delay(traits, delay, method, reason):
    chosen, why = choose(ControllerSettings(), replace(PLAIN, **traits), delay)
    assert chosen == method and reason in why


@pytest.mark.parametrize(
    ('method', 'traits', 'cause'),
    [
        ('ensemble', {'samples': True}, 'average'),
        ('rtc', {'samples': True}, 'average'),
        ('trained_prefix', {}, 'trained with an action prefix'),
        ('auto', {'delay': 11}, 'limit is 10 s'),
    ],
)
def test_a_method_that_does_not_suit_the_policy_is_refused(method, traits, cause):
    with pytest.raises(BadInputError, match=cause):
        Execution(ControllerSettings(execution=method), replace(PLAIN, **traits))


@pytest.mark.parametrize('disagreement', [0, 0.05])
def test_the_warm_up_finds_the_horizon_and_whether_a_policy_samples(disagreement):
    policy = ScriptedPolicy(16, 30, disagreement=disagreement)
    settings = make_settings({'controller.added_delay': 2})
    (traits,) = probe_policy(policy, policy.description, settings, RIG).traits.values()
    assert (traits.horizon, traits.samples) == (0.5, bool(disagreement)) and traits.delay > 2


@pytest.mark.parametrize('method', ['ensemble', 'rtc', 'roll_forward', 'newest', 'stop_and_go'])
@pytest.mark.parametrize('rate', [10, 30, 50, 200])
def test_each_method_plays_a_steady_motion_at_its_own_speed_at_any_rate(method, rate):
    waist = Run(ScriptedPolicy(rate + 1, rate, reach=0.2), 0.2, method).go(3)
    assert np.isnan(waist[:10]).all() and waist[10] == pytest.approx(0, abs=1e-6)
    assert np.isnan(waist[10:]).any() == (method == 'stop_and_go')
    steps = np.diff(waist)
    assert steps[~np.isnan(steps)] == pytest.approx(0.2 * TICK, abs=1e-6)


def test_real_time_chunking_leaves_no_step_where_chunks_disagree():
    rtc, newest = (
        np.nanmax(np.abs(np.diff(Run(ScriptedPolicy(disagreement=0.05), 0.2, method).go(3))))
        for method in ('rtc', 'newest')
    )
    assert rtc < 0.02 and newest > 0.04


@pytest.mark.parametrize('traits', [{'max_prefix': 12}, {'steerable': True}])
def test_a_policy_that_can_use_them_is_told_the_goals_played_during_its_call(traits):
    policy = ScriptedPolicy(**traits)
    waist = Run(policy, 0.2, samples=True).go(0.5)
    first, second, _ = (seen.committed for seen in policy.seen)
    assert first is None and (second.weights == 1).sum() == 11
    assert second.rows[:11, 0] == pytest.approx(waist[10:21])


def test_roll_forward_gives_the_pose_at_which_the_chunk_will_start():
    policy = ScriptedPolicy()
    waist = Run(policy, 0.2, 'roll_forward').go(0.5)
    assert policy.seen[1].joints[0] == pytest.approx(waist[21])


def test_a_sampling_policys_chunks_are_never_averaged():
    waist = Run(ScriptedPolicy(reach=0, disagreement=0.25), 0.04, samples=True).go(3)
    assert set(waist[2:].round(6)) == {-0.25, 0}


def test_the_method_and_the_age_limit_follow_the_delay_but_not_one_slow_call():
    run, found = Run(ScriptedPolicy(reach=0.02), 0.02), []
    for delay, seconds in [(0.02, 1), (0.4, 0.4), (0.02, 1), (0.3, 3), (1.2, 12), (0.02, 8)]:
        run.delay = delay
        run.go(seconds)
        found.append((run.runner.status.method, run.runner.status.max_observation_age))
    methods, limits = zip(*found, strict=True)
    assert methods == ('ensemble',) * 3 + ('rtc', 'stop_and_go', 'ensemble')
    assert limits[0] == limits[-1] == 0.6 < limits[3] < limits[4] and not run.overdue


@given(st.floats(0.01, MAX_DELAY), st.integers(2, 1000), st.sampled_from([1, 15, 50, 1000]))
def test_any_policy_gets_a_chunk_that_can_play_and_a_limit_that_it_can_keep(delay, steps, rate):
    execution = Execution(ControllerSettings(), Traits(rate, min((steps - 1) / rate, 5), delay))
    chunk = execution.answer(execution.ask(0.0), np.zeros((steps, 1)), delay)
    assert 2 <= len(chunk.rows) <= MAX_ROWS and chunk.ends_at > delay - TICK
    status = execution.status
    assert status.interval + delay < status.max_observation_age <= MAX_OBSERVATION_AGE


def test_a_new_subgoal_drops_the_reply_in_flight_and_resets_the_policy_and_its_history():
    policy = ScriptedPolicy(history=2)
    run = Run(policy, 0.2)
    run.go(0.5)
    assert [len(seen.earlier) for seen in policy.seen] == [0, 1, 1] and policy.resets == 1
    run.subgoal, policy.reach, pose = SECOND, -0.2, run.pose[0]
    waist = run.go(0.5)
    assert np.isnan(waist[:15]).all() and (waist[15:] <= pose + 1e-9).all()
    assert (policy.seen[3].earlier, policy.seen[3].committed, policy.resets) == ((), None, 2)


def test_each_skill_has_a_method_of_its_own():
    run = Run(ScriptedPolicy(), 0.02, b=replace(PLAIN, samples=True))
    run.go(0.1)
    assert run.runner.status.method == 'ensemble'
    run.subgoal = SECOND
    run.go(0.1)
    assert run.runner.status.method == 'newest'


@pytest.mark.parametrize('value', [np.nan, np.inf])
def test_a_chunk_with_one_bad_value_is_rejected_whole_and_its_input_is_kept(value):
    policy = ScriptedPolicy(reach=0)
    run = Run(policy, 0.02)
    run.go(1)
    policy.bad_value, policy.reach = value, 0.5
    assert not np.nanmax(run.go(0.3))
    (reason,) = run.faults
    with safe_open(re.search(r'left_forearm_roll.*kept in (\S+)', reason)[1], 'numpy') as kept:
        assert kept.metadata()['command'] == 'a' and (kept.get_tensor('images/cam_high') == 7).all()
        assert kept.get_tensor('joints').tolist() == policy.seen[-1].joints.tolist()


def test_only_the_latest_bad_inputs_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(policy_probe, 'KEPT_INPUTS', 2)
    policy = ScriptedPolicy(steps=1)
    for _ in range(3):
        with pytest.raises(BadInputError, match=r'warm-up.*shape \(1, 14\)'):
            probe_policy(policy, policy.description, make_settings(), RIG)
    assert len(list(tmp_path.rglob('*.safetensors'))) == 2


@pytest.mark.parametrize(('rate', 'runs_out'), [(1, True), (2, False)])
def test_a_rate_at_which_chunks_run_out_is_announced(rate, runs_out, caplog):
    settings = make_settings({'controller.inference_rate': rate})
    with caplog.at_level('INFO'):
        announce(Execution(settings.controller, Traits(50, 0.6, 0.02)).status, settings)
    assert ('raise controller.inference_rate' in caplog.text) == runs_out
