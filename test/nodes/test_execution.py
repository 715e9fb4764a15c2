"""Slow, late and faulty policies on the live graph."""

import contextlib
import json
import re

import numpy as np
import pytest
import scripted_policy
from live import COMMAND, live_graph
from safetensors import safe_open

from hivla_ros.contract import topics
from hivla_ros.contract.events import ExecutionStatus
from hivla_ros.nodes import graph
from hivla_ros.nodes.messages import from_stamp, read_chunk


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """A live graph whose policy follows `live.order`, with what its topics have carried."""
    usual, orders = graph.node_command, {}

    def command(name, parameters):
        python, _, _, *rest = words = usual(name, parameters)
        return [python, scripted_policy.__file__, *rest] if name == 'inference' else words

    def order(**changes):
        orders.update(changes)
        (tmp_path / 'draft').write_text(json.dumps(orders))
        (tmp_path / 'draft').replace(tmp_path / 'orders.json')

    @contextlib.contextmanager
    def start(seconds, policy, **settings):
        order(seconds=seconds, policy=policy)
        with live_graph(tmp_path, policy='', planner__command_timeout=600, **settings) as live:
            node, live.order = live.client.node, order
            live.execution, live.chunks, live.targets, live.commands = [], [], [], []
            node.on_event(topics.EXECUTION, ExecutionStatus, live.execution.append)
            node.subscribe(topics.ACTION_CHUNK, live.chunks.append, depth=100)
            node.subscribe(topics.JOINT_TARGET, live.targets.append, depth=500)
            node.subscribe(topics.JOINT_COMMAND, live.commands.append, depth=500)
            live.client.wait_until(lambda: live.execution, 'the method', 10)
            yield live

    monkeypatch.setattr(graph, 'node_command', command)
    monkeypatch.setenv('POLICY_ORDERS', str(tmp_path))
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    return start


def wait_for_chunks(live, count):
    live.client.wait_until(lambda: len(live.chunks) >= count or live.gate.latched, 'chunks', 60)
    assert live.gate.state == 'running', live.gate.reason


def test_a_policy_that_takes_200_ms_starves_no_tick_and_its_seams_keep_the_speed_limit(scripted):
    policy = {'steps': 50, 'rate': 50, 'reach': 0.1, 'disagreement': 0.05}
    with scripted(0.2, policy, gate__max_speed=0.5) as live:
        live.client.submit('a task')
        wait_for_chunks(live, 7)
        status = live.execution[-1]
        assert status.method == 'newest' and 'samples' in status.reason and status.delay >= 0.2
        fed = [bool(target.position) for target in live.targets]
        assert all(fed[fed.index(True) :])
        asked = [target.position[0] for target in live.targets if target.position]
        assert np.abs(np.diff(asked)).max() > 0.03
        sent = np.array([(from_stamp(c.header.stamp), c.position[0]) for c in live.commands])
        seconds, steps = np.abs(np.diff(sent, axis=0)).T
        assert steps.any() and (steps <= 0.5 * np.maximum(seconds, 1.5 * topics.TICK) + 1e-6).all()


def test_a_delay_past_the_horizon_is_announced_and_goes_stop_and_go(scripted, tmp_path):
    with scripted(0.8, {'steps': 16, 'rate': 30, 'reach': 0.1}) as live:
        status = live.execution[-1]
        assert status.method == 'stop_and_go' and 'exceeds the horizon' in status.reason
        log = (tmp_path / 'inference.log').read_text()
        assert 'exceeds the horizon' in log and 'planner.command_timeout' in log
        live.client.submit('a task')
        wait_for_chunks(live, 2)
        live.order(hang=True)
        assert 'did not answer in time' in live.wait_for_fault() and live.holds()
        # Each chunk was played whole, and its offsets were added to the observed pose only once.
        moved = live.commands[-1].position[0] - scripted_policy.RIG.start_pose[0]
        assert moved == pytest.approx(0.1 * len(live.chunks), abs=0.03)


def test_a_reply_in_flight_at_a_stop_is_dropped_and_so_is_a_chunk_with_nan(scripted, tmp_path):
    with scripted(0.1, {'steps': 100, 'rate': 50, 'reach': 0.4, 'history': 2}) as live:
        client, task = live.client, live.start_moving()
        live.order(hang=True)
        client.wait_until((tmp_path / 'waiting').exists, 'a request', 10)
        client.call('stop')
        assert client.result(task).outcome == 'stopped' and live.holds()
        client.call('resume')
        stopped_at = live.commands[-1].position[0]
        for heard in (live.chunks, live.targets, live.commands):
            heard.clear()
        client.submit('a task')
        client.wait_until(lambda: live.targets, 'the next task', 30)
        # The reply that was in flight still turns the waist up. All later ones turn it down.
        live.order(hang=False, policy={'reach': -0.4})
        wait_for_chunks(live, 4)
        assert all(np.diff(read_chunk(c, ['left_waist']).rows[[0, -1], 0]) < 0 for c in live.chunks)
        assert max(command.position[0] for command in live.commands) < stopped_at + 0.01

        live.order(bad_value=float('inf'))
        reason = live.wait_for_fault()
        assert 'infinity for left_forearm_roll' in reason and live.holds()
        assert all(np.isfinite(read_chunk(c, c.joint_names).rows).all() for c in live.chunks)
        with safe_open(re.search(r'kept in (\S+)', reason)[1], 'numpy') as kept:
            assert kept.metadata()['command'] == COMMAND
            assert kept.get_tensor('images/cam_high').any()
