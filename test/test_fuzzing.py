"""Each parser gives a sound result or its own error, whatever it is given."""

import json
import math
from contextlib import suppress
from types import SimpleNamespace

import msgpack
import numpy as np
import pydantic
import pytest
from chat_stand_in import ChatStandIn
from fuzzing import ODD, altered, corrupted, spliced
from hypothesis import example, given
from hypothesis import strategies as st
from small_dataset import aloha_episode, jpeg, picture

from hivla_ros.agent import replies
from hivla_ros.agent.chat_client import ChatClient
from hivla_ros.agent.chat_wire import read_completion, seconds_to_wait
from hivla_ros.agent.interface import UnusableReplyError
from hivla_ros.agent.program import MAX_STEPS, MAX_TEXT, Program
from hivla_ros.contract import events
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.schema import read_file, validate
from hivla_ros.contract.settings import Settings, VlmSettings, make_settings
from hivla_ros.data.datasets import read_episodes
from hivla_ros.data.exporting import export
from hivla_ros.data.inspection import find_warnings
from hivla_ros.data.pictures import as_rgb
from hivla_ros.data.recording import cdr
from hivla_ros.policy.interface import Description
from hivla_ros.policy.openpi import wire
from hivla_ros.policy.openpi.server import Service
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig
from hivla_ros.rig.movements import parse_phrase, write_phrase
from hivla_ros.sim.scene import Scene, load_scene

RIG = load_rig()


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp('fuzzing')


YAML = [
    *('seed', 'gate', 'max_speed', ': ', '\n', '\n  ', '- ', '[', ']', '{', '}', ', ', '? ', '"'),
    *('&a ', '*a', '<<: ', '---\n', '!!int ', '!!set ', '!!map ', '!!bool ', '!!timestamp '),
    *('!!binary ', '!!omap ', '!!float ', '2024-13-45', '0x_', '1:2', '.nan', '=', '\t', '\0'),
]


@given(spliced(*YAML, most=6).map('seed: '.__add__) | spliced(*YAML))
@example('seed: 2024-13-45')
@example('seed: !!set [a]')
@example('seed: !!timestamp x')
@example('seed: 0x' + 'f' * 5000)
@example('seed: ' + '1:' * 200 + '1.5')
def test_a_settings_file(folder, text):
    (folder / 'settings.yaml').write_text(text)
    with suppress(BadInputError):
        content = read_file(folder / 'settings.yaml')
        assert 0 <= make_settings(content if isinstance(content, dict) else {}).seed < 2**31


@given(altered(Settings().model_dump()).filter(lambda values: isinstance(values, dict)))
def test_settings(values):
    with suppress(BadInputError):
        assert 0 < make_settings(values).gate.max_speed <= 3.14


@given(altered(RIG.model_dump(mode='json')), altered(load_scene().model_dump(mode='json')))
def test_a_rig_and_a_scene(rig, scene):
    with suppress(BadInputError):
        assert np.isfinite(validate(Rig, rig, 'rig').start_pose).all()
    with suppress(BadInputError):
        assert validate(Scene, scene, 'scene').placements


LEG = events.Leg(poses=[[0.0], [1.0]], seconds=1)
EVENTS = [
    events.Subgoal(epoch='e', id=1, command='go', legs=[LEG]),
    events.Verdict(epoch='e', subgoal=1, answer='yes', probability=1),
    events.TaskStatus(commands=['go'], results=[True]),
    events.GateStatus(state='running', reason='', epoch='e', latched=False, limited=['a']),
    events.Hands(opening=0.5),
]


@given(st.data(), st.sampled_from(EVENTS))
def test_an_event(data, sound):
    texts = altered(sound.model_dump(mode='json')).map(json.dumps)
    text, kind = data.draw(texts | corrupted(sound.model_dump_json().encode())), type(sound)
    with suppress(pydantic.ValidationError):
        event = kind.model_validate_json(text)
        assert kind.model_validate_json(event.model_dump_json()) == event


@given(spliced('\ufdfa' * 20, 'stop', ' ', '\ud800', '\u0301', 'e', '\u200b', '\n', 'x' * 240))
def test_a_task(text):
    assert events.means_stop(text) in (True, False)
    with suppress(BadInputError):
        assert 0 < len(events.clean_task(text).encode().decode()) <= events.MAX_TASK_LENGTH


MOVES = [
    *('left arm: ', 'the right gripper ', 'move up 2 cm', 'tilt back 10 degrees', 'down '),
    *('open the gripper', 'stay still', '9999.5 m', '\u0663 mm', '.5°', ', ', '; ', ', then '),
]


@given(spliced(*MOVES, most=5))
def test_a_movement(text):
    with suppress(BadInputError):
        if steps := parse_phrase(text, ['left', 'right']):
            assert all(np.isfinite([*m.shift, *m.turn]).all() for step in steps for m in step)
            assert write_phrase(steps)


VALUES = st.recursive(
    st.sampled_from(['"a"', 'x', 'y', 'True', '[]', '"\\ud800"', f'"{"a" * 150}"']),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ['do({})', '[{}, {}]', '(not {})', '({} == {})', '({} or {})', "f'{{x}}{{y}}'"]
        ),
        inner,
        inner,
    ),
    max_leaves=3,
)
LINES = ['{}', 'x = {}', 'x, y = {}', 'for y in {}: {}', 'while {}: y = {}', 'while {}: break']


@given(st.lists(st.builds(str.format, st.sampled_from(LINES), VALUES, VALUES), max_size=3))
def test_a_program(lines):
    calls = []
    with suppress(UnusableReplyError):
        Program('\n'.join(['x = y = "a"', *lines]), ['do']).run({'do': calls.append})
    assert len(calls) < MAX_STEPS
    assert all(isinstance(text, str) and len(text) <= MAX_TEXT for text in calls)


TOKEN = {'token': 'A', 'top_logprobs': [{'token': 'A', 'logprob': -0.1}]}
CHOICE = {'message': {'content': [{'type': 'text', 'text': 'A'}]}, 'logprobs': {'content': [TOKEN]}}
CHAT = {'choices': [CHOICE], 'usage': {'completion_tokens_details': {'reasoning_tokens': 0}}}


@given(altered(CHAT).map(json.dumps))
@example(json.dumps(CHAT).replace('-0.1', '9' * 400))
def test_a_chat_reply(body):
    try:
        completion = read_completion(body)
    except ValueError:
        return
    assert isinstance(completion.text, str)
    assert math.isclose(sum(completion.label_shares(['A', 'B']) or [1]), 1)


SAID = [
    *('{"answer": "go on"', '{"command": 1', ', "reason": "\\ud800"', ', "reason": []', '}', '{'),
    *('<think>', '</think>', '```json', 'cannot: ', 'not ', 'done', 'go on', '\n', '[', '\x1b'),
]


@given(spliced(*SAID, most=5), st.sampled_from([[], ['go on', 'done', 'cannot']]))
def test_a_models_words(reply, options):
    assert isinstance(replies.parse_object(reply), dict)
    assert (replies.parse_text(reply) or '').isprintable()
    if choice := replies.parse_reply(reply, options):
        assert choice[0] in ('go on', 'done', 'cannot') and choice[1].isprintable()


@given(spliced('Mon, ', '01 Jan ', '2030 ', '99999999999999999999', '00:00:00 ', 'GMT', '+', 'nan'))
def test_a_time_to_wait(header):
    assert not math.isnan(seconds_to_wait(header))


def test_half_a_character_from_a_model_can_be_sent_back_to_it():
    with ChatStandIn('yes') as server:
        client = ChatClient(VlmSettings(server=server.url))
        assert client.ask({}, 'Is \ud800 there?', None, replies.parse_text) == 'yes'


def packed(array):
    fields = {b'data': array.tobytes(), b'dtype': array.dtype.str, b'shape': list(array.shape)}
    return {b'__ndarray__': True} | fields


REQUEST = {
    'state': packed(np.zeros(14)),
    'images': {'cam_high': packed(np.zeros((3, 2, 2), np.uint8))},
    'prompt': packed(np.array('go')),
}
PACKABLE = [value for value in ODD if value not in (10**400, '\ud800')]
PACKABLE += [b'\xff' * 8, '<U0', '>f2', '|b1', '<i3', [0.0] * 14, [3, 0, 0]]


@given(altered(REQUEST, PACKABLE).map(msgpack.packb) | corrupted(msgpack.packb(REQUEST)))
@example(msgpack.packb(REQUEST))
def test_an_openpi_request(message):
    policy = SimpleNamespace(joints=RIG.joints, cameras=['cam_high'], rate=50)
    policy.infer = lambda seen: np.tile(seen.joints, (2, 1))
    service = Service(
        policy, Description([], RIG.joints, 50, policy.cameras, 1, False), RIG, 'main'
    )
    with suppress(ValueError, HivlaError), np.errstate(all='ignore'):
        assert service.answer(wire.unpack(message))['actions'].shape == (2, 14)


MESSAGES = {
    cdr.read_text: cdr.write_text('words'),
    cdr.read_joints: cdr.write_joints(1, cdr.Joints(['a', 'b'], np.ones(2), np.ones(2))),
    cdr.read_image: cdr.write_image(1, 'top', np.zeros((2, 2, 3), np.uint8)),
    cdr.read_jpeg: cdr.write_jpeg(1, 'top', b'jpeg'),
    cdr.stamp_of: cdr.write_jpeg(1, 'top', b''),
}


@given(st.tuples(*map(corrupted, MESSAGES.values())))
def test_a_ros_message(messages):
    for (read, sound), data in zip(MESSAGES.items(), messages, strict=True):
        with suppress(ValueError):
            assert type(read(data)) is type(read(sound))


@given(corrupted(jpeg(picture(0, 0, size=(8, 8)))))
def test_a_jpeg(stored):
    with suppress(BadInputError):
        assert as_rgb(stored).shape[2] == 3


def inspect(path):
    with suppress(BadInputError), np.errstate(all='ignore'):
        episodes = read_episodes(path)
        assert all(isinstance(warning, str) for warning in find_warnings(episodes, episodes))


@pytest.fixture(scope='module')
def lerobot(folder):
    export([aloha_episode(rows=3)], folder / 'lerobot', language_column=True)
    return folder / 'lerobot'


@given(st.data())
def test_a_lerobot_dataset(lerobot, data):
    path = data.draw(st.sampled_from(['meta/info.json', 'meta/hivla.jsonl']).map(lerobot.joinpath))
    sound = path.read_text()
    try:
        path.write_text(json.dumps(data.draw(altered(json.loads(sound)))))
        inspect(lerobot)
    finally:
        path.write_text(sound)
