import contextlib
import json
import signal
import socket
import subprocess
import sys
import threading

import httpx
import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from policy_stand_in import FAULTS, PolicyStandIn, decode, encode
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import make_settings
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.opening import describe_policy, open_policy
from hivla_ros.policy.openpi import wire
from hivla_ros.policy.openpi.server import MAX_CLIENTS, Service, listen
from hivla_ros.rig.files import load_rig

COMMAND = 'put the red cube in the red cup'


def remote(url, **foreign):
    return make_settings({'policy': url, 'foreign': foreign})


@pytest.fixture
def seen(rig):
    rng = np.random.default_rng(0)
    images = {name: rng.integers(1, 255, (480, 640, 3), np.uint8) for name in rig.cameras}
    return Observation(images, rig.start_pose, COMMAND)


@pytest.fixture
def stand_in():
    with PolicyStandIn() as server:
        yield server


def test_an_openpi_server_gets_what_its_aloha_policy_expects(stand_in, rig, seen, monkeypatch):
    monkeypatch.setenv(wire.KEY_VARIABLE, 'sesame')
    assert describe_policy(remote(stand_in.url), rig).commands == []
    policy = open_policy(remote(stand_in.url), rig)
    assert len(stand_in.requests) == 1, 'warmed up before any motion'
    angles = np.array([0.6197, 1.2, 1.491])
    stand_in.act = lambda _: np.tile((angles[:, None] + 0.6213) / 2.1123, (1, 14))
    seen.joints[[6, 13]] = 1.0
    chunk, request = policy.infer(seen), stand_in.requests[-1]
    assert (
        request['prompt'] == COMMAND and stand_in.headers[-1]['Authorization'] == 'Api-Key sesame'
    )
    assert list(request['images']) == ['cam_high', 'cam_left_wrist', 'cam_right_wrist']
    picture = request['images']['cam_high']
    assert (picture.shape, picture.dtype) == ((3, 224, 224), np.uint8)
    assert np.flatnonzero(picture.any((0, 2)))[[0, -1]].tolist() == [28, 195]
    # The server's own conversion must find the servo angle again, and it alone flips signs.
    x = 0.01844 + request['state'][6] * (0.058 - 0.01844)
    assert np.arcsin((0.022**2 + x**2 - 0.036**2) / (2 * 0.022 * x)) == pytest.approx(1.0, abs=1e-4)
    assert request['state'][:6] == pytest.approx(seen.joints[:6])
    assert chunk[:, 13] == pytest.approx(angles)


@pytest.mark.parametrize('fault', FAULTS)
def test_a_fault_is_named_and_the_next_call_works(stand_in, rig, seen, fault):
    policy = open_policy(remote(stand_in.url, reply_timeout=1 if fault == 'hang' else 30), rig)
    stand_in.fault = fault
    with pytest.raises(HivlaError, match=f'127.0.0.1:{stand_in.port}') as caught:
        policy.infer(seen)
    assert FAULTS[fault] in str(caught.value)
    stand_in.fault, policy.inner.timeout, seen.joints[0] = None, 30, 0.5
    stand_in.release()
    assert policy.infer(seen)[0, 0] == 0.5, 'and is not given the late reply'


def test_a_server_that_restarts_is_found_again_unless_it_has_changed(rig, seen):
    with PolicyStandIn() as first:
        policy = open_policy(remote(first.url), rig)
    with PolicyStandIn(port=first.port):
        assert policy.infer(seen).shape == (50, 14)
    changed = PolicyStandIn(metadata={'hivla': {'version': 1}}, port=first.port)
    with changed, pytest.raises(HivlaError, match='another policy'):
        policy.infer(seen)


def test_a_server_that_is_silent_absent_or_wrong_is_refused_before_motion(stand_in, rig):
    with socket.create_server(('127.0.0.1', 0)) as silent:
        settings = remote(f'ws://127.0.0.1:{silent.getsockname()[1]}', reply_timeout=0.2)
        with pytest.raises(BadInputError, match='did not answer'):
            describe_policy(settings, rig)
    with pytest.raises(BadInputError, match='cannot be reached'):
        describe_policy(settings, rig)
    with pytest.raises(BadInputError, match='ws://HOST:PORT'):
        describe_policy(remote(stand_in.url.replace('ws', 'http')), rig)
    with pytest.raises(BadInputError, match='needs a camera top'):
        describe_policy(remote(stand_in.url, cameras='cam_high=top'), rig)
    with pytest.raises(BadInputError, match='Set foreign.gripper'):
        describe_policy(remote(stand_in.url), load_rig('stationary'))
    stand_in.fault = 'wrong shape'
    with pytest.raises(BadInputError, match='shape'):
        open_policy(remote(stand_in.url), rig)


@given(st.binary(max_size=40), st.lists(st.integers(-2, 5), max_size=3), st.text(max_size=3))
def test_any_bytes_are_read_or_refused(data, shape, kind):
    array = {b'__ndarray__': True, b'data': data, b'shape': shape}
    for message in (data, *(msgpack.packb({'a': array | {b'dtype': t}}) for t in (kind, '|u1'))):
        with contextlib.suppress(ValueError):
            assert isinstance(wire.unpack(message), dict)


@pytest.fixture(scope='module')
def shipped(rig):
    return open_policy(make_settings(), rig)


@pytest.fixture
def served(shipped, rig, monkeypatch):
    monkeypatch.setenv(wire.KEY_VARIABLE, 'sesame')
    service = Service(shipped, describe_policy(make_settings(), rig), rig, 'ros1')
    with listen(service, '127.0.0.1', 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f'ws://127.0.0.1:{server.socket.getsockname()[1]}'


def dial(url, **options):
    return connect(url, additional_headers={'Authorization': 'Api-Key sesame'}, **options)


def request(**changes):
    names = ('cam_high', 'cam_low', 'cam_left_wrist', 'cam_right_wrist')
    images = dict.fromkeys(names, np.zeros((3, 224, 224), np.uint8))
    message = {'state': np.zeros(14), 'images': images, 'prompt': COMMAND} | changes
    return msgpack.packb(message, default=encode)


def test_a_served_policy_acts_as_it_does_at_home(served, shipped, rig, seen):
    assert describe_policy(remote(served), rig) == describe_policy(make_settings(), rig)
    seen.joints[6] = 0.9
    expected = shipped.infer(seen)
    expected[:, [6, 13]] = expected[:, [6, 13]].clip(0.6197, 1.6214)
    assert np.abs(open_policy(remote(served), rig).infer(seen) - expected).max() < 1e-4
    with pytest.raises(BadInputError, match='only on the twin'):
        describe_policy(remote(served), load_rig('stationary'))


@pytest.mark.parametrize(
    ('message', 'reason'),
    [
        ('hello', 'text'),
        (b'\xc1', 'msgpack'),
        (request(state=np.zeros(7)), '14 finite numbers'),
        (request(state=np.full(14, np.nan)), '14 finite numbers'),
        (request(images={}), 'must hold cam_'),
        (request(prompt='dance'), 'does not know'),
        (request(prompt=None), 'must be text'),
        (request(earlier=[{}]), 'at most 0'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_bad_observation_gets_text_and_the_server_lives_on(served, message, reason):
    with dial(served) as client:
        client.recv(), client.send(message)
        assert reason in client.recv()
    with dial(served) as client:
        client.recv(), client.send(request())
        assert msgpack.unpackb(client.recv(), object_hook=decode)['actions'].shape[1] == 14


def test_the_server_limits_who_comes_and_what_they_send(served):
    assert httpx.get(served.replace('ws', 'http') + '/healthz', trust_env=False).text == 'OK\n'
    with pytest.raises(InvalidStatus, match='401'), connect(served):
        pass
    with pytest.raises(InvalidStatus, match='403'), dial(served, origin='http://localhost'):
        pass
    with contextlib.ExitStack() as stack:
        for _ in range(MAX_CLIENTS):
            (client := stack.enter_context(dial(served))).recv()
        with dial(served) as extra, pytest.raises(ConnectionClosed, match='at most'):
            extra.recv()
        with pytest.raises(ConnectionClosed):
            client.send(bytes(wire.MAX_OBSERVATION_BYTES + 1)), client.recv()


def test_the_command_serves_on_loopback_until_interrupted(rig, seen):
    command = [sys.executable, '-m', 'hivla_ros.cli', 'serve', '--port', '0', '--json']
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[2].rstrip(',')
            assert url.startswith('ws://127.0.0.1:')
            policy = open_policy(remote(url), rig)
            policy.infer(seen)
            server.send_signal(signal.SIGINT)
            assert json.loads(server.communicate(timeout=60)[0])['requests'] == 2
        finally:
            server.kill()
    assert server.returncode == 0
