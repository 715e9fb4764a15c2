"""Faults on the live graph. The scripted expert drives, and a stand-in server plans."""

import contextlib

import numpy as np
import pytest
from live import live_graph

from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.nodes.client import Client


def test_stop_holds_until_resume_and_cancel_does_not_latch(tmp_path):
    with live_graph(tmp_path) as live:
        client, task = live.client, live.start_moving()
        client.call('stop')
        assert client.result(task).outcome == 'stopped' and live.holds()
        assert 'resume' in client.do('a task').reason and live.holds()
        client.call('resume')
        assert live.holds()
        task = live.start_moving()
        client.call('cancel')
        assert client.result(task).outcome == 'stopped' and live.holds()
        assert (client.gate.state, client.gate.latched) == ('holding', False)


def test_an_unparseable_reply_moves_nothing(tmp_path):
    with live_graph(tmp_path, plan='Lovely weather today') as live:
        status = live.client.do('a task')
        assert status.outcome == 'failed' and 'Lovely weather' in status.reason
        assert not live.sent


def test_a_second_run_is_refused_and_leaves_the_first_alone(tmp_path, hivla):
    with live_graph(tmp_path) as live:
        live.start_moving()
        status, result, _ = hivla('run', 'a task')
        assert status == 2 and 'already' in result['error']
        live.client.pause(0.5)
        assert live.client.task_status.id == 1 and not live.client.gate.latched


def test_the_gate_will_not_start_beside_another_publisher_to_the_motors(tmp_path):
    with contextlib.closing(Client()) as stranger:
        stranger.node.publisher(topics.SIM_JOINT_COMMAND)
        with pytest.raises(BadInputError, match='already commands'), live_graph(tmp_path):
            pass


def test_a_detector_that_cannot_answer_is_found_before_any_task(tmp_path):
    with pytest.raises(HivlaError, match='Hmm'), live_graph(tmp_path, verdict='Hmm'):
        pass


def test_the_agent_hears_no_simulator_state_and_each_node_reads_the_profile(tmp_path):
    with live_graph(tmp_path, policy='') as live:
        for name in live.graph.processes:
            assert 'XMLPARSER' not in (tmp_path / f'{name}.log').read_text()
        for name in ('planner', 'detector', 'inference', 'controller'):
            heard = dict(live.client.node.get_subscriber_names_and_types_by_node(name, '/hivla'))
            assert heard and not [topic for topic in heard if topic.startswith('/sim')]


def test_shadow_mode_runs_the_whole_stack_with_no_means_to_move(tmp_path):
    with live_graph(tmp_path, policy='', shadow=True, twin__xs_sdk=True) as live:
        node, commands = live.client.node, []
        node.subscribe(topics.JOINT_COMMAND, lambda message: commands.append(message.position))
        live.client.submit('a task')
        live.client.wait_until(
            lambda: commands and np.ptp(commands, axis=0).max() > 0.05, 'targets', 30
        )
        assert live.gate.shadow and live.gate.state == 'running' and not live.sent
        published = dict(node.get_publisher_names_and_types_by_node('arms', '/hivla'))
        called = dict(node.get_client_names_and_types_by_node('arms', '/hivla'))
        assert published and not [name for name in published if name.startswith('/sim')]
        assert {name.rpartition('/')[2] for name in called} == {
            'get_robot_info',
            'get_motor_registers',
        }
