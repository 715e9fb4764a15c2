import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from hivla_ros.nodes import surroundings


def problems(shell):
    return [finding for finding in surroundings.judge_shell(shell) if finding.level != 'ok']


@pytest.mark.parametrize(
    'shell',
    [
        {},
        {'ROS_LOCALHOST_ONLY': '1', 'ROS_DOMAIN_ID': '7'},
        {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST', 'RMW_IMPLEMENTATION': 'rmw_fastrtps_cpp'},
        {'FASTRTPS_DEFAULT_PROFILES_FILE': 'mine.xml', 'ROS_DISCOVERY_SERVER': ''},
    ],
)
def test_usual_shells_are_in_order(shell):
    assert not problems(shell)


@pytest.mark.parametrize(
    ('key', 'value'),
    [
        ('RMW_IMPLEMENTATION', 'rmw_cyclonedds_cpp'),
        ('ROS_DOMAIN_ID', '233'),
        ('ROS_DOMAIN_ID', 'lab'),
        ('ROS_DISCOVERY_SERVER', '127.0.0.1:11811'),
        ('ROS_AUTOMATIC_DISCOVERY_RANGE', 'OFF'),
    ],
)
def test_a_setting_that_hides_us_is_named_in_the_shell_and_in_a_driver(key, value):
    for finding in (*problems({key: value}), surroundings.judge_driver('/a', {key: value}, {})):
        assert finding.level == 'problem' and key in finding.found and value in finding.found
    assert len(problems({key: value})) == 1 and 'drops its arm' in finding.remedy


def test_a_driver_is_compared_with_the_shell():
    elsewhere = surroundings.judge_driver('/a', {'ROS_DOMAIN_ID': '5'}, {})
    assert elsewhere.level == 'problem' and 'ROS_DOMAIN_ID=5' in elsewhere.remedy
    local = surroundings.judge_driver('/a', {'ROS_LOCALHOST_ONLY': '1', 'ROS_DOMAIN_ID': '0'}, {})
    assert local.level == 'ok' and 'ROS_LOCALHOST_ONLY is 1 there and unset here' in local.found
    assert 'another user' in surroundings.judge_driver('/a', None, {}).found


def test_drivers_are_found_among_the_processes(tmp_path):
    commands = [
        '/ws/xs_sdk --ros-args -r __node:=xs_sdk -r __ns:=/follower_left',
        'python3 /ws/xs_sdk_sim.py --ros-args -r __ns:=/leader_left',
        'grep xs_sdk',
        '',
    ]
    for pid, command in enumerate(commands):
        (tmp_path / str(pid)).mkdir()
        (tmp_path / str(pid) / 'cmdline').write_text(command.replace(' ', '\0'))
    (tmp_path / '0' / 'environ').write_bytes(b'HOME=/\xff\0ROS_DOMAIN_ID=5\0')
    found = surroundings.running_drivers(tmp_path)
    assert found == {'/follower_left': {'ROS_DOMAIN_ID': '5'}, '/leader_left': None}


def test_a_containers_default_shared_memory_is_too_small(tmp_path, monkeypatch):
    for mebibytes, ok in ((64, False), (512, True)):
        usage = SimpleNamespace(free=mebibytes << 20)
        monkeypatch.setattr('shutil.disk_usage', lambda _, usage=usage: usage)
        assert surroundings.judge_shared_memory(tmp_path).level == ('ok' if ok else 'problem')


def test_findings_judge_the_shell_as_it_was_before_we_configured_it():
    script = (
        'import json, os; from hivla_ros.nodes import middleware; middleware.configure();'
        'print(json.dumps([middleware.findings(), os.getenv("ROS_DISCOVERY_SERVER")]))'
    )
    shell = {'RMW_IMPLEMENTATION': 'rmw_cyclonedds_cpp', 'ROS_DISCOVERY_SERVER': '127.0.0.1'}
    printed = subprocess.check_output([sys.executable, '-c', script], env=os.environ | shell)
    findings, server = json.loads(printed)
    assert {'middleware', 'discovery'} <= {
        subject for level, subject, *_ in findings if level != 'ok'
    }
    assert server is None
