"""Each kind of fault is put into a working agent, and must be traced to where it was put."""

import numpy as np
import pytest

from hivla_ros.agent.interface import Decision, ModelError
from hivla_ros.contract.events import TaskStatus, Verdict
from hivla_ros.evaluation.report.figures import diagnose
from hivla_ros.evaluation.sweeps.fingerprint import file_digests
from hivla_ros.evaluation.sweeps.plan import SweepFile, make_plan
from hivla_ros.evaluation.sweeps.player import Job, Player
from hivla_ros.evaluation.trace import Tracer
from hivla_ros.sim.expert import ScriptedExpert
from hivla_ros.sim.oracles import OracleDetector, OraclePlanner
from hivla_ros.sim.tasks import Placement, Task
from hivla_ros.sim.twin import Twin

STEPS = Placement('red cube', 'blue cup'), Placement('green cube', 'green cup')
FIRST, SECOND = (step.command for step in STEPS)
WRONG = 'put the red cube in the red cup'


@pytest.fixture(scope='module')
def play():
    given = {'agent': 'oracle', 'policy': 'expert', 'planner.retries': 0}
    given |= {'planner.command_timeout': 6, 'planner.max_commands': 4, 'agent.plan_ahead': 'off'}
    plan, player = make_plan(SweepFile(version=1, suites=['short']), 'lockstep', given), Player()
    [variant] = plan.variants

    def play(steps=1):
        task = Task('a task', STEPS[:steps], 'test')
        return player.play(Job(variant, plan.cases[0], task, file_digests(variant)))

    return play


@pytest.fixture
def plans(monkeypatch):
    """A planner that believes the detector, and never looks."""

    def install(*commands, retries=True):
        def decide(self, images, task, history, *_):
            done = sum(step.succeeded or not retries for step in history)
            return Decision('command', commands[done]) if commands[done:] else Decision('done')

        monkeypatch.setattr(OraclePlanner, 'decide', decide)

    return install


def freeze_policy(monkeypatch):
    monkeypatch.setattr(ScriptedExpert, 'infer', lambda _, seen: np.tile(seen.joints, (16, 1)))


def test_a_success_has_no_cause_and_its_times_are_the_loops(play):
    episode = play(2)
    figures = diagnose([episode])
    assert episode.result.success and episode.cause is None
    assert episode.trace.waited == pytest.approx(3 * 0.2, abs=0.07)
    assert figures['waiting'] == pytest.approx(episode.trace.waited / episode.result.seconds, 0.02)
    detector = figures['detector']
    assert (detector['false_endings']['count'], detector['confirmed_in_time']['count']) == (0, 2)
    # Two verdicts 0.4 s apart, each 0.2 s late, the first up to 0.4 s after the event.
    assert 0.5 < detector['delay']['p50'] <= detector['delay']['max'] < 1.05


@pytest.mark.parametrize(
    ('commands', 'steps', 'why'),
    [
        ([WRONG], 1, 'no part of the task'),
        ([FIRST], 2, f'never asked to "{SECOND}"'),
        ([], 1, 'gave no command'),
        ([FIRST], 0, 'not as refused'),
    ],
)
def test_a_wrong_plan_is_the_planners(play, plans, commands, steps, why):
    plans(*commands)
    episode = play(steps)
    assert episode.cause == 'planner' and why in episode.why


def test_a_planner_that_cannot_answer_is_named(play, monkeypatch):
    def fail(*_):
        raise ModelError('The server is away.')

    monkeypatch.setattr(OraclePlanner, 'decide', fail)
    episode = play()
    assert episode.cause == 'planner' and 'The server is away.' in episode.why


def test_a_policy_that_does_nothing_is_at_fault_unless_the_planner_ignores_it(
    play, plans, monkeypatch
):
    freeze_policy(monkeypatch)
    assert play().cause == 'policy'
    plans(FIRST, retries=False)
    assert play().cause == 'planner'


def test_a_policy_that_does_something_else_is_at_fault(play, monkeypatch):
    plan = ScriptedExpert.plan
    stray = Placement('red cube', 'red cup')
    monkeypatch.setattr(ScriptedExpert, 'plan', lambda self, _: plan(self, stray))
    episode = play()
    assert episode.cause == 'policy' and 'no command asked' in episode.why


@pytest.mark.parametrize('error', [np.nan, 2.0])
def test_a_bad_chunk_is_the_policys_though_the_gate_stops_it(play, monkeypatch, tmp_path, error):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    play()  # The policy is tried out as it is loaded.
    monkeypatch.setattr(
        ScriptedExpert, 'infer', lambda _, seen: seen.joints + error * np.arange(16)[:, None]
    )
    episode = play()
    assert episode.cause == 'policy' and episode.trace.fault


def test_a_false_yes_is_the_detectors_and_counts_as_a_false_ending(play, plans, monkeypatch):
    plans(FIRST)
    monkeypatch.setattr(OracleDetector, 'probability', lambda *_: 1.0)
    episode = play()
    detector = diagnose([episode])['detector']
    assert episode.cause == 'detector' and episode.result.outcome == 'done'
    assert (detector['false_endings']['share'], detector['precision']['share']) == (1, 0)


def test_when_the_commands_run_out_the_cause_is_whoever_wasted_them(play, plans, monkeypatch):
    plans(*[FIRST] * 5)
    episode = play()
    assert episode.cause == 'planner' and 'wasted 3 of the 4' in episode.why
    plans(*[FIRST] * 3, SECOND, SECOND)
    monkeypatch.setattr(OracleDetector, 'probability', lambda *_: 1.0)
    episode = play(2)
    assert episode.cause == 'detector' and 'wasted' in episode.why


def test_a_success_that_is_never_confirmed_is_the_detectors(play, plans, monkeypatch):
    plans(FIRST, SECOND)
    monkeypatch.setattr(OracleDetector, 'probability', lambda *_: 0.0)
    episode = play(2)
    detector = diagnose([episode])['detector']
    assert episode.cause == 'detector' and 'never confirmed' in episode.why
    assert (detector['recall']['share'], detector['confirmed_in_time']['share']) == (0, 0)


def test_a_jammed_joint_is_the_rigs(play, monkeypatch):
    step, jammed = Twin.step, set()

    def jam(twin, until):
        jammed.add(twin)
        for side in twin.rig.arms:
            twin.block(f'{side}_shoulder')
        step(twin, until)

    monkeypatch.setattr(Twin, 'step', jam)
    episode = play()
    jammed.pop().block(None)
    assert episode.cause == 'rig' and 'shoulder' in episode.why


def test_a_late_verdict_and_a_bounce_do_not_confuse_the_trace():
    now, placed = 0.0, {}
    tracer = Tracer(lambda: now, lambda: placed)
    yes = Verdict(epoch='', subgoal=1, answer='yes', probability=1)
    tracer.hear(TaskStatus(state='executing', commands=(FIRST,)))
    for moment, cup in [(1.0, 'blue cup'), (1.1, None), (1.2, 'blue cup')]:
        now, placed['red cube'] = moment, cup
        tracer.tick()
    tracer.hear(yes)
    tracer.hear(TaskStatus(state='executing', commands=(FIRST, SECOND), results=(True,)))
    tracer.hear(yes)
    tracer.hear(TaskStatus(state='finished', commands=(FIRST, SECOND), results=(True, True)))
    first, second = tracer.trace.commands
    assert (first.true_since, first.confirmed, first.true_at_end) == (1.0, True, True)
    assert (second.verdicts, second.confirmed, second.true_at_end) == ((), False, False)
