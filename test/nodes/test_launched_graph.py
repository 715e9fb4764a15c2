"""The process that the launch files start. `launch` itself is not on PyPI."""

import contextlib
import json
import signal
import subprocess
import sys

import psutil
import pytest

from hivla_ros.nodes.client import Client
from hivla_ros.nodes.launch_arguments import ARGUMENTS


@pytest.fixture
def plan(tmp_path):
    given = {name: argument.default for name, argument in ARGUMENTS['record'].items()}
    given |= {'folder': str(tmp_path / 'episodes'), 'task': 'pour', 'namespace': '/lab'}
    program = [sys.executable, '-c', 'from hivla_ros.cli.launch_plan import main; main()']
    return json.loads(subprocess.check_output([*program, 'record', tmp_path, json.dumps(given)]))


def test_a_killed_node_comes_back_latched_in_its_namespace_and_ctrl_z_ends_all(plan):
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(
            subprocess.Popen(
                plan['command'], env=plan['environment'], stderr=subprocess.PIPE, text=True
            )
        )
        stack.callback(process.kill)
        client = stack.enter_context(contextlib.closing(Client(namespace='/lab')))
        assert any('The nodes are up' in line for line in process.stderr)
        assert not client.wait_until(lambda: client.gate, 'the gate', 30).latched
        nodes = psutil.Process(process.pid).children()
        next(node for node in nodes if 'arms' in node.cmdline()).kill()
        assert any('The arms node is back' in line for line in process.stderr)
        client.wait_until(lambda: client.gate.latched, 'the latch', 30)
        client.require('resume', 30)
        nodes = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGTSTP)
        assert process.wait(30) == 0 and 'Traceback' not in process.stderr.read()
        assert len(nodes) > 3 and not any(node.is_running() for node in nodes)
