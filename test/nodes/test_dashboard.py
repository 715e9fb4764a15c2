"""The dashboard node in a process of its own, watched and clicked as rviz would."""

import contextlib
import signal
from types import SimpleNamespace

import numpy as np
import pytest
from live import live_graph
from rclpy.executors import SingleThreadedExecutor
from rviz_stand_in import RvizStandIn
from std_srvs.srv import Trigger
from visualization_msgs.msg import InteractiveMarkerFeedback, MenuEntry

from hivla_ros.contract import topics
from hivla_ros.contract.settings import make_settings
from hivla_ros.dashboard.controls import CONTROLS, controls_of
from hivla_ros.dashboard.view import COLOURS
from hivla_ros.nodes.base import TopicNode
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.dashboard_watcher import TF, DashboardWatcher
from hivla_ros.nodes.graph import Graph
from hivla_ros.nodes.images import pixels


@contextlib.contextmanager
def lone_dashboard(folder, **settings):
    with contextlib.closing(Client()) as client:
        graph = Graph(make_settings(settings), folder)
        graph.names, client.health = ['dashboard'], graph.check
        graph.start()
        try:
            yield client
        finally:
            graph.stop()


def until(client, condition):
    client.wait_until(condition, 'the dashboard', 20)


def diagnoses(watcher):
    array = watcher.newest.get(topics.DIAGNOSTICS.name, SimpleNamespace(status=[]))
    return {status.name.removeprefix('hivla: '): status for status in array.status}


def levels(watcher):
    return {name: ord(status.level) for name, status in diagnoses(watcher).items()}


def banner(watcher):
    return tuple(pixels(watcher.newest[topics.PANEL.name])[2, 2])


@pytest.mark.parametrize(('job', 'leader'), [('autonomy', 'planner'), ('record', 'recorder')])
def test_each_button_calls_its_service_and_nothing_else_does(tmp_path, job, leader):
    saved = {'dashboard.tasks': 'fold & stack; 把方块放进杯子'}
    with lone_dashboard(tmp_path, **saved) as client:
        rviz, called, updates = RvizStandIn(client), [], []
        client.node.subscribe(topics.CONTROL_UPDATE, updates.append)
        client.node.subscribe(topics.TASK, lambda message: called.append(message.data))
        services = [control.service for control in controls_of(job)]
        for name in services:
            client.node.create_service(
                Trigger, name, lambda _, reply, name=name: called.append(name) or reply
            )
        assert list(rviz.buttons()) == ['stop', 'resume', 'park']
        client.pause(1.0)
        newcomer = TopicNode(leader, context=client.node.context)
        until(client, lambda: updates and len(updates[-1].markers) > 3)
        buttons = rviz.buttons()
        assert list(buttons.values()) == updates[-1].markers and updates[-1].seq_num == 2
        assert buttons.keys() - {'tasks'} == set(services)

        events = InteractiveMarkerFeedback
        rviz.send(marker_name='park', event_type=events.BUTTON_CLICK)
        rviz.send(marker_name='resume', event_type=events.MENU_SELECT, menu_entry_id=0)
        rviz.send(marker_name='tasks', event_type=events.MENU_SELECT, menu_entry_id=99)
        rviz.send(marker_name='relax', event_type=events.BUTTON_CLICK)
        for count, name in enumerate(services, 1):
            rviz.click(buttons[name])
            until(client, lambda count=count: len(called) >= count)
        assert called == services
        if job == 'autonomy':
            entries = buttons['tasks'].menu_entries
            assert {entry.command_type for entry in entries} == {MenuEntry.FEEDBACK}
            rviz.click(buttons['tasks'], choice=1)
            until(client, lambda: called[-1] == '把方块放进杯子')
        newcomer.destroy_node()


def test_a_node_that_stops_answering_is_named(tmp_path):
    with lone_dashboard(tmp_path) as client:
        watcher = DashboardWatcher(client.node)
        executor = SingleThreadedExecutor(context=client.node.context)
        executor.add_node(TopicNode('planner', context=client.node.context))

        def planner_is(state):
            values = getattr(diagnoses(watcher).get('nodes'), 'values', [])
            return ('planner', state) in [(pair.key, pair.value) for pair in values]

        answering = client.node.every(0.005, lambda: executor.spin_once(timeout_sec=0))
        client.pause(3.0)  # Longer than the time that a newcomer is given to answer.
        until(client, lambda: planner_is('alive'))
        answering.cancel()
        until(client, lambda: planner_is('stale'))
        assert levels(watcher)['nodes'] == 2


def test_it_follows_the_real_graph_and_listens_only_while_watched(tmp_path, rig):
    with live_graph(tmp_path, recorder__folder=str(tmp_path / 'episodes')) as live:
        graph, client, rviz, descriptions = live.graph, live.client, RvizStandIn(live.client), []
        until(client, lambda: 'tasks' in rviz.buttons())
        buttons = rviz.buttons()
        for control in (control for job in CONTROLS for control in controls_of(job)):
            until(client, client.node.create_client(Trigger, control.service).service_is_ready)

        def heard():
            return dict(client.node.get_subscriber_names_and_types_by_node('dashboard', '/hivla'))

        idle = {f'/hivla/{topics.CONTROL_FEEDBACK.name}'}
        until(client, lambda: 'dashboard' in client.node.get_node_names() and heard())
        assert heard().keys() == idle

        client.node.subscribe(topics.ROBOT_DESCRIPTION, descriptions.append)
        watcher = DashboardWatcher(client.node)
        until(client, lambda: watcher.has_all and descriptions)
        until(client, lambda: max(levels(watcher).values()) < 2)
        assert levels(watcher).keys() == {'gate', 'nodes', 'arm left', 'arm right'} | {
            f'camera {name}' for name in rig.cameras
        }
        frames = {t.child_frame_id: t.transform for t in watcher.newest[TF].transforms}
        assert all(f'"{frame}"' in descriptions[0].data for frame in frames)
        shoulder = 2 * np.arcsin(frames['hivla/right_upper_arm_link'].rotation.y)
        assert shoulder == pytest.approx(rig.start_pose[1], abs=0.05)
        until(client, lambda: pixels(watcher.newest[topics.PANEL.name])[100:400, 50:500].std() > 20)

        def markers():
            return watcher.newest[topics.MARKERS.name].markers

        rviz.click(buttons['resume'])  # A busy machine may have caused a fault.
        until(client, lambda: not client.gate.latched)
        rviz.click(buttons['tasks'])
        until(client, lambda: any(marker.ns == 'paths' and marker.points for marker in markers()))
        assert client.task_status.task == make_settings().dashboard.saved_tasks[0]
        rviz.click(buttons['mark_success'])
        until(client, lambda: client.task_status.results == (True,))
        rviz.click(buttons['stop'])
        until(client, lambda: client.gate.latched)
        until(client, lambda: banner(watcher) in (COLOURS['warn'], COLOURS['bad']))
        rviz.click(buttons['resume'])
        until(client, lambda: not client.gate.latched and banner(watcher) == COLOURS['idle'])

        graph.processes['arms'].send_signal(signal.SIGKILL)
        until(client, lambda: banner(watcher) == COLOURS['bad'])
        until(client, lambda: levels(watcher)['gate'] == levels(watcher)['arm left'] == 2)
        until(client, lambda: 'STALE' in [marker.text for marker in markers()])

        watcher.close()
        until(client, lambda: heard().keys() == idle)
