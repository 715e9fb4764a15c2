"""The rows of the fault table in docs/safety.md, on one live graph behind the `xs_sdk` face."""

import contextlib
import os
import signal
import time
from types import SimpleNamespace

import numpy as np
import pytest
from live import live_graph

from hivla_ros.contract import topics
from hivla_ros.contract.events import Hands, Subgoal
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.control.blending import Chunk
from hivla_ros.data.datasets import open_dataset
from hivla_ros.nodes.messages import by_name, chunk_message
from hivla_ros.nodes.xs_client import XsClient
from hivla_ros.rig.files import load_rig

RIG = load_rig()
START, ARM = RIG.start_pose, np.tile([True] * 6 + [False], 2)


@pytest.fixture(scope='module')
def shared():
    """One graph serves test after test, until a test fails or kills a node."""
    with contextlib.ExitStack() as stack:
        yield SimpleNamespace(stack=stack, drill=None, domain='')


def start(shared, folder):
    settings = {'twin__xs_sdk': True, 'recorder__folder': str(folder / 'episodes')}
    drill = shared.stack.enter_context(live_graph(folder, **settings))
    node, drill.subgoals, drill.episodes = drill.client.node, [], folder / 'episodes'
    drill.states, drill.chunks = (
        node.mailbox(topics.JOINT_STATES),
        node.publisher(topics.ACTION_CHUNK),
    )
    node.on_event(topics.SUBGOAL, Subgoal, drill.subgoals.append)
    return drill


@pytest.fixture
def live(shared, tmp_path, monkeypatch, request):
    if shared.drill is None:
        shared.stack.close()
        # Apart from the domains that other tests take in turn.
        shared.domain = str(1 + int(os.environ['ROS_DOMAIN_ID']) % 19)
    monkeypatch.setenv('ROS_DOMAIN_ID', shared.domain)
    drill, shared.drill = shared.drill or start(shared, tmp_path), None
    processes = dict(drill.graph.processes)
    yield drill
    for process in drill.graph.processes.values():
        process.send_signal(signal.SIGCONT)
    # Fast DDS may be left unsound by a kill, which the next test is not about.
    if request.node.has_passed and processes == drill.graph.processes:
        client = drill.client
        client.call('stop')
        client.wait_until(lambda: client.task_status.state in ('idle', 'finished'), 'the end', 10)
        drill.recover(reboot='has an error' in drill.gate.reason)
        shared.drill = drill


def pose(live):
    live.states.take()
    state = live.client.wait_until(live.states.take, 'joint states', 10)
    return by_name(state.name, state.position, RIG.joints)


def stays_up(live):
    """Nothing more is sent, and the arms neither sink nor move."""
    assert live.holds()
    before = pose(live)
    live.client.pause(0.3)
    return np.abs(pose(live) - before).max() < 0.01


@contextlib.contextmanager
def frozen(live, node):
    live.graph.processes[node].send_signal(signal.SIGSTOP)
    yield
    live.graph.processes[node].send_signal(signal.SIGCONT)


CAUSES = {
    'controller': 'controller',
    'inference': 'inference',
    'planner': 'planner',
    'twin': 'joint states',
}


@pytest.mark.parametrize('node', CAUSES)
def test_a_hung_node_is_a_fault_that_names_it(live, node):
    task = live.start_moving()
    with frozen(live, node):
        assert CAUSES[node] in live.wait_for_fault() and live.holds()
    assert live.client.result(task).outcome == 'failed' and stays_up(live)


@pytest.mark.parametrize('node', CAUSES)
def test_a_killed_node_is_a_fault_and_nothing_moves_when_it_is_back(live, node):
    live.start_moving()
    live.graph.processes[node].kill()
    reason = live.wait_for_fault()
    assert CAUSES[node] in reason or (node == 'twin' and 'sending no new pictures' in reason)
    live.restart(node)
    assert live.gate.latched and stays_up(live)


def test_a_killed_gate_leaves_the_arms_holding_and_its_successor_writes_nothing(live):
    task = live.start_moving()
    live.graph.processes['arms'].kill()
    assert 'gate has fallen silent' in live.client.result(task).reason and live.holds()
    live.sent.clear()
    live.restart('arms')
    assert stays_up(live) and not live.sent and np.abs(pose(live) - START).max() > 0.05
    assert live.gate.latched and live.client.call('resume')[0]
    live.start_moving()


@pytest.mark.parametrize('node', ['detector', 'dashboard', 'recorder', 'teleop'])
def test_a_killed_bystander_does_not_disturb_the_motion(live, node):
    live.start_moving()
    live.graph.processes[node].kill()
    live.client.pause(0.6)
    assert live.gate.state == 'running' and not live.holds(), live.gate.reason
    live.client.call('stop')
    live.restart(node)


def test_a_failed_bus_read_is_a_fault_and_minus_pi_is_never_sent(live):
    live.start_moving()
    live.inject('bus_error', 'left_forearm_roll')
    assert 'cannot read its bus' in live.wait_for_fault() and live.holds()
    assert np.min(live.sent) > -2


def test_frozen_joint_states_are_a_fault(live):
    live.start_moving()
    for side in RIG.arms:
        live.inject('frozen', f'{side}_waist')
    assert 'are frozen' in live.wait_for_fault() and live.holds()


def test_a_blocked_joint_is_named_and_relieved(live):
    live.inject('blocked', 'right_shoulder')
    live.client.require('park')
    assert 'right_shoulder is' in live.wait_for_fault()
    commands = live.client.node.mailbox(topics.JOINT_COMMAND)
    live.client.pause(0.6)
    assert np.abs(np.array(commands.take().position) - pose(live))[ARM].max() < 0.15 and stays_up(
        live
    )


def test_a_servo_that_shuts_down_is_named_flags_the_episode_and_can_be_rebooted(live):
    reports = []
    live.client.node.on_event(topics.RECORDER_STATUS, RecorderStatus, reports.append)
    live.start_moving()
    live.inject('overload', 'right_gripper')
    assert 'right_gripper has an error' in live.wait_for_fault() and 'reboot' in live.gate.reason
    live.client.wait_until(
        lambda: reports and 'right_gripper' in str(reports[-1].warnings), 'a flag', 10
    )
    live.recover(reboot=True)
    live.start_moving()


def test_a_stalled_camera_is_a_fault_that_names_it(live):
    live.start_moving()
    live.inject('camera_stall', 'cam_low')
    assert 'cam_low' in live.wait_for_fault() and stays_up(live)
    live.client.call('resume')
    assert 'cam_low' in live.client.do('a task').reason, 'nor does a task start without it'


@pytest.mark.parametrize('cause', ['NaN', 'jump', 'collision'])
def test_a_bad_chunk_moves_nothing(live, cause):
    """The jump is in a first action; the other two lie at the far end of their chunks."""
    rows = {
        'NaN': np.array([START + 0.3] * 15 + [START * np.nan]),
        'jump': np.array([START + np.eye(14)[0] * 1.5] * 16),
        'collision': np.linspace(START, np.tile([0, 0.7, 0.3, 0, 0.5, 0, 1], 2), 50),
    }[cause]
    with frozen(live, 'inference'):
        live.subgoals.clear()
        live.client.submit('a task')
        subgoal = live.client.wait_until(
            lambda: [s for s in live.subgoals if s.command], 'a command', 30
        )[0]
        live.client.pause(0.05)
        live.chunks.publish(
            chunk_message(RIG.joints, Chunk(rows, time.monotonic(), 25.0), subgoal.tag)
        )
        assert cause in live.wait_for_fault()
    assert cause != 'jump' or 'left_waist is 1.50 rad' in live.gate.reason
    assert np.abs(pose(live) - START).max() < 0.02


def test_another_publisher_to_the_followers_is_a_fault(live):
    live.start_moving()
    stranger = XsClient(live.client.node, '/sim/follower_left')
    assert 'already commands' in live.wait_for_fault()
    for publisher in stranger._publishers.values():
        live.client.node.destroy_publisher(publisher)
    live.client.pause(0.3)


def test_a_grasp_raises_no_alarm(live):
    live.start_moving()
    live.client.wait_until(lambda: live.client.twin.placed or live.gate.latched, 'a placement', 30)
    assert live.gate.state == 'running' and live.client.twin.placed == {'red cube': 'blue cup'}


def test_a_takeover_has_no_jump_is_marked_and_is_handed_back(live):
    client, task = live.client, live.start_moving()
    client.require('take_over')
    client.wait_until(lambda: client.task_status.state == 'paused', 'the pause', 10)
    client.pause(0.3)
    held = pose(live)
    live.squeeze()
    client.pause(0.8)
    assert np.abs(pose(live) - held).max() < 0.05
    live.move_hands(Hands(side='left', move=(0, 0, 0.03, 0)))
    client.wait_until(lambda: np.abs(pose(live) - held).max() > 0.05, 'the follower', 10)
    client.require('hand_back')
    client.wait_until(lambda: live.gate.state == 'running', 'the policy', 30)
    client.pause(0.5)
    client.call('cancel')
    assert client.result(task).commands == (client.task_status.commands[0],) * 2
    client.pause(1.0)
    episode = open_dataset(live.episodes)[-1]
    assert np.flatnonzero(np.diff(episode.by_human)).size == 2 and not episode.by_human[0]
    assert np.abs(np.diff(episode.actions, axis=0))[episode.by_human[1:]][:, ARM].max() < 0.07


@pytest.mark.parametrize('loss', ['teleop node', "leaders' joint states"])
def test_a_loss_in_teleop_is_a_fault(live, loss):
    live.client.require('take_over')
    live.squeeze()
    live.client.pause(0.2)
    if loss == 'teleop node':
        live.graph.processes['teleop'].kill()
    else:
        live.inject('bus_error', 'leader_right_waist')
    assert loss in live.wait_for_fault() and stays_up(live)
    if loss == 'teleop node':
        live.restart('teleop')


def test_a_leader_that_is_held_is_let_go(live):
    live.start_moving()
    live.client.pause(0.5)
    for side in RIG.arms:
        live.inject('blocked', f'leader_{side}')
    live.client.require('take_over')
    assert 'resistance' in live.wait_for_fault() and stays_up(live)
