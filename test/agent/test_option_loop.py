import pytest
from loop_host import GO, NUMB, Host

from hivla_ros.agent import loop_events as loop
from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.option_loop import OptionLoop
from hivla_ros.contract.events import GateStatus, Subgoal
from hivla_ros.contract.settings import make_settings


@pytest.fixture
def host():
    return Host()


def test_a_command_ends_only_on_consecutive_yeses(host):
    host.decide(GO)
    host.judge(0.99, 0.5, 0.99, 0.0, 0.99)
    assert host.loop.status.state == 'executing'
    host.judge(0.99)
    assert host.all(loop.AskPlanner)[-1].history == (Step('go', True),)
    assert host.all(Subgoal)[-1].command is None
    host.decide(Decision('done'))
    assert host.loop.status.outcome == 'done' and len(host.all(loop.ReleaseGate)) == 1


def test_verdicts_on_an_earlier_command_do_not_count(host):
    host.decide(GO)
    first = host.all(Subgoal)[-1]
    host.judge(1, 1)
    host.decide(Decision('command', 'again'))
    host.judge(1, 1, subgoal=first)
    assert host.loop.status.state == 'executing'


def test_timeouts_back_the_detector_and_retries_are_bounded(host):
    for _ in range(4):
        host.decide(GO)
        host.wait(12.2)
    assert host.loop.status.commands == ('go',) * 3
    assert (host.loop.status.outcome, host.loop.status.reason) == (
        'failed',
        '"go" did not work in 3 tries.',
    )


def test_the_lease_is_renewed_five_times_a_second(host):
    host.decide(GO)
    host.wait(2)
    assert len(host.all(Subgoal)) == 11


@pytest.mark.parametrize(
    ('reply', 'outcome'), [(Decision('cannot', 'no'), 'refused'), ('garbled', 'failed')]
)
def test_a_refusal_or_a_bad_reply_never_takes_the_gate(host, reply, outcome):
    host.decide(reply)
    assert host.loop.status.outcome == outcome
    assert not host.all(loop.AcquireGate) and not host.all(Subgoal)


def test_a_planner_that_never_answers_fails_the_task_and_its_late_reply_is_dropped(host):
    host.wait(33)
    host.decide(GO)
    assert 'did not answer' in host.loop.status.reason and not host.all(Subgoal)


def test_a_new_task_preempts_and_the_old_reply_is_dropped(host):
    old = host.all(loop.AskPlanner)[-1]
    host.send(loop.NewTask('another'))
    host.send(loop.PlannerReply(old.request, GO))
    assert [status.outcome for status in host.all(loop.TaskStatus)] == [None, 'stopped', None]
    assert not host.all(loop.AcquireGate)


def test_a_gate_granted_after_a_cancel_is_given_back(host):
    host.send(loop.PlannerReply(host.all(loop.AskPlanner)[-1].request, GO))
    host.send(loop.Cancel())
    host.send(loop.GateReply(host.all(loop.AcquireGate)[-1].request, True, 'epoch'))
    assert isinstance(host.effects[-1], loop.ReleaseGate) and not host.all(Subgoal)


@pytest.mark.parametrize(('state', 'outcome'), [('fault', 'failed'), ('holding', 'stopped')])
def test_a_fault_or_stop_ends_the_task(host, state, outcome):
    host.decide(GO)
    host.send(GateStatus(state=state, reason='Why.', epoch='new', latched=True))
    assert host.loop.status.outcome == outcome and host.all(Subgoal)[-1].command is None


def test_losing_the_gate_ends_the_task_but_a_status_from_before_the_grant_does_not(host):
    host.decide(GO)
    for host.now, outcome in [(0.05, None), (0.6, 'stopped')]:
        host.send(GateStatus(state='holding', reason='', epoch='other', latched=False))
        assert host.loop.status.outcome == outcome


def test_a_silent_gate_ends_the_task(host):
    host.decide(GO)
    host.wait(1.2, gate_alive=False)
    assert 'gate has fallen silent' in host.loop.status.reason


def test_a_planner_that_was_frozen_does_not_blame_the_gate(host):
    host.decide(GO)
    host.now += 3
    host.send(loop.Tick())
    assert host.loop.status.outcome == 'failed' and 'planner was held up' in host.loop.status.reason


def test_an_empty_task_is_refused_without_asking(host):
    host.send(loop.NewTask('  '))
    assert host.loop.status.outcome == 'refused' and len(host.all(loop.AskPlanner)) == 1


def gate(**changes):
    return GateStatus(
        **{'state': 'holding', 'reason': '', 'epoch': 'x', 'latched': False} | changes
    )


def test_a_takeover_pauses_the_task_and_handing_back_plans_afresh(host):
    host.decide(GO)
    for _ in range(200):
        host.now += 0.1
        host.send(gate(taken_over=True))
        host.send(loop.Tick())
    assert host.loop.status.state == 'paused' and host.all(Subgoal)[-1].epoch == ''
    host.send(gate())
    host.decide(GO)
    assert host.loop.status.state == 'executing' and len(host.all(loop.AcquireGate)) == 2


@pytest.mark.parametrize('before', [[], [gate(taken_over=True)]])
def test_parking_ends_a_task_that_does_not_hold_the_gate(host, before):
    for status in [*before, gate(operator_move=True)]:
        host.send(status)
    assert host.loop.status.outcome == 'stopped'


@pytest.mark.parametrize(
    ('kind', 'succeeded'), [('skip', True), ('mark_success', True), ('mark_failure', False)]
)
def test_the_operator_can_rule_on_a_command(host, kind, succeeded):
    host.decide(GO)
    host.send(loop.Ruling(kind))
    assert host.all(loop.AskPlanner)[-1].history == (Step('go', succeeded, True, kind != 'skip'),)
    assert host.loop.status.rulings == (None if kind == 'skip' else succeeded,)
    assert host.loop.status.results == (succeeded,)


def test_redo_gives_the_command_again_as_a_new_subgoal(host):
    host.decide(GO)
    first = host.all(Subgoal)[-1]
    host.send(loop.Ruling('redo'))
    assert host.all(Subgoal)[-1].command == 'go' and host.all(Subgoal)[-1].id > first.id


def test_a_typed_command_overrides_the_planner_whose_late_reply_is_dropped(host):
    host.send(loop.TypedCommand('turn'))
    host.send(loop.GateReply(host.all(loop.AcquireGate)[-1].request, True, 'epoch'))
    host.decide(GO)
    assert host.loop.status.commands == ('turn',)
    host.judge(1, 1)
    assert host.all(loop.AskPlanner)[-1].history == (Step('turn', True),)


@pytest.mark.parametrize(
    ('text', 'outcome'), [('Go!', 'done'), ('dance', 'refused'), ('', 'refused')]
)
def test_a_typed_command_with_no_task_runs_alone_if_the_policy_knows_it(host, text, outcome):
    host.loop, host.effects = OptionLoop(make_settings(), NUMB, ['go']), []
    host.send(loop.TypedCommand(text))
    if asked := host.all(loop.AcquireGate):
        host.send(loop.GateReply(asked[-1].request, True, 'epoch'))
        host.judge(1, 1)
    assert host.loop.status.outcome == outcome and not host.all(loop.AskPlanner)


@pytest.mark.parametrize('event', [loop.NewTask, loop.TypedCommand])
@pytest.mark.parametrize('words', ['stop it', 'Please, HALT!', 'stpo', 'Stay still.'])
def test_words_that_mean_stop_end_the_task_and_reach_no_policy(host, event, words):
    host.decide(GO)
    host.send(event(words))
    assert host.loop.status.outcome == 'refused' and host.all(Subgoal)[-1].command is None
    assert len(host.all(loop.AskPlanner)) == 1
