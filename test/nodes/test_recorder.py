"""The recorder on the live graph."""

import contextlib
import os
import random
import time

import numpy as np
from live import COMMAND, live_graph
from rosbags.highlevel import AnyReader

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import Hands
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.data.pictures import as_rgb
from hivla_ros.data.recording.reader import read_recording
from hivla_ros.hardware.pedal import EVENT


class Watch:
    def __init__(self, client):
        self.client, self.status = client, None
        client.node.on_event(topics.RECORDER_STATUS, RecorderStatus, self._hear)
        self.until(lambda status: True)

    def _hear(self, status):
        self.status = status

    def until(self, condition):
        self.client.wait_until(lambda: self.status and condition(self.status), 'the recorder', 30)

    def start(self):
        """Just after a restart, a call may go to the dead recorder, or find no cameras yet."""

        def started():
            # A killed reader can hold the twin up, and the gate then faults on its joint states.
            if self.client.gate.latched:
                self.client.call('resume')
            with contextlib.suppress(HivlaError):
                self.client.call('recorder/start', 1)
            self.client.pause(0.2)
            return self.status.state == 'recording'

        self.until(lambda status: status.state == 'idle')
        self.client.wait_until(started, 'a start', 60)


def everything_in(path):
    """Each topic's messages, as rosbags decodes them."""
    found = {}
    with AnyReader([path]) as bag:
        for connection, _, raw in bag.messages():
            name = connection.topic.removeprefix('/hivla/')
            found.setdefault(name, []).append(bag.deserialize(raw, connection.msgtype))
    return found


def test_teleop_is_recorded_by_pedal_through_kills_and_a_lost_camera(tmp_path):
    folder, device = tmp_path / 'demos', tmp_path / 'pedal'
    os.mkfifo(device)
    options = {
        'recorder__folder': str(folder),
        'recorder__subtasks': 'reach; lift',
        'recorder__pedal': str(device),
        'recorder__pedal_keys': 'a=stop; b=next_subtask; c=keep',
    }
    with (
        device.open('r+b', buffering=0) as pedal,
        live_graph(tmp_path, job='record', twin__operator='expert', **options) as live,
    ):
        client, watch = live.client, Watch(live.client)

        def press(code):
            pedal.write(EVENT.pack(int(time.time()), 0, 1, code, 1))

        assert client.call('take_over')[0]
        client.wait_until(lambda: live.gate.state != 'holding', 'teleop', 60)
        assert live.gate.state == 'teleop', live.gate.reason
        watch.until(lambda status: status.state == 'recording')
        live.move_hands(Hands(command=COMMAND))
        watch.until(lambda status: status.seconds > 1)
        press(48)
        watch.until(lambda status: status.subtask == 'lift' and status.seconds > 2)
        press(46)
        watch.until(lambda status: status.kept == 1)
        first = (folder / 'episode_000000.mcap').read_bytes()

        choose = random.Random(0)
        for number in (1, 2):
            watch.start()
            watch.until(
                lambda status, number=number: status.episode == number and status.seconds > 1
            )
            client.pause(choose.uniform(0, 0.5))
            lasted = watch.status.seconds
            live.restart('recorder')
            (cut,) = read_recording(folder / f'unreviewed/episode_00000{number}.mcap')
            assert len(cut) / 50 > lasted - 1

        watch.start()
        client.pause(0.5)
        live.inject('camera_stall', 'cam_low')
        watch.until(lambda status: 'set aside' in status.message and 'cam_low' in status.message)
        live.inject('clear')
        client.pause(0.5)
        client.call('resume')
        watch.start()
        client.pause(0.5)
        press(30)
        client.wait_until(lambda: live.gate.latched, "the pedal's stop", 30)
        client.call('resume')
        watch.start()
        watch.until(lambda status: status.episode == 5 and status.seconds > 0.5)
        live.graph.processes['recorder'].terminate()
        assert live.graph.processes['recorder'].wait(30) == 0

    assert len(read_recording(folder / 'unreviewed')) == 5 and not list(folder.glob('*.open'))
    assert (folder / 'episode_000000.mcap').read_bytes() == first
    (episode,) = read_recording(folder)
    assert episode.by_human.all() and set(episode.subtasks) == {'reach', 'lift'}
    assert np.ptp(episode.actions, axis=0).max() > 0.1
    stored = everything_in(folder / 'episode_000000.mcap')
    sent = {np.float32(message.position).tobytes() for message in stored['joint_command']}
    assert all(action.tobytes() in sent for action in episode.actions)
    assert stored['leader_states'] and stored['cameras/cam_high/camera_info'][0].width == 640
    pixels = as_rgb(stored['cameras/cam_high/image_raw/compressed'][0].data.tobytes())
    assert pixels.shape == (480, 640, 3) and pixels.std() > 10


def test_an_autonomous_task_is_kept_with_its_subgoals_verdicts_and_chunks(tmp_path):
    folder = tmp_path / 'runs'
    with live_graph(tmp_path, recorder__folder=str(folder)) as live:
        watch, task = Watch(live.client), live.start_moving()
        watch.until(lambda status: status.seconds > 2)
        live.client.call('cancel')
        live.client.result(task)  # The graph stops at once, as it does after `hivla run TASK`.
    (episode,) = read_recording(folder)
    assert (episode.task, episode.subtasks[-1]) == ('a task', COMMAND)
    assert not episode.by_human.any() and 'stopped' in episode.warnings[-1]
    stored = everything_in(folder / 'episode_000000.mcap')
    assert stored['verdict'] and stored['action_chunk'][0].joint_names == episode.joints
