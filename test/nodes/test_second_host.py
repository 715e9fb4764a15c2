"""The same `hivla run` on two hosts, with the one setting that joins them."""

import json
import signal
import sys
from pathlib import Path

import pytest
from hosts import two_hosts

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import make_settings

COMMAND = 'put the red cube in the blue cup'
# The stand-in models listen on the second host's own loopback, which the robot cannot reach.
SECOND_HOST = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from chat_stand_in import ChatStandIn
from hivla_ros.cli.main import main

def plan(body):
    return 'done' if '(succeeded)' in str(body) else {COMMAND!r}

with ChatStandIn(plan) as planner, ChatStandIn(sys.argv[1]) as detector:
    servers = f'--set=planner.server={{planner.url}}', f'--set=detector.server={{detector.url}}'
    main([*sys.argv[2:], *servers])
print(sum('data:image' in str(request.body) for request in planner.requests + detector.requests))
"""
ROBOT = """
import sys
from pathlib import Path
from hivla_ros.contract.settings import make_settings
from hivla_ros.nodes.session import running_graph

settings = make_settings({'policy': 'expert', 'network.planner_host': sys.argv[1]})
with running_graph(settings, Path(sys.argv[2])) as (_, client):
    client.submit('a task')
    for state in ('running', 'fault'):
        client.wait_until(lambda: client.gate.state == state, state, 60)
        client.pause(0.4)  # The gate is taken before the first command has crossed.
        print(state, client.gate.reason, flush=True)
"""


def test_a_task_is_planned_and_judged_on_the_second_host(tmp_path):
    with two_hosts() as (robot, second):
        run = ['run', '--policy=expert', f'--set=network.planner_host={second.address}']
        remote = second.start(
            sys.executable, '-c', SECOND_HOST, 'yes', *run, f'--out={tmp_path}/second'
        )
        hivla = [sys.executable, '-m', 'hivla_ros.cli']
        local = robot.start(*hivla, *run, 'a task', '--json', f'--out={tmp_path}/robot')
        result = json.loads(local.communicate(timeout=240)[0].splitlines()[-1])
        assert (result['outcome'], result['commands']) == ('done', [COMMAND]), result
        remote.send_signal(signal.SIGINT)
        requests_with_pictures = int(remote.communicate(timeout=60)[0].split()[-1])
        assert requests_with_pictures >= 4 and robot.sent()[0] > 1e6
    nodes = {host.name: {log.stem for log in host.glob('*.log')} for host in tmp_path.iterdir()}
    assert nodes['second'] == {'planner', 'detector'}
    assert nodes['robot'] >= {'arms', 'controller'} and not nodes['robot'] & nodes['second']


def test_the_arms_hold_when_the_second_host_drops_off_the_network(tmp_path):
    with two_hosts() as (robot, second):
        run = ['run', '--policy=expert', f'--set=network.planner_host={second.address}']
        second.start(sys.executable, '-c', SECOND_HOST, 'no', *run, f'--out={tmp_path}/second')
        local = robot.start(sys.executable, '-c', ROBOT, second.address, tmp_path)
        assert local.stdout.readline().startswith('running')
        second.ip('address flush dev cable')
        ending = local.stdout.readline()
        assert ending.startswith('fault') and 'planner' in ending, ending


def test_a_host_with_no_route_is_refused_before_anything_starts(tmp_path):
    with two_hosts() as (robot, _):
        words = ['run', '--set=network.planner_host=10.78.0.2', f'--out={tmp_path}/run', '--json']
        refused = robot.start(sys.executable, '-m', 'hivla_ros.cli', *words)
        assert 'cannot be reached' in json.loads(refused.communicate(timeout=120)[0])['error']
        assert refused.returncode == 2 and robot.sent() == (0, 0)
    assert not (tmp_path / 'run').exists()


@pytest.mark.parametrize(
    'address',
    ['gpu-box', '10.0.0', '::1', '127.0.0.1', '0.0.0.0', '239.255.0.1', '255.255.255.255'],
)
def test_the_address_must_be_one_other_host(address):
    with pytest.raises(BadInputError, match='network.planner_host is'):
        make_settings({'network.planner_host': address})
