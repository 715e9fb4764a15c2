"""The planner's strategies, descriptions, memory and notes, against a stand-in server."""

import contextlib
import json
import logging
import math

import numpy as np
import pytest
from chat_stand_in import ChatStandIn, Reply, says
from loop_host import Host
from rehearsed_agent import COMMAND, episode
from scripted_rig import ScriptedRig

from hivla_ros.agent import chat_client
from hivla_ros.agent.interface import Context, Decision, ModelError, Step
from hivla_ros.agent.loading import load_planner
from hivla_ros.agent.loop_events import Answer, AskPlanner, Concluded, Ruling, Tick, answer
from hivla_ros.agent.notes import Notebook
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import Subgoal, TaskStatus
from hivla_ros.contract.settings import make_settings
from hivla_ros.contract.topics import SUBGOAL, TASK_STATUS
from hivla_ros.sim.twin import Twin

A, B, C = 'lift the red cube', 'lift the green cube', 'wave'
IMAGES = dict.fromkeys(['cam_high', 'cam_low'], np.zeros((8, 8, 3), np.uint8))
DONE = Decision('done')


def prompt_of(body):
    content = body['messages'][0]['content']
    return content if isinstance(content, str) else content[-1]['text']


class Planner:
    def __init__(self, server, rig, commands, **values):
        values = {'description': 'raw_contacts', 'notes': 'off'} | values
        self.settings = make_settings({'planner.server': server.url, 'agent': values})
        if is_tried := self.settings.design.thinking == 'auto' and 'thinking' not in values:
            server.replies.insert(0, '391')
        self.server, self.inner = server, load_planner(self.settings, rig, commands)
        del server.requests[:is_tried]

    def __call__(self, *history, task='tidy up', **context):
        return self.inner.decide(IMAGES, task, history, Context(**context))

    @property
    def prompts(self):
        return [prompt_of(request.body) for request in self.server.requests]


@pytest.fixture
def planner(rig, monkeypatch):
    monkeypatch.setattr(chat_client, 'BACKOFF', 0)
    with contextlib.ExitStack() as stack:

        def make(*replies, commands=(A, B, C), **values):
            texts = [json.dumps(it) if isinstance(it, dict) else it for it in replies]
            return Planner(stack.enter_context(ChatStandIn(*texts)), rig, commands, **values)

        yield make


def go(command):
    return Decision('command', command)


def thought(text):
    message = {'content': text, 'reasoning_content': 'Let me see.'}
    return Reply(body={'choices': [{'message': message}]})


@pytest.mark.parametrize('lacks', ['', 'reasoning_effort', 'chat_template_kwargs'])
@pytest.mark.parametrize(('thinking', 'effort'), [('on', 'medium'), ('off', 'none')])
def test_thinking_is_switched_by_the_fields_that_the_server_takes(planner, thinking, effort, lacks):
    plan = planner(lambda body: Reply(400) if lacks in body else A, thinking=thinking)
    assert plan() == go(A)
    wanted = {'reasoning_effort': effort}
    wanted['chat_template_kwargs'] = {'enable_thinking': thinking == 'on'}
    body = plan.server.requests[-1].body
    assert {key: body[key] for key in wanted if key in body} == {
        key: value for key, value in wanted.items() if key != lacks
    }


@pytest.mark.parametrize('reply', [thought('391'), '<think>Hm.</think>391', Reply(400)])
def test_a_server_that_cannot_stop_thinking_is_refused(planner, reply):
    with pytest.raises(BadInputError, match='cannot honour agent.thinking=off'):
        planner(reply, thinking='off')


def test_the_planner_sets_a_horizon_or_is_asked_again(planner):
    bad = [{'answer': A, 'seconds': 'soon'}, {'answer': A, 'seconds': math.inf}]
    plan = planner(*bad, {'answer': A, 'seconds': 4.5}, termination='planner')
    assert plan() == Decision('command', A, 4.5) and 'must be a number' in plan.prompts[-1]


def test_the_planner_asks_only_if_it_may(planner):
    reply = {'reason': 'Which\x1b cube?', 'answer': 'ask'}
    assert planner(reply)() == Decision('ask', 'Which cube?')
    for commands in ([A], []):
        with pytest.raises(ModelError):
            planner(reply, questions='off', commands=commands)()


BOXES = [{'label': 'cube', 'box_2d': [1, 2, 30, 40]}, {'label': 'ghost', 'box_2d': [9, 9, 1, 2000]}]


@pytest.mark.parametrize(
    ('description', 'replies', 'evidence'),
    [
        ('plain', [], 'tidy up'),
        ('contacts', [], 'It holds something.'),
        ('boxes', [{'boxes': BOXES}], 'cube: [1, 2, 30, 40]'),
    ],
)
def test_a_description_is_written_from_its_evidence(planner, description, replies, evidence):
    plan = planner(*replies, '<think>Hm</think>A cube lies there.', A, description=description)
    assert plan(contacts=('It holds something.',)) == go(A)
    *_, describing, choosing = plan.prompts
    assert evidence in describing and 'ghost' not in describing
    assert ('holds something' in describing) == (description == 'contacts')
    assert 'The scene: A cube lies there.' in choosing and 'holds something' not in choosing


@pytest.mark.parametrize(
    ('values', 'shown'),
    [({}, 'ABC'), ({'memory': 'window', 'window': 1}, 'AC'), ({'memory': 'none'}, 'A')],
)
def test_memory_keeps_its_window_and_the_operators_rulings(planner, values, shown):
    plan = planner(A, **values)
    plan(Step('step A', True, by_operator=True), Step('step B', True), Step('step C', False))
    assert ''.join(name for name in 'ABC' if f'step {name}' in plan.prompts[0]) == shown


@pytest.mark.parametrize('memory', ['step_summary', 'episode_summary'])
def test_a_summary_takes_the_place_of_the_steps(planner, memory):
    plan = planner('It lifts well.', A, memory=memory)
    plan(Step('first', True), Step('second', False, why='it slipped'))
    summing, choosing = plan.prompts
    assert 'second (failed: it slipped)' in summing
    assert ('first' in summing) == (memory == 'episode_summary')
    assert 'It lifts well.' in choosing and 'second' not in choosing


def test_notes_outlive_the_planner_and_are_condensed_now_and_then(planner, tmp_path):
    values = {'notes': str(tmp_path / 'notes.yaml'), 'notes_every': 2}
    book = Notebook(planner(A, **values).settings)
    for _ in range(2):
        book.record(
            Concluded('tidy', 'done', (Step(A, False), Step(A, True), Step(B, False, judged=False)))
        )
    plan = planner({'notes': ['Red is hard.']}, A, **values)
    plan()
    assert f'{A} (failed)' in plan.prompts[0] and not book.read().recent
    plan = planner(A, **values)
    plan()
    [prompt] = plan.prompts
    assert (
        'Red is hard.' in prompt and f'"{A}" worked in 2 of 4' in prompt and f'"{B}"' not in prompt
    )


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('version: 2\npolicy: shipped', 'version'),
        ('version: 1\npolicy: other', 'other'),
        ('[', 'parsed'),
    ],
)
def test_foreign_notes_are_refused_and_left_alone(planner, tmp_path, text, message):
    (path := tmp_path / 'notes.yaml').write_text(text)
    with pytest.raises(BadInputError, match=message):
        planner(A, notes=str(path))
    Notebook(make_settings({'agent.notes': str(path)})).record(Concluded('a', 'done', ()))
    assert path.read_text() == text


def letters(**shares):
    rivals = [{'token': f' {it}', 'logprob': math.log(share)} for it, share in shares.items()]
    tokens = [{'token': next(iter(shares)), 'top_logprobs': rivals}]
    return Reply(body={'choices': [{'message': {'content': ''}, 'logprobs': {'content': tokens}}]})


def test_saycan_weighs_likelihood_by_what_has_worked_from_such_a_state(planner, tmp_path):
    plan = planner(
        letters(A=0.4, D=0.35, B=0.25), strategy='saycan', notes=str(tmp_path / 'n.yaml')
    )
    assert plan() == go(A) and plan(Step(A, False)) == go(B)
    Notebook(plan.settings).record(Concluded('a', 'failed', (Step(A, False, held=True),)))
    assert plan() == go(A) and plan(held=True) == go(B)
    assert planner('391', letters(A=1), letters(D=0.6, A=0.4), strategy='saycan')() == DONE


def test_saycan_is_refused_without_log_probabilities(planner):
    with pytest.raises(BadInputError, match='saycan.*log-probabilities'):
        planner('A', strategy='saycan')


def test_a_whole_plan_is_followed_and_is_written_again_after_a_failure(planner):
    def steps(*commands):
        return {'reason': 'So.', 'answer': 'plan', 'steps': commands}

    plan = planner(steps(A, 'fly'), steps(A, B), steps(C, B), steps(A), strategy='plan')
    history = [Step(A, True), Step('typed', True), Step(B, False, why='it slipped')]
    assert [plan(*history[:count]) for count in range(3)] == [go(A), go(B), go(B)]
    assert len(plan.prompts) == 2 and 'step 2 is not' in plan.prompts[1]
    assert plan(*history) == go(C) and f'broke down at: {B} (failed: it slipped)' in plan.prompts[2]
    history += [Step(C, True), Step(B, True)]
    assert plan(*history) == DONE and len(plan.prompts) == 3
    assert plan(*history, remarks=('once more',)) == go(A) and 'once more' in plan.prompts[3]


PROGRAM = """
for colour in ['red', 'green']:
    if not is_done(f'lift the {colour} cube'):
        do(f'lift the {colour} cube')
if not attempt('wave'):
    cannot('It will not wave.')
"""


def test_a_program_looks_retries_and_branches(planner):
    plan = planner({'program': PROGRAM}, 'no', 'yes', strategy='program')
    assert plan() == go(A) and plan(Step(A, False)) == go(A)
    history = [Step(A, False), Step(A, True)]
    # A look taken before the command has ended must not be remembered.
    assert plan(*history, finishing=A).kind != 'command' and len(plan.prompts) == 2
    assert plan(*history) == go(C)
    assert plan(*history, Step(C, True)) == DONE
    assert plan(*history, Step(C, False)) == Decision('cannot', 'It will not wave.')
    assert len(plan.prompts) == 3


@pytest.mark.parametrize('flaw', ['if visible("cat"): pass\nelse: do("fly")', 'x = "fly"\ndo(x)'])
def test_a_flawed_program_gives_no_command_at_all(planner, flaw):
    with pytest.raises(ModelError, match="'fly' is not one of"):
        planner({'program': f'do("wave")\n{flaw}'}, strategy='program')()


@pytest.mark.parametrize('strategy', ['plan', 'program'])
def test_every_strategy_survives_a_faulty_server(planner, strategy):
    answer = json.dumps({'answer': 'plan', 'steps': [C], 'program': 'do("wave")'})
    chatty = f'<think>{{"answer": "done"}}</think>Here it is:\n```json\n{answer}\n```\nGood luck!'
    assert planner(Reply(429), says(answer, 'length'), chatty, strategy=strategy)() == go(C)


def test_a_key_that_the_server_repeats_reaches_no_log_notes_or_recording(
    planner, monkeypatch, tmp_path, caplog
):
    monkeypatch.setenv(chat_client.KEY_VARIABLE, 'sk-hush')
    caplog.set_level(logging.DEBUG, chat_client.__name__)
    plan = planner(
        {'reason': 'Is sk-hush yours?', 'answer': 'ask'},
        {'answer': 'lift sk-hush'},
        Reply(401, 'sk-hush has expired'),
        commands=(),
        notes=str(tmp_path / 'notes'),
    )
    host = Host(**{'planner.server': plan.server.url})
    for event in (Answer('yes'), Ruling('mark_success'), Tick()):
        host.decide(answer(plan.inner, host.all(AskPlanner)[-1], lambda _: IMAGES).result)
        host.send(event)
    Notebook(plan.settings).record(*host.all(Concluded))
    rig, kinds = ScriptedRig(tmp_path / 'run'), {TaskStatus: TASK_STATUS, Subgoal: SUBGOAL}
    for event in host.all(TaskStatus | Subgoal):
        rig.say(kinds[type(event)], event)
        rig.run(0.06)
    [recording] = [(tmp_path / 'run' / name).read_bytes() for name in rig.files()]
    notes = (tmp_path / 'notes').read_bytes()
    assert b'Is *** yours?' in recording and b'*** has expired' in recording
    for kept in (recording, notes, caplog.text.encode()):
        assert b'lift ***' in kept and b'hush' not in kept


@pytest.mark.parametrize(
    ('contacts', 'words'),
    [('felt', 'gripper holds something'), ('simulator', 'red cube and the right gripper touch')],
)
def test_contacts_and_notes_pass_through_an_episode(planner, rig, tmp_path, contacts, words):
    values = {'contacts': contacts, 'description': 'raw_contacts', 'notes': str(tmp_path / 'n')}
    plan, twin = planner(COMMAND, 'done', commands=[COMMAND], **values), Twin(rig)
    run = episode(twin, planner=plan.inner, agent=values)

    def operator():
        if twin.position('red cube')[2] > 0.07:
            run.send(Ruling('mark_success'))

    assert run.run('a task', operator).outcome == 'done'
    assert [words in prompt for prompt in plan.prompts] == [False, True]
    assert Notebook(plan.settings).read().tallies[0].successes == 1


@pytest.mark.parametrize('can_think', [True, False])
def test_by_default_a_server_thinks_if_it_can_describes_and_keeps_notes(planner, can_think):
    def reply(body):
        asked = {'reasoning_effort', 'chat_template_kwargs'} & body.keys()
        return Reply(400) if asked and not can_think else A

    plan = planner(reply, thinking='auto', description='auto', notes='auto')
    assert plan(contacts=('The left gripper holds something.',)) == go(A)
    assert ('reasoning_effort' in plan.server.requests[-1].body) == can_think
    assert 'Its sensors report' in plan.prompts[-2]
    Notebook(plan.settings).record(Concluded('tidy up', 'done', (Step(A, True),)))
    assert Notebook(plan.settings).read().tallies[0].successes == 1
    shadow = Notebook(plan.settings.model_copy(update={'shadow': True}))
    shadow.record(Concluded('tidy up', 'failed', (Step(A, False),)))
    assert shadow.read().tallies[0].failures == 0
    assert not Notebook(plan.settings.for_measuring()).read().tallies
    elsewhere = plan.settings.model_copy(update={'rig': 'stationary'})
    assert not Notebook(elsewhere).read().tallies
