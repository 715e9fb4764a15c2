"""The choices that the loop itself carries out: termination, errors, talk and planning ahead."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loop_host import GO, NUMB, Host
from rehearsed_agent import COMMAND, episode

from hivla_ros.agent import loop_events as loop
from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.judge import Judge
from hivla_ros.agent.literal_planner import LiteralPlanner
from hivla_ros.agent.loading import twin_tuned_roles
from hivla_ros.agent.notes import Notebook
from hivla_ros.agent.option_loop import OptionLoop
from hivla_ros.agent.roles import check_design, local_adapters
from hivla_ros.agent.senses import Body, Senses
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import GateStatus, Subgoal, TaskStatus
from hivla_ros.contract.settings import make_settings
from hivla_ros.sim.twin import Twin

SERVER = {'planner.server': 'http://127.0.0.1/v1'}
NEXT = Decision('command', 'next')


def agent(**values):
    return {f'agent.{name}': value for name, value in values.items()}


@pytest.mark.parametrize(
    ('settings', 'asked', 'seconds'),
    [
        (agent(preset='naive'), None, 8),
        (agent(preset='flat'), None, 24),
        (agent(termination='horizon', horizon=3), 5, 3),
        (agent(termination='planner'), 5, 5),
        (agent(termination='planner'), 500, 12),
    ],
)
def test_a_horizon_ends_a_command_whatever_the_detector_says(settings, asked, seconds):
    host = Host(**settings)
    host.decide(Decision('command', 'go', asked))
    host.judge(1, 1)
    host.wait(seconds - 0.2)
    assert host.loop.status.state == 'executing'
    host.wait(0.4)
    assert host.all(loop.AskPlanner)[-1].history == (Step('go', False, judged=False),)
    assert host.loop.status.results == (None,)


def test_short_horizons_get_as_much_time_as_timeouts_would():
    host = Host(**agent(termination='horizon', horizon=4))
    while not host.loop.status.outcome:
        host.decide(GO)
        host.wait(4.2)
    assert len(host.loop.status.commands) == 9


def test_a_preset_fills_in_only_what_is_left_to_it():
    design = make_settings(SERVER, agent(preset='naive', memory='window', questions=True)).design
    assert (design.termination, design.description, design.thinking) == ('horizon', 'image', 'off')
    assert (design.memory, design.questions, design.plan_ahead) == ('window', 'on', 'off')
    settled = make_settings(make_settings().model_dump(), agent(preset='flat'))
    assert settled.design.strategy == 'flat' and local_adapters(settled, ['go']) == []


@pytest.mark.parametrize(
    ('settings', 'name'),
    [
        *(
            (agent(**{name: value}), f'local planner cannot honour agent.{name}={value}')
            for name, value in [
                ('thinking', 'on'), ('termination', 'planner'), ('description', 'boxes'),
                ('memory', 'step_summary'), ('notes', 'n.yaml'), ('strategy', 'saycan'),
                ('strategy', 'program'), ('questions', 'on'), ('corrections', 'on'),
            ]
        ),
        (agent(preset='flat', memory='full'), 'no planner.*agent.memory'),
        (agent(preset='flat') | {'policy': 'expert'}, 'cannot read a task'),
        (agent(preset='naive', false_yes=0.1), 'agent.false_yes needs'),
        (agent(horizon=4), 'agent.horizon needs'),
        (agent(window=4), 'agent.window needs'),
        (agent(contacts='simulator'), 'agent.contacts=simulator needs'),
        (SERVER | agent(strategy='saycan', thinking='on'), 'thinking=off'),
        (SERVER | agent(strategy='plan', termination='planner'), 'strategy=feedback'),
    ],
)  # fmt: skip
def test_a_setting_that_would_do_nothing_is_refused_by_name(rig, settings, name):
    with pytest.raises(BadInputError, match=name):
        check_design(make_settings(settings), rig)


@pytest.mark.parametrize('values', [{'false_yes': 0.1}, {'false_no': 1}, {'contacts': 'simulator'}])
def test_ablations_are_refused_on_real_arms(rig, values):
    settings = make_settings(SERVER, agent(**values))
    check_design(settings, rig)
    with pytest.raises(BadInputError, match='for the twin'):
        check_design(settings, rig.model_copy(update={'hardware': True}))


@pytest.mark.parametrize('errors', ['independent', 'sticky'])
@pytest.mark.parametrize(('name', 'truth'), [('false_yes', 0.0), ('false_no', 1.0)])
def test_errors_come_at_their_rate_and_sticky_ones_last_a_command(errors, name, truth):
    detector = SimpleNamespace(cameras=[], probability=lambda images, command: truth)
    judge = Judge(detector, make_settings(agent(errors=errors, **{name: 0.3})), seed=0)
    goals = [Subgoal(epoch='e', id=number, command='go') for number in range(400)]
    wrong = [[judge.verdict(goal, dict).probability != truth for _ in range(4)] for goal in goals]
    assert sum(map(sum, wrong)) / 1600 == pytest.approx(0.3, abs=0.06)
    assert all(len(set(checks)) == 1 for checks in wrong) == (errors == 'sticky')


def test_a_question_waits_for_its_answer_with_the_arms_unowned():
    host = Host(**SERVER)
    host.decide(Decision('ask', 'Which cup?'))
    assert host.loop.status.question == 'Which cup?' and not host.all(loop.AcquireGate)
    host.wait(50)
    host.send(loop.Answer('the red one'))
    [remark] = host.all(loop.AskPlanner)[-1].context.remarks
    assert 'Which cup?' in remark and 'the red one' in remark and not host.loop.status.question
    host.send(loop.Answer('or the blue'))
    assert 'asked nothing' in host.loop.status.reason and len(host.all(loop.AskPlanner)) == 2
    host.decide(Decision('ask', 'Which cube?'))
    host.wait(61)
    assert (host.loop.status.outcome, host.loop.status.question) == ('refused', '')


def test_a_correction_rests_the_arms_and_reaches_the_planner():
    host = Host(**SERVER)
    host.decide(GO)
    host.send(loop.Correction('use the green cup'))
    assert host.all(Subgoal)[-1].command is None
    assert host.all(loop.AskPlanner)[-1].context.remarks[0].endswith('"go": use the green cup')
    for _ in range(10):
        host.send(loop.Correction('again'))
    assert 'takes 10 corrections' in host.loop.status.reason
    host.send(loop.NewTask('another'))
    assert not host.all(loop.AskPlanner)[-1].context.remarks


def test_the_local_planner_refuses_a_correction_and_the_command_goes_on():
    host = Host()
    host.decide(GO)
    host.send(loop.Correction('use the green cup'))
    assert 'agent.corrections' in host.loop.status.reason and host.all(Subgoal)[-1].command == 'go'


@pytest.fixture
def ahead():
    """The detector has said yes once, and the planner has been asked what comes next."""
    host = Host()
    host.decide(GO)
    host.wait(1)
    assert len(host.all(loop.AskPlanner)) == 1
    host.judge(1)
    host.wait(0.1)
    ask = host.all(loop.AskPlanner)[-1]
    assert (ask.history, ask.context.finishing) == ((Step('go', True),), 'go')
    return host


def test_a_command_planned_ahead_starts_only_at_the_verdict_and_with_no_wait(ahead):
    ahead.decide(NEXT)
    assert ahead.all(Subgoal)[-1].command == 'go'
    ahead.effects.clear()
    ahead.judge(1, subgoal=Subgoal(epoch='epoch', id=1, command='go'))
    assert [status.state for status in ahead.all(TaskStatus)] == ['executing']
    assert ahead.all(Subgoal)[-1].command == 'next' and not ahead.all(loop.AskPlanner)


@pytest.mark.parametrize('is_late', [False, True])
@pytest.mark.parametrize(
    ('guess', 'ending'),
    [
        (NEXT, lambda host: (host.judge(0), host.wait(12))),
        (NEXT, lambda host: host.send(loop.Ruling('mark_failure'))),
        (Decision('done'), lambda host: host.judge(1)),
        (GO, lambda host: host.judge(1)),
        ('the server failed', lambda host: host.judge(1)),
    ],
)
def test_a_guess_is_dropped_unless_it_came_true_and_is_a_new_command(ahead, guess, ending, is_late):
    reply = loop.PlannerReply(ahead.all(loop.AskPlanner)[-1].request, guess)
    for act in (lambda: ahead.send(reply), lambda: ending(ahead))[:: -1 if is_late else 1]:
        act()
    assert (ahead.loop.status.state, ahead.loop.status.commands) == ('planning', ('go',))
    assert not ahead.all(loop.AskPlanner)[-1].context.finishing


def test_a_command_planned_long_before_its_turn_is_planned_again():
    host, later = Host(), Decision('command', 'later')
    host.wait(1)  # A slow planner, which is therefore asked as soon as the command begins.
    host.decide(GO)
    host.wait(1)
    host.decide(NEXT)
    host.wait(2.5)
    assert [ask.context.finishing for ask in host.all(loop.AskPlanner)] == ['', 'go', 'go']
    host.judge(1, 1)
    assert host.loop.status.commands == ('go',)
    host.decide(later)
    assert host.loop.status.commands == ('go', 'later')


class Listed:
    cameras = ()

    def __init__(self, *commands):
        self.commands = commands

    def decide(self, images, task, history, context):
        left = [it for it in self.commands if Step(it, True) not in history]
        return Decision('command', left[0]) if left else Decision('done')


def test_planning_ahead_hides_a_slow_planner_between_commands(rig):
    twin, planner, waits = Twin(rig), Listed(COMMAND, 'put the green cube in the red cup'), {}
    for switch in ('off', 'on'):
        run = episode(twin, planner=planner, delay=1.0, **agent(plan_ahead=switch))
        assert run.run('a task').outcome == 'done' and len(twin.placed()) == 2
        waits[switch] = run.waiting * twin.time
    assert waits == pytest.approx({'off': 3.0, 'on': 2.0}, abs=0.15)


def test_false_yeses_end_a_command_that_is_not_done(rig):
    twin = Twin(rig)
    run = episode(twin, planner=Listed(COMMAND), **agent(false_yes=1))
    assert run.run('a task').outcome == 'done' and not twin.placed()


UP = 'left arm: up 1 cm'
TAKEN = GateStatus(state='teleop', reason='', epoch='', latched=False, taken_over=True)


def with_still_arms(rig, settings):
    """The policy takes any text."""
    host, body = Host(), Body(rig.start_pose, rig.start_pose)
    host.loop, host.effects = OptionLoop(make_settings(settings), Senses(rig, lambda: body)), []
    host.send(loop.NewTask('a task'))
    return host


@pytest.mark.parametrize(('settings', 'is_movement'), [({}, True), (SERVER, False)])
def test_a_servers_words_are_never_a_movement(rig, settings, is_movement):
    host = with_still_arms(rig, settings)
    host.decide(Decision('command', UP))
    host.wait(0.6)
    lease = host.all(Subgoal)[-1]
    assert (lease.command, bool(lease.legs)) == (UP, is_movement)
    assert host.loop.status.is_movement == is_movement


def test_a_movement_within_a_task_is_not_made_again_by_redo_or_after_falling_short(rig):
    host = with_still_arms(rig, {})
    host.decide(Decision('command', UP))
    host.wait(0.6)
    host.send(loop.Ruling('redo'))
    host.wait(3)
    assert (host.loop.status.outcome, host.loop.status.commands) == ('failed', (UP,))
    assert 'left arm stopped' in host.loop.status.reason


@pytest.mark.parametrize('event', [TAKEN, loop.TypedCommand('right arm: up 1 cm')])
def test_a_movement_within_a_task_is_not_made_again_after_an_interruption(rig, event):
    host = with_still_arms(rig, {})
    host.decide(Decision('command', UP))
    host.wait(0.6)
    host.send(event)
    host.wait(3)
    ask = host.all(loop.AskPlanner)[-1]
    assert LiteralPlanner([]).decide({}, f'{UP}, then wave', ask.history).text == 'wave'


def test_a_flawed_movement_never_reaches_a_policy_that_takes_any_text(rig):
    host = with_still_arms(rig, {})
    host.decide(GO)
    host.send(loop.TypedCommand('left arm: up 1,5 cm'))
    assert host.loop.status.commands == ('go',) and 'not clear' in host.loop.status.reason


def reply(result):
    return lambda host: host.all(loop.AskPlanner) and host.decide(result)


def grant(host):
    for asked in host.all(loop.AcquireGate)[-1:]:
        host.send(loop.GateReply(asked.request, True, 'epoch'))


EVENTS = [
    *(kind(text) for kind in (loop.NewTask, loop.TypedCommand, loop.Correction, loop.Answer)
      for text in ('go', 'left arm: up 1 cm', 'up 1 cm')),
    *map(loop.Ruling, ('skip', 'redo', 'mark_failure')), loop.Cancel(), TAKEN,
]  # fmt: skip
ACTS = [
    *(lambda host, event=event: host.send(event) for event in EVENTS),
    *map(reply, (GO, NEXT, Decision('command', 'up 1 cm'), Decision('ask', '?'), 'an error')),
    *[grant, lambda host: host.wait(0.5), lambda host: host.all(Subgoal) and host.judge(1)] * 4,
]


@given(st.lists(st.sampled_from(ACTS), min_size=10, max_size=30))
def test_in_any_order_of_events_only_an_executing_task_leases_a_command(rig, acts):
    host = with_still_arms(rig, SERVER)
    for act in acts:
        act(host)
        status, lease = host.loop.status, (host.all(Subgoal) or [None])[-1]
        if lease and lease.command:
            assert (status.state, status.commands[-1]) == ('executing', lease.command)
            assert bool(lease.legs) == ('arm:' in lease.command)
        if status.state != 'finished':
            assert len(status.commands) - len(status.results) == (status.state == 'executing')
    host.send(loop.Cancel())
    assert host.loop.status.outcome and not any(it.epoch for it in host.all(Subgoal)[-1:])


@pytest.mark.parametrize('preset', ['best', 'flat'])
def test_only_a_flat_agent_may_give_a_command_that_the_policy_does_not_list(preset):
    host = Host()
    host.loop, host.effects = OptionLoop(make_settings(agent(preset=preset)), NUMB, ['go']), []
    host.send(loop.NewTask('a task'))
    for _ in range(4):
        host.decide(Decision('command', 'fly'))
    assert bool(host.all(loop.AcquireGate)) == (preset == 'flat')
    assert ('does not know "fly"' in host.loop.status.reason) == (preset == 'best')


def test_real_arms_take_the_planner_that_loads_no_model_but_not_the_shipped_detector(rig):
    real = rig.model_copy(update={'hardware': True})
    assert twin_tuned_roles(make_settings(), real, [COMMAND]) == ['planner', 'detector']
    assert twin_tuned_roles(make_settings(), real, []) == ['detector']
    assert twin_tuned_roles(make_settings(agent(termination='horizon')), real, ['wave']) == []


def test_notes_name_a_policy_server_without_its_secrets():
    settings = make_settings({'policy': 'ws://me:hush@robot:8000?key=hush'})
    assert Notebook(settings).read().policy == 'ws://robot:8000'
