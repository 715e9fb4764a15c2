"""The camera node as a process, fed by a stand-in for `realsense2_camera` or a software device."""

import array
import contextlib
import io
import signal
import sys
import threading
import time

import numpy as np
import PIL.Image
import psutil
import pytest
import yaml
from live import live_graph
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from software_cameras import HEIGHT, WIDTH, Bus

from hivla_ros.contract import topics
from hivla_ros.contract.settings import make_settings
from hivla_ros.nodes import graph as graphs
from hivla_ros.nodes.camera_publisher import CameraPublisher
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.images import pixels
from hivla_ros.nodes.messages import from_stamp, to_stamp
from hivla_ros.rig.files import load_rig

COLOUR = '/camera_low/camera/color'
SMALL = {'width': WIDTH, 'height': HEIGHT}


def rig_with(folder, **cam_low):
    """The twin, with one real camera."""
    rig = load_rig().model_dump(mode='json')
    rig['cameras']['cam_low'] |= cam_low
    (folder / 'rig.yaml').write_text(yaml.safe_dump(rig))
    return str(folder / 'rig.yaml')


@contextlib.contextmanager
def camera_alone(folder, **cam_low):
    settings = make_settings({'rig': rig_with(folder, **SMALL, **cam_low)})
    graph = graphs.Graph(settings, folder)
    graph.names = ['camera_cam_low']
    with contextlib.closing(Client(graph.check)) as client, contextlib.ExitStack() as stack:
        stack.callback(graph.stop)
        graph.start()
        client.wait_until(lambda: graph.is_up, 'READY', 120)
        yield graph.processes['camera_cam_low'], client


def listen(client, topic, camera='cam_low'):
    heard = []
    client.node.subscribe(topic.of(camera), heard.append)
    return heard


def wait_for_log(client, folder, text):
    log = folder / 'camera_cam_low.log'
    client.wait_until(lambda: text in log.read_text(), text, 60)
    return log.read_text()


def padded_bgr(count, width=WIDTH, height=HEIGHT):
    rows = np.full((height, 3 * width + 5), count % 256, np.uint8)
    rows[:, : 3 * width] = [0, 0, 255] * width
    data = array.array('B', rows.tobytes())
    return Image(width=width, height=height, step=rows.shape[1], encoding='bgr8', data=data)


def test_trap_16_a_renamed_topic_and_the_stock_size_are_explained_then_red_comes_through(tmp_path):
    with camera_alone(tmp_path, topic=f'{COLOUR}/image_rect_raw') as (_, client):
        node, sent, size = client.node, [], [848, 480]
        images, infos = listen(client, topics.IMAGE), listen(client, topics.CAMERA_INFO)
        node.create_publisher(Image, f'{COLOUR}/image_raw', 1)
        assert f'found: {COLOUR}/image_raw' in wait_for_log(client, tmp_path, 'no publisher')
        source = node.create_publisher(Image, f'{COLOUR}/image_rect_raw', qos_profile_sensor_data)
        calibration = node.create_publisher(CameraInfo, f'{COLOUR}/camera_info', 1)
        lens = CameraInfo(
            **SMALL,
            distortion_model='plumb_bob',
            d=[0.5] * 5,
            k=np.array([70.0, 0, 47, 0, 71, 31, 0, 0, 1]),
        )

        def send():
            image = padded_bgr(len(sent), *size)
            image.header.stamp = to_stamp(time.monotonic() - 0.03)
            sent.append(from_stamp(image.header.stamp))
            source.publish(image)
            calibration.publish(lens)

        node.every(1 / 30, send)
        assert 'color_profile to 96,64,30' in wait_for_log(client, tmp_path, '848x480')
        assert not images and not infos
        size[:] = WIDTH, HEIGHT
        client.wait_until(lambda: images and infos and infos[-1].k[0] == 70, 'pictures', 60)
        image, info = images[-1], infos[-1]
        assert (image.encoding, image.header.frame_id) == ('rgb8', 'hivla/cam_low_optical')
        assert (pixels(image) == [255, 0, 0]).all()
        assert list(info.d) == [0.5] * 5 and info.k.tolist() == lens.k.tolist()
        for message in (image, info):
            assert np.abs(np.array(sent) - from_stamp(message.header.stamp)).min() < 0.005


@pytest.mark.parametrize('ending', [signal.SIGTERM, signal.SIGKILL])
def test_a_serial_camera_is_awaited_and_a_hung_library_never_outlives_the_node(
    tmp_path, monkeypatch, ending
):
    bus, usual = Bus(tmp_path / 'bus.json'), graphs.node_command
    start = (
        'from hivla_ros.hardware import realsense_process; '
        f'realsense_process.COMMAND = {bus.command!r}; '
        'from hivla_ros.nodes.__main__ import main; main()'
    )
    monkeypatch.setattr(
        graphs, 'node_command', lambda *given: [sys.executable, '-c', start, *usual(*given)[3:]]
    )
    bus.set({})
    with camera_alone(tmp_path, serial='11') as (process, client):
        previews, infos = listen(client, topics.PREVIEW), listen(client, topics.CAMERA_INFO)
        wait_for_log(client, tmp_path, 'cam_low is not attached')
        bus.set({'11': 'well'})
        client.wait_until(lambda: previews and infos, 'pictures', 60)
        assert pixels(previews[0])[-1, -1].tolist() == [255, 0, 0] and infos[0].k[0] == 70
        (child,) = psutil.Process(process.pid).children()
        bus.set({'11': 'stop_hangs'})
        if ending == signal.SIGKILL:
            client.wait_until((tmp_path / 'hung').exists, 'the hang', 60)
        process.send_signal(ending)
        assert process.wait(60) == (0 if ending == signal.SIGTERM else -ending)
        client.health = lambda: None
        client.wait_until(lambda: has_ended(child), 'the stream to end', 60)


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Outlet(list):
    readers = 0
    publish = list.append

    def get_subscription_count(self):
        return self.readers


@pytest.mark.parametrize('rate', [15, 30, 60, 90])
def test_a_picture_is_made_only_for_a_reader_and_previews_keep_their_rate(rig, rate):
    class Node:
        def publisher(self, topic):
            return outlets.setdefault(topic.name.rpartition('/')[2], Outlet())

    outlets, made, Node.rig = {}, [], rig
    publisher = CameraPublisher(Node(), 'cam_low')
    for index in range(4 * rate):
        outlets['preview'].readers = index >= 2 * rate
        publisher.publish(index / rate, lambda: made.append(1) or 0)
    assert len(outlets['camera_info']) == 4 * rate and not outlets['image_raw']
    assert len(made) == len(outlets['preview']) == pytest.approx(20, abs=1)


class JpegSource(threading.Thread):
    """On a thread, as a driver does not pause while the test waits."""

    def __init__(self, node, topic):
        super().__init__(daemon=True)
        self.state, self._publisher = 'silent', node.create_publisher(CompressedImage, topic, 1)
        self._files = []
        for shade in (0, 99):
            PIL.Image.new('RGB', (640, 480), (255, shade, 0)).save(file := io.BytesIO(), 'JPEG')
            self._files.append(array.array('B', file.getvalue()))
        self.start()

    def run(self):
        while (state := self.state) != 'closed':
            if state == 'well':
                self._files.reverse()
            message = CompressedImage(format='rgb8; jpeg compressed bgr8')
            message.header.stamp = to_stamp(time.monotonic())
            if state != 'empty':
                message.data = self._files[0]
            if state != 'silent':
                self._publisher.publish(message)
            time.sleep(1 / 30)

    def close(self):
        self.state = 'closed'
        self.join()


def test_a_lost_camera_holds_the_arms_and_is_named_while_the_others_go_on(tmp_path):
    topic = f'{COLOUR}/image_raw/compressed'
    with (
        live_graph(tmp_path, rig=rig_with(tmp_path, topic=topic)) as live,
        contextlib.closing(JpegSource(live.client.node, topic)) as source,
    ):
        client = live.client
        ours, others = (listen(client, topics.CAMERA_INFO, c) for c in ('cam_low', 'cam_high'))
        never_started = client.do('a task')
        assert never_started.outcome != 'done' and 'cam_low' in never_started.reason
        assert not live.sent and others and not ours

        def recover_and_move():
            source.state = 'well'
            ours.clear()
            client.wait_until(lambda: len(ours) > 3, 'pictures', 60)
            assert live.holds()  # Pictures alone start nothing.
            live.recover()
            return live.start_moving()

        for fault, logged in (
            ('silent', 'sends nothing'),
            ('empty', 'empty'),
            ('frozen', 'is frozen'),
        ):
            task = recover_and_move()
            source.state = fault
            assert 'cam_low' in live.wait_for_fault()
            ours.clear()
            others.clear()
            assert live.holds() and client.result(task).outcome == 'failed'
            assert others and not ours
            wait_for_log(client, tmp_path, logged)
        recover_and_move()
