"""How the graph starts its nodes again, with small scripts in their place."""

import contextlib
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.events import TaskStatus
from hivla_ros.contract.settings import make_settings
from hivla_ros.nodes import graph as graphs
from hivla_ros.nodes import restarts
from hivla_ros.nodes.detector import DetectorNode
from hivla_ros.nodes.restarts import HANDOVER, Attendance, Deaths, handover_of, inherited_status

NODE = f"""
import os, sys, time
if os.path.exists(sys.argv[1]):
    print('ERROR The server is away.')
    sys.exit(2)
print('{HANDOVER}', os.environ['{HANDOVER}'] + '+')
print('READY', flush=True)
time.sleep(60)
"""


@pytest.fixture
def started(tmp_path, monkeypatch):
    command = [sys.executable, '-S', '-c', NODE, str(tmp_path / 'away')]
    monkeypatch.setattr(graphs, 'node_command', lambda *_: list(command))
    monkeypatch.setattr(restarts, 'PAUSES', (0.0, 0.01, 0.01))
    with contextlib.ExitStack() as stack:

        def start(name):
            graph = graphs.Graph(make_settings(), tmp_path)
            graph.names = [name]
            stack.callback(graph.stop)
            graph.start()
            return until_up(graph)

        yield start


def until_up(graph):
    deadline = time.monotonic() + 60
    while not graph.is_up:
        assert time.monotonic() < deadline
        graph.check()
        time.sleep(0.005)
    return graph


def kill(graph):
    (process,) = graph.processes.values()
    process.kill()
    process.wait()
    return until_up(graph)


def test_a_gate_comes_back_latched_and_with_what_the_last_one_handed_over(started, tmp_path):
    graph = started('arms')
    assert 'gate.start_latched:=true' not in graph.processes['arms'].args
    assert 'gate.start_latched:=true' in kill(graph).processes['arms'].args
    assert (tmp_path / 'arms.log').read_text().splitlines()[-2] == f'{HANDOVER} {{}}++'


def test_a_node_that_never_came_up_or_keeps_ending_ends_the_run(started, tmp_path, caplog):
    graph = started('planner')
    (tmp_path / 'away').touch()
    with pytest.raises(HivlaError, match='The server is away. The planner node keeps ending'):
        kill(graph)
    assert caplog.text.count('is started again') == 3
    with pytest.raises(BadInputError, match=r'^The server is away\.$'):
        started('detector')


def test_a_full_disk_under_the_logs_ends_no_node(started, tmp_path):
    (tmp_path / 'arms.log').symlink_to(Path('/dev/full'))
    assert kill(started('arms')).is_up


def test_deaths_are_forgiven_with_time_and_counted_for_each_node():
    deaths = Deaths()
    assert [deaths.pause_after('arms', at) for at in range(6)] == [0, 1, 2, 4, 8, None]
    assert {deaths.pause_after('recorder', 61 * at) for at in range(100)} == {0}


def test_a_node_is_hung_only_if_others_answer_meanwhile():
    attendance = Attendance({'arms': 3, 'planner': 3, 'detector': 5})
    names, hung = ['arms', 'planner', 'detector'], []
    assert not any(attendance.ask(names) for _ in range(20)), 'it is we who are deaf'
    for _ in range(6):
        attendance.hear('arms')
        hung.append(attendance.ask(names))
    assert hung == [[], [], [], ['planner'], ['planner'], ['planner', 'detector']]
    attendance.hear('detector')
    attendance.expect('planner')
    assert attendance.absent == {'planner'} and not attendance.ask(['planner'])
    assert attendance.hear('planner') and not attendance.hear('planner') and not attendance.absent


def test_a_new_planner_reports_only_a_task_that_was_under_way_as_failed():
    running = TaskStatus(id=7, task='tidy\u2028up', state='executing', commands=['lift'])
    lost = inherited_status(handover_of(running))
    assert (lost.id, lost.task, lost.outcome) == (7, running.task, 'failed')
    assert inherited_status(handover_of(lost)) == TaskStatus(id=7)


def test_the_detector_needs_no_restart_after_a_picture_from_the_future():
    captures = iter([10.0, 3610.4, 10.8])  # The wall clock was set back as the second was sent.
    pictures = SimpleNamespace(latest=lambda: ('images', [next(captures)]))
    node = SimpleNamespace(_pictures=pictures, _judged=[])
    assert [DetectorNode._look(node, []) for _ in range(3)] == ['images'] * 3
