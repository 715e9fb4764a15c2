"""The commands for a real rig. A twin that we did not start with them plays the lab's drivers."""

import contextlib
import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from live import live_graph

from hivla_ros.contract import topics
from hivla_ros.contract.events import Hands, TwinFault
from hivla_ros.contract.settings import PRETRAINED, make_settings
from hivla_ros.control.procedures import Run
from hivla_ros.hardware.xs_port import address, ask, read_register
from hivla_ros.nodes import middleware
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.graph import node_command, write_parameters
from hivla_ros.nodes.xs_client import XsClient
from hivla_ros.rig.calibration import revised
from hivla_ros.rig.files import load_rig, rig_text


class Lab:
    def __init__(self, client, rig_file):
        self.client, self.rig_file = client, rig_file
        self.ports = [
            XsClient(client.node, f'/sim/follower_{side}', read_only=True)
            for side in ('left', 'right')
        ]

    def do(self, procedure):
        run = Run(procedure)
        self.client.wait_until(lambda: run.step(time.monotonic()) or run.done)
        return run.result

    def torques(self):
        return self.do(read_register(self.ports[0], 'all', 'Torque_Enable'))

    def shoulder(self):
        self.ports[0].take_state()
        return self.client.wait_until(self.ports[0].take_state, 'the driver', 30)[1].position[1]


@pytest.fixture
def lab(tmp_path):
    twin = load_rig()
    arms = {
        side: {'driver': f'sim/follower_{side}', 'leader': {'driver': f'sim/leader_{side}'}}
        for side in twin.arms
    }
    cameras = {name: {'topic': f'/vendor/cameras/{name}/image_raw'} for name in twin.cameras}
    rig = revised(revised(twin, 'arms', arms), 'cameras', cameras).model_copy(
        update={'hardware': True}
    )
    (tmp_path / 'rig.yaml').write_text(rig_text(rig))
    write_parameters(make_settings({'twin.xs_sdk': True}), tmp_path / 'twin.yaml')
    middleware.configure()
    command = [*node_command('twin', tmp_path / 'twin.yaml'), '-r', '__ns:=/vendor']
    with subprocess.Popen(command) as drivers, contextlib.closing(Client()) as client:
        try:
            found = Lab(client, tmp_path / 'rig.yaml')
            found.shoulder()
            yield found
        finally:
            drivers.terminate()


def start(*words):
    command = [sys.executable, '-m', 'hivla_ros.cli', *map(str, words)]
    return subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_check_offline_asks_for_what_the_vendors_file_lacks(hivla, real_data):
    vendor = real_data / 'aloha-ros2-config/robot/aloha_stationary.yaml'
    status, result, _ = hivla('check', '--offline', '--rig', vendor)
    assert (status, len(result['joints']), len(result['cameras'])) == (1, 14, 4)
    assert 'base pose of arm left' in result['problems'][0] and 'calibrate' in result['problems'][0]
    status, result, _ = hivla('run', 'a task', '--rig', vendor)
    assert status == 2 and 'hivla calibrate' in result['error']
    assert hivla('check', '--offline')[0] == 0


def test_check_finds_a_policy_that_was_trained_far_from_where_the_arms_stand(hivla, tmp_path):
    shutil.copytree(PRETRAINED / 'policy', tmp_path / 'policy')
    manifest = json.loads((tmp_path / 'policy/manifest.json').read_text())
    manifest['statistics']['state_mean'][6] = -0.6
    (tmp_path / 'policy/manifest.json').write_text(json.dumps(manifest))
    status, result, _ = hivla('check', '--policy', tmp_path / 'policy')
    assert status == 1 and 'left_gripper is at 1.62 rad, but was trained at -0.60' in str(
        result['problems']
    )


def test_check_looks_the_drivers_over_and_a_twin_policy_is_refused_on_them(hivla, lab):
    inject = lab.client.node.event_publisher(topics.SIM_FAULT)
    lab.client.pause(0.5)
    inject(TwinFault(kind='overload', name='right_gripper'))
    inject(TwinFault(kind='camera_stall', name='cam_low'))
    lab.rig_file.write_text(lab.rig_file.read_text().replace('sim/leader_left', 'sim/absent'))
    status, result, _ = hivla('check', '--rig', lab.rig_file)
    problems, findings = '\n'.join(result['problems']), str(result['findings'])
    assert status == 1 and 'follower_right: gripper has an error' in problems
    assert '/sim/absent: no joint states' in problems and 'cam_low: nothing arrives' in problems
    assert 'gripper in linear_position mode' in findings and 'pictures a second' in findings
    status, result, _ = hivla('run', 'a task', '--rig', lab.rig_file)
    assert status == 2 and 'only on the twin' in result['error']
    assert hivla('eval', '--suite', 'short', '--graph', '--rig', lab.rig_file)[0] == 2


def test_signals_while_parking_leave_the_arms_holding_and_park_then_relaxes(hivla, lab):
    for endings in ([signal.SIGINT, signal.SIGINT], [signal.SIGTERM], [signal.SIGKILL]):
        before = lab.shoulder()
        with start('park', '--relax', '--rig', lab.rig_file) as park:
            lab.client.wait_until(lambda b=before: abs(lab.shoulder() - b) > 0.02, 'motion', 60)
            for ending in endings:
                park.send_signal(ending)
            park.wait(30)
        lab.client.pause(0.5)
        held = lab.shoulder()
        lab.client.pause(0.4)
        assert held > -1.7 and lab.shoulder() == held and all(lab.torques())
    assert hivla('park', '--relax', '--rig', lab.rig_file)[0] == 0
    assert lab.shoulder() < -1.8 and not any(lab.torques())


def test_calibration_parks_and_then_measures_the_grippers(lab, tmp_path):
    hands = lab.client.node.event_publisher(topics.SIM_HANDS)

    def push_followers(angle):
        for side in ('left', 'right'):
            port = XsClient(lab.client.node, f'/sim/follower_{side}')
            lab.do(ask(port, 'torque_enable', **address('gripper'), enable=True))
            goal = round(angle / 0.001534) + 2048
            lab.do(
                ask(
                    port,
                    'set_motor_registers',
                    **address('gripper'),
                    reg='Goal_Position',
                    value=goal,
                )
            )

    with start(
        'calibrate', '--rig', lab.rig_file, '--only', 'grippers', '--out', tmp_path / 'new.yaml'
    ) as run:
        for line in run.stdout:
            if "follower's gripper fully" in line:
                assert lab.shoulder() < -1.8 and not any(lab.torques()[:6])
                push_followers(0.7 if 'closed' in line else 1.5)
            elif "leader's gripper fully" in line:
                hands(Hands(opening=0.1 if 'closed' in line else 0.9))
            if 'Enter' in line:
                lab.client.pause(0.6)
                print(file=run.stdin, flush=True)
    arm = load_rig(str(tmp_path / 'new.yaml')).arms['right']
    assert run.returncode == 0 and np.allclose(
        [arm.gripper.closed, arm.gripper.open], [0.7, 1.5], atol=0.02
    )
    assert arm.leader.gripper.open == pytest.approx(0.74, abs=0.02)


def test_an_enter_that_came_before_its_warning_confirms_nothing(tmp_path):
    (tmp_path / 'typed').write_text('\n')
    script = 'from hivla_ros.cli.calibrate import _prompt; _prompt("The arms will park.")'
    with (tmp_path / 'typed').open() as typed:
        done = subprocess.run([sys.executable, '-c', script], stdin=typed, capture_output=True)
    assert b'Calibration needs answers' in done.stderr


def test_an_empty_policy_is_not_taken_for_a_replay_that_moves_the_arms(hivla):
    status, result, _ = hivla('replay', 'demos', '--policy', '')
    assert status == 2 and '--policy is empty' in result['error']


def test_a_twin_is_never_parked_in_place_of_the_real_arms(hivla, tmp_path):
    assert 'Name the real rig' in hivla('park')[1]['error']
    with live_graph(tmp_path, job='arms') as live:
        assert 'A twin runs' in hivla('park', '--rig', 'stationary')[1]['error']
        assert not live.sent and not live.gate.parked
