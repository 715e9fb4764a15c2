import base64
import contextlib
import io
import json
import logging
import socket
import time
import traceback
from types import SimpleNamespace

import numpy as np
import pytest
from chat_stand_in import ChatStandIn, Reply, says
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from PIL import Image

from hivla_ros.agent import chat_client, chat_wire
from hivla_ros.agent.briefing import Briefing
from hivla_ros.agent.chat_client import ATTEMPTS, KEY_VARIABLE, MAX_REPLY_BYTES, ChatClient
from hivla_ros.agent.interface import Decision, ModelError, Step
from hivla_ros.agent.replies import parse_reply
from hivla_ros.agent.server_models import ServerDetector, ServerPlanner
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings, VlmSettings

PICK, PUT = 'pick up the red cube', 'put the red cube in the red cup'
OPTIONS = [PICK, PUT, 'done', 'cannot']
ANSWER = json.dumps({'reason': 'It is on the table.', 'answer': PUT})
COLOURS = {'top': (255, 0, 0), 'wrist': (0, 0, 255), 'unused': (0, 255, 0)}
IMAGES = {name: np.full((24, 32, 3), colour, np.uint8) for name, colour in COLOURS.items()}
DONE = Decision('done')


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that the client asks for, which are skipped."""
    asked = []
    clock = SimpleNamespace(monotonic=time.monotonic, time=lambda: 0, sleep=asked.append)
    monkeypatch.setattr(chat_client, 'time', clock)
    monkeypatch.setattr(chat_wire, 'time', clock)
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    return asked


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda *replies, **named: stack.enter_context(ChatStandIn(*replies, **named))


def connect(url, **named):
    return ChatClient(VlmSettings(server=url, **named))


def decide(client, history=()):
    return ServerPlanner(Briefing(client, ['top', 'wrist'], [PICK, PUT], Settings())).decide(
        IMAGES, 'tidy up', history
    )


def test_request_holds_named_pictures_task_history_and_schema(serve):
    server = serve(ANSWER)
    assert decide(connect(server.url + '/'), [Step(PICK, False)]) == Decision('command', PUT)
    [request] = server.requests
    assert (request.body['model'], request.body['temperature']) == ('stand-in', 0)
    assert 'Authorization' not in request.headers
    schema = request.body['response_format']['json_schema']['schema']
    assert schema['properties']['answer']['enum'] == OPTIONS
    *parts, prompt = request.body['messages'][0]['content']
    assert all(text in prompt['text'] for text in ('tidy up', f'{PICK} (failed)', PUT))
    for camera, label, part in zip(['top', 'wrist'], parts[::2], parts[1::2], strict=True):
        assert camera in label['text']
        data = part['image_url']['url'].removeprefix('data:image/jpeg;base64,')
        picture = Image.open(io.BytesIO(base64.b64decode(data)), formats=['JPEG'])
        np.testing.assert_allclose(np.asarray(picture, int), IMAGES[camera], atol=3)


@pytest.mark.parametrize(
    ('reply', 'decision'),
    [
        ('{"answer": "done"}', DONE),
        ([{'type': 'thinking'}, {'type': 'text', 'text': 'done'}], DONE),
        ('{"reason": "No cup.", "answer": "cannot"}', Decision('cannot', 'No cup.')),
        ('Cannot: No cup.', Decision('cannot', 'No cup.')),
        ('cannot', Decision('cannot', 'The model gave no reason.')),
    ],
)
def test_planner_ends_a_task(serve, reply, decision):
    assert decide(connect(serve(reply).url)) == decision


@pytest.mark.parametrize(
    ('reply', 'probability'), [('{"answer": "yes"}', 1), ('No.', 0), ('uncertain', 0.5)]
)
def test_detector(serve, reply, probability):
    server = serve(reply)
    assert ServerDetector(connect(server.url), ['top']).probability(IMAGES, PUT) == probability
    assert PUT in server.requests[0].body['messages'][0]['content'][-1]['text']


@pytest.mark.parametrize('reply', ['yes, almost', 'yes or no', 'yes?', 'No. {"answer": "yes"}'])
def test_detector_takes_no_doubtful_yes(serve, reply):
    with pytest.raises(ModelError, match='no clear answer'):
        ServerDetector(connect(serve(reply).url), ['top']).probability(IMAGES, PUT)


def test_missing_camera_is_named(serve):
    with pytest.raises(ModelError, match='from side'):
        ServerDetector(connect(serve().url), ['side']).probability(IMAGES, PUT)


@pytest.mark.parametrize(
    'reply',
    [
        f'```json\n{ANSWER}\n```',
        f'<think>Maybe {{"answer": "{PICK}"}}?</think>\n{ANSWER}',
        f'Maybe {PICK}.</think>{PUT}',
        f'The task is not done, so here is my answer: {ANSWER} Good luck!',
        json.dumps({'reason': f'Not "{PICK}" {{again}}.', 'command': PUT}),
        f'{{answer: {PUT}}}',
        f' "{PUT.capitalize()}."\n',
        f'Command: **{PUT}**',
        f'```\n{PUT}\n```',
    ],
)
def test_unambiguous_replies_are_accepted(reply):
    assert parse_reply(reply, OPTIONS)[0] == PUT


@pytest.mark.parametrize(
    'reply',
    [
        '',
        f'Do not {PUT}.',
        f'I was told "{PUT}" before.',
        f"Don't send this:\n```json\n{ANSWER}\n```",
        f'{ANSWER} would not work.',
        f'{PICK}\n{PUT}',
        f'First {PICK} and then {ANSWER}',
        f'{ANSWER} {{"answer": "done"}}',
        f'{ANSWER} {{"answer": "do',
        f'{{"answer": "{PICK}", "answer": "{PUT}"}}',
        json.dumps({'answer': [PICK, PUT]}),
        json.dumps({'rejected': {'answer': PUT}}),
        json.dumps({'answer': 'put the red cube in the blue cup'}),
        f'<think>{ANSWER}',
        'not done',
        pytest.param('{"a":' * 5000 + '}', id='deep'),
    ],
)
def test_nothing_is_guessed(reply):
    assert parse_reply(reply, OPTIONS) is None


@seed(0)
@settings(max_examples=100, deadline=None, database=None)
@given(st.sampled_from(OPTIONS), st.text('ab {}":,\\\né'), st.text(), st.integers(0))
def test_parser_reads_whole_replies_only(option, reason, noise, cut):
    reply = json.dumps({'answer': option, 'reason': reason})
    assert parse_reply(f'<think>{noise}</think>{reply}', OPTIONS) == (
        option,
        ' '.join(reason.split()),
    )
    assert parse_reply(reply[: cut % len(reply)], OPTIONS) is None
    assert (parse_reply(noise + reply, OPTIONS) or [option])[0] == option


@pytest.mark.parametrize(
    ('reply', 'message'),
    [
        (Reply(408), 'HTTP 408'),
        (Reply(429, [{'error': {'message': 'quota'}}]), 'HTTP 429.*quota'),
        (Reply(503, 'loading'), 'HTTP 503.*loading'),
        (Reply(0), 'could not be reached'),
        (Reply(body='<html>'), 'no chat reply.*<html>'),
        (Reply(body={'choices': []}), 'no chat reply'),
        (says(None), 'no clear answer'),
        (says('A table. ' * 500), "no clear answer: 'A table"),
        (says(PICK, 'length'), f'cut-short reply.*{PICK}'),
    ],
)
def test_passing_faults_are_retried_a_bounded_number_of_times(serve, reply, message):
    assert decide(connect(serve(reply, 'done').url)) == DONE
    server = serve(reply)
    with pytest.raises(ModelError, match=message) as caught:
        decide(connect(server.url))
    assert len(server.requests) == ATTEMPTS
    assert len(str(caught.value)) < 400


def test_unclear_reply_is_logged_and_the_question_changes(serve, caplog):
    caplog.set_level(logging.INFO, chat_client.__name__)
    server = serve('A table.', 'done')
    decide(connect(server.url))
    assert 'A table.' in caplog.text
    assert server.requests[0].body != server.requests[1].body


@pytest.mark.parametrize(
    ('reply', 'message'),
    [
        (Reply(401), KEY_VARIABLE),
        (Reply(404), '`model`'),
        (Reply(307, headers={'Location': '/v1/chat/completions'}), 'HTTP 307'),
        (Reply(429, headers={'Retry-After': '3600'}), 'HTTP 429'),
        (Reply(body=' ' * (MAX_REPLY_BYTES + 1)), 'more than'),
    ],
)
def test_lasting_faults_are_not_retried(serve, reply, message):
    server = serve(reply)
    with pytest.raises(ModelError, match=message):
        decide(connect(server.url))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ('header', 'wait'), [('7', 7), ('Thu, 01 Jan 1970 00:00:09 GMT', 9), ('soon', 0.25)]
)
def test_retry_after_is_honoured(serve, waits, header, wait):
    decide(connect(serve(Reply(429, headers={'Retry-After': header}), 'done').url))
    assert waits == [wait]


def test_deadline_ends_a_reply_that_trickles(serve):
    with pytest.raises(ModelError, match='within 2 s. Raise `reply_timeout`'):
        decide(connect(serve(Reply(trickle=True)).url, reply_timeout=2))


@pytest.mark.parametrize(
    ('field', 'refusal'),
    [
        ('response_format', Reply(400, 'bad schema')),
        ('response_format', Reply(500, 'response_format is not supported')),
        ('max_tokens', Reply(400, {'error': {'param': 'max_tokens'}})),
    ],
)
def test_refused_field_is_left_out_from_then_on(serve, field, refusal):
    server = serve(lambda body: refusal if field in body else 'done')
    client = connect(server.url)
    assert decide(client) == decide(client) == DONE
    assert [field in request.body for request in server.requests] == [True, False, False]


def test_schema_is_kept_when_it_was_not_at_fault(serve):
    server = serve(Reply(400), Reply(400, 'too many images'), 'done')
    client = connect(server.url)
    with pytest.raises(ModelError, match='too many images'):
        decide(client)
    decide(client)
    assert ['response_format' in request.body for request in server.requests] == [True, False, True]


def test_model_must_be_named_among_several(serve):
    server = serve(Reply(404, 'no such model'), models=['small', 'large'])
    assert connect(server.url, model='large').model == 'large'
    for model in ('', 'huge'):
        with pytest.raises(BadInputError, match='small, large'):
            connect(server.url, model=model)


@pytest.mark.parametrize('models', [['other'], [], Reply(404), Reply(body='<html>')])
def test_unlisted_model_is_accepted_if_it_answers(serve, models):
    assert decide(connect(serve('done', models=models).url, model='hidden')) == DONE


@pytest.mark.parametrize('model', ['', 'stand-in'])
def test_wrong_path_is_refused(serve, model):
    with pytest.raises(BadInputError, match='HTTP 404.*up to /v1'):
        connect(serve('done').url.removesuffix('/v1'), model=model)


def test_absent_server_is_refused():
    with socket.socket() as held:
        held.bind(('127.0.0.1', 0))
        with pytest.raises(BadInputError, match='could not be reached'):
            connect(f'http://127.0.0.1:{held.getsockname()[1]}/v1')


@pytest.mark.parametrize(
    'form', ['', '{}/v1', 'ftp://{}', 'http://{}x', 'http://me:hush@{}/v1', 'http://{}/v1?key=hush']
)
def test_bad_url_is_refused_without_repeating_it(serve, form):
    with pytest.raises(BadInputError, match='`server` must') as caught:
        connect(form.format(f'127.0.0.1:{serve().server_port}'))
    assert 'hush' not in str(caught.value)


def test_key_is_sent_but_never_shown(serve, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    key = 'sk-hush'
    monkeypatch.setenv(KEY_VARIABLE, f'{key}\n')
    server = serve(Reply(401, f'wrong key {key}'))
    with pytest.raises(ModelError, match='wrong key') as refused:
        decide(connect(server.url))
    assert server.requests[0].headers['Authorization'] == f'Bearer {key}'
    monkeypatch.setenv(KEY_VARIABLE, f'{key}\nmore')
    with pytest.raises(BadInputError, match=KEY_VARIABLE) as malformed:
        connect(server.url)
    shown = traceback.format_exception(refused.value) + traceback.format_exception(malformed.value)
    assert key not in ''.join(shown) + caplog.text


def test_unusable_proxy_is_named(serve, monkeypatch):
    monkeypatch.setattr(chat_client, 'is_local', lambda url: False)
    monkeypatch.setenv('http_proxy', serve().url.replace('http', 'ftp'))
    for name in ('no_proxy', 'NO_PROXY'):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(BadInputError, match='unusable proxy'):
        connect(serve().url)


@pytest.mark.parametrize('host', ['127.0.0.1', 'localhost'])
def test_loopback_ignores_the_proxy(serve, monkeypatch, host):
    monkeypatch.setenv('http_proxy', serve().url.removesuffix('/v1'))
    for name in ('no_proxy', 'NO_PROXY'):
        monkeypatch.delenv(name, raising=False)
    assert decide(connect(serve('done').url.replace('127.0.0.1', host))) == DONE
