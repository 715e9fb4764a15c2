"""Through the real library, with its software device as the camera."""

import contextlib
import time

import numpy as np
import psutil
import pyrealsense2 as rs
import pytest
from software_cameras import HEIGHT, WIDTH, Bus, SoftwareCamera

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.hardware import camera_survey, realsense, realsense_link, realsense_process
from hivla_ros.hardware.camera_frames import Frame, Lens
from hivla_ros.hardware.camera_output import CameraOutput
from hivla_ros.hardware.realsense import CameraError, ColourStream, explain
from hivla_ros.hardware.realsense_process import StreamProcess, Waiting
from hivla_ros.rig.description import Camera

RED, BLUE = [255, 0, 0], [0, 0, 255]


def camera(serial='11', **fields):
    return Camera(serial=serial, width=WIDTH, height=HEIGHT, **fields)


@pytest.fixture
def bus(tmp_path, monkeypatch):
    bus = Bus(tmp_path / 'bus.json')
    monkeypatch.setattr(realsense_process, 'COMMAND', bus.command)
    monkeypatch.setattr(realsense, 'open_context', lambda: bus)
    return bus


class Running:
    """A link, driven as the node drives it."""

    def __init__(self, serial='11'):
        self.colours = []
        self.link = realsense_link.RealSenseLink(CameraOutput('cam_high', camera(serial), self))
        self.close = self.link.close

    def calibrate(self, lens):
        self.lens = lens

    def publish(self, captured_at, picture):
        self.colours.append(picture()[-1, -1].tolist())

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            report, now = self.link.take(0.05), time.monotonic()
            self.link.step(report, now, time.time() - now)
            time.sleep(0.01 * self.link.is_pausing)

    def next_colour(self):
        self.colours.clear()
        self.until(lambda: self.colours)
        return self.colours[0]


def test_the_real_context_is_searched_for_a_serial_that_nobody_has():
    assert '0' not in [each.serial for each in realsense.attached_cameras()]
    with pytest.raises(HivlaError, match='no camera has the serial 0'):
        camera_survey.measure_rate(camera('0'), 1.0)


def test_trap_17_cameras_are_bound_by_serial_and_never_by_order(bus, caplog):
    bus.set({'22': 'blue'})
    with contextlib.closing(Running('11')) as running:
        running.until(lambda: 'cam_high is not attached' in caplog.text)
        assert 'found: 22' in caplog.text and not running.colours
        bus.set({'22': 'blue', '11': 'well'})
        assert running.next_colour() == RED
        assert running.lens == Lens(70, 71, 47, 31, (-0.0625, 0.125, 0, 0, 0), 'plumb_bob')
    assert bus.path.with_name('stopped').exists()


def test_trap_17_frames_are_copied_out_of_the_pool():
    software, kept = SoftwareCamera('11'), []
    with contextlib.closing(ColourStream(software.device, camera())) as stream:
        for number in range(40):
            software.send(number)
            kept.append(stream.read(1.0))
        assert stream.read(0.001) is None
    assert [(type(frame.data), frame.data[0]) for frame in kept] == [(bytes, n) for n in range(40)]


def test_trap_17_a_camera_that_another_program_owns_is_left_alone():
    software = SoftwareCamera('11')
    with contextlib.closing(ColourStream(software.device, camera(exposure=9000))):
        with pytest.raises(RuntimeError):
            ColourStream(software.device, camera(exposure=100))
        assert software.options()[0] == 9000


def test_trap_17_a_start_that_holds_the_interpreter_lock_does_not_hold_us(bus):
    bus.set({'11': 'start_hangs'})
    hung = bus.path.with_name('hung')
    with contextlib.closing(Running()) as running:
        running.until(lambda: hung.exists() and hung.read_text())
    assert not psutil.pid_exists(int(hung.read_text()))


def test_trap_19_depth_is_never_opened_or_offered_as_colour():
    software = SoftwareCamera('11')
    assert not realsense.describe(software.device).offers(WIDTH, HEIGHT, 90)
    with contextlib.closing(ColourStream(software.device, camera())):
        active = [(p.stream_type(), p.format()) for p in software.sensor.get_active_streams()]
    assert active == [(rs.stream.color, rs.format.rgb8)]


@pytest.mark.parametrize(
    ('fields', 'separate', 'expected'),
    [
        ({}, False, [7, 1, 7, 1]),
        ({'exposure': 8000, 'white_balance': 4600}, False, [8000, 0, 4600, 0]),
        ({'exposure': 8000}, True, [80, 0, 7, 1]),
    ],
)
def test_exposure_and_white_balance_reach_the_sensor_that_gives_colour(fields, separate, expected):
    software = SoftwareCamera('11', separate_colour=separate)
    with contextlib.closing(ColourStream(software.device, camera(**fields))):
        assert software.options() == expected


@pytest.mark.parametrize(
    ('domain', 'clock'),
    [('global_time', 'wall'), ('system_time', 'wall'), ('hardware_clock', 'device')],
)
def test_each_frame_says_which_clock_stamped_it(domain, clock):
    software = SoftwareCamera('11')
    with contextlib.closing(ColourStream(software.device, camera())) as stream:
        software.send(1, colour=BLUE)
        software.send(2, domain=domain, stamp=12.5)
        frame = stream.read(1.0)
    assert (frame.number, frame.stamp, frame.clock) == (2, 12.5, clock)
    assert np.frombuffer(frame.data, np.uint8)[-3:].tolist() == RED


@pytest.mark.parametrize(('usb', 'remedy'), [('2.1', 'USB 3 port'), ('3.2', 'rig file')])
def test_a_mode_that_is_not_offered_is_explained(usb, remedy):
    software = SoftwareCamera('11', usb, rates=(5, 15))
    with pytest.raises(CameraError, match=f'96x64 at 30.*{remedy}.*96x64 at 5, 15') as caught:
        ColourStream(software.device, camera())
    assert not caught.value.reset_may_help


@pytest.mark.parametrize(
    ('text', 'meaning', 'reset'),
    [
        ('xioctl(VIDIOC_S_FMT) failed, errno=16 Last Error: Device or resource busy', 'in use', 0),
        ('failed to set power state', 'in use', 0),
        ("map_device_descriptor Cannot open '/dev/video0 Last Error: Permission denied", 'udev', 0),
        ('xioctl(VIDIOC_STREAMON) failed Last Error: No space left on device', 'bandwidth', 0),
        ('xioctl(VIDIOC_S_CTRL) failed Last Error: No such device', 'unplugged', 0),
        ('Formats: YUYV', 'bandwidth', 0),
        ('No device connected', 'unplugged', 0),
        ('set_xu(...). xioctl(UVCIOC_CTRL_QUERY) failed Last Error: Protocol error', 'cable', 1),
    ],
)
def test_each_library_error_is_explained_and_quoted(text, meaning, reset):
    error = explain(RuntimeError(text))
    assert meaning in str(error) and text in str(error) and error.reset_may_help == reset


def test_a_camera_times_out_never_stops_goes_away_and_comes_back(bus, caplog):
    bus.set({'11': 'well'})
    with contextlib.closing(Running()) as running:
        assert running.next_colour() == RED
        bus.set({'11': 'stop_hangs'})
        running.until(bus.path.with_name('hung').exists)
        bus.set({})
        running.until(lambda: 'is not attached' in caplog.text)
        bus.set({'22': 'well', '11': 'blue'})
        assert running.next_colour() == BLUE
    assert 'cam_high sends no new pictures' in caplog.text


def test_a_frozen_camera_publishes_nothing_and_is_reset(bus, caplog, monkeypatch):
    monkeypatch.setattr(realsense_link, 'PAUSES', (0.0,) * 6)
    monkeypatch.setattr(realsense_link, 'FIRST_FRAME_TIME', 1.0)
    bus.set({'11': 'frozen'})
    with contextlib.closing(Running()) as running:
        running.until(lambda: bus.states() == {'11': 'well'})
        assert len(running.colours) == 1 and 'cam_high is frozen' in caplog.text
        assert running.next_colour() == RED


def test_a_crash_in_the_library_is_a_report(bus):
    bus.set({'11': 'crashes'})
    with contextlib.closing(StreamProcess('test', camera())) as process:
        assert 'crashed' in process.take(60).reason


def test_a_camera_that_was_given_up_is_opened_only_after_a_replug(bus):
    bus.set({'11': 'well'})
    with contextlib.closing(StreamProcess('test', camera(), 'after_replug')) as process:
        assert [process.take(60) for _ in range(3)] == [Waiting()] * 3
        bus.set({})
        while not process.take(60).unplugged:
            pass
        bus.set({'11': 'well'})
        while not isinstance(report := process.take(60), Frame):
            assert report is not None


def test_attached_cameras_and_their_rate(bus):
    bus.set({'22': 'frozen', '11': 'well'})
    first, second = camera_survey.attached_cameras()
    assert (first.serial, first.name, first.usb) == ('11', 'Intel RealSense D405', '3.2')
    assert second.offers(WIDTH, HEIGHT, 30) and not second.offers(640, 480, 30)
    assert camera_survey.measure_rate(camera('11'), 0.7) * 0.7 > 1.5
    assert camera_survey.measure_rate(camera('22'), 0.3) * 0.3 < 1.5


def test_cameras_are_identified_by_covering_them(bus, monkeypatch):
    monkeypatch.setattr(camera_survey, 'SETTLE_TIME', 0.2)
    truth = {'cam_high': '22', 'cam_low': '11'}

    def ask(text):
        bus.set({serial: 'covered' if name in text else 'well' for name, serial in truth.items()})

    ask('')
    assert camera_survey.identify_cameras(list(truth), ask) == truth
    with pytest.raises(BadInputError, match='3 cameras .* 2 are attached'):
        camera_survey.identify_cameras([*truth, 'third'], ask)


def match(*looks):
    asked, seen = [], iter([dict(zip('12', look, strict=True)) for look in looks])
    return camera_survey.match_by_covering(['a', 'b'], asked.append, lambda: next(seen)), asked


def test_a_doubtful_cover_is_asked_for_again():
    serials, asked = match((99, 99), (99, 99), (5, 60), (99, 5), (99, 5), (60, 99), (5, 99))
    assert serials == {'a': '2', 'b': '1'}
    doubts = [text.partition('Cover')[0][:8] for text in asked[1:]]
    assert doubts == ['', 'No camer', 'More tha', '', 'That cam', 'No camer']


def test_identification_never_guesses():
    with pytest.raises(BadInputError, match='More than one.*a was not identified'):
        match((99, 99), *[(5, 5)] * 3)
    with pytest.raises(BadInputError, match='2 is dark before'):
        match((99, 0))
