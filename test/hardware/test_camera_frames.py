"""Which frames go out, with what time, and when a camera is tried again. Time is passed in."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.hardware.camera_frames import BadFrameError, Frame, FrameCheck, Lens, RateWatch
from hivla_ros.hardware.camera_output import CameraOutput
from hivla_ros.hardware.realsense_link import PAUSES, RealSenseLink
from hivla_ros.hardware.realsense_process import Failed, Opened, Waiting
from hivla_ros.rig.description import Camera

WALL = 1.8e9


def times(stamps, clock, on_usb=True, delays=(0.0,)):
    """Capture times, for frames taken 30 times a second from 100 s on."""
    check = FrameCheck(on_usb)
    return [
        check.capture_time(Frame(index, 100 + index / 30 + delay, stamp, clock), WALL) - 100
        for index, (stamp, delay) in enumerate(zip(stamps, itertools.cycle(delays)))
    ]


def ticks(start, count=6):
    return [start + index / 30 for index in range(count)]


def near(values):
    return pytest.approx(values, abs=1e-3)


@pytest.mark.parametrize('on_usb', [True, False])
def test_a_wall_stamp_is_the_capture_time_however_long_the_frame_took(on_usb):
    assert times(ticks(WALL + 100), 'wall', on_usb, (0.05, 0.07)) == near(ticks(0))


@pytest.mark.parametrize(
    ('start', 'clock'), [(5.0, 'device'), (WALL + 4000, 'wall'), (WALL - 4000, 'wall')]
)
def test_another_clock_or_a_wrong_one_is_tied_to_the_quickest_frame(start, clock):
    assert times(ticks(start), clock, delays=(0.01, 0.04)) == near(ticks(0.01))


def test_the_device_counter_wraps_and_drifts():
    assert times([stamp % 4294.967296 for stamp in ticks(4294.9)], 'device') == near(ticks(0))
    slow = [1 + stamp * (1 - 1e-4) for stamp in ticks(0, 9000)]
    assert times(slow, 'device')[-1] == near(ticks(0, 9000)[-1])


@pytest.mark.parametrize('stamp', [0.0, -1.0, float('nan'), float('inf')])
def test_without_a_stamp_arrival_is_used(stamp):
    assert times([stamp], 'wall') == near([0])


def test_a_late_picture_on_a_topic_is_not_passed_off_as_new():
    with pytest.raises(BadFrameError, match='late'):
        times([WALL + 99.6], 'wall', on_usb=False)


@pytest.mark.parametrize(
    ('again', 'what'),
    [((b'b', 2.0, 1), 'frame number'), ((b'b', 1.0, 2), 'stamp'), ((b'a', 2.0, 2), 'picture')],
)
def test_a_frozen_camera_is_refused(again, what):
    check = FrameCheck(True)
    check.capture_time(Frame(b'a', 10.0, 1.0, number=1), WALL)
    with pytest.raises(BadFrameError, match=f'frozen.*same {what}'):
        check.capture_time(Frame(again[0], 11.0, again[1], number=again[2]), WALL)


STAMPS = st.floats() | st.floats(WALL - 1, WALL + 3) | st.floats(0, 3)


@given(st.lists(st.tuples(STAMPS, st.sampled_from(['wall', 'device']))), st.booleans())
def test_whatever_the_stamps_capture_times_rise_and_are_recent(stamps, on_usb):
    check, last = FrameCheck(on_usb), -1.0
    for index, (stamp, clock) in enumerate(stamps):
        try:
            captured = check.capture_time(Frame(index, index / 30, stamp, clock), WALL)
        except BadFrameError:
            continue
        assert last < captured and -1e-3 <= index / 30 - captured <= 0.27
        last = captured


def test_trap_16_a_wrong_rate_is_said_once_with_the_counts():
    def warnings(rate, arrivals):
        watch = RateWatch(rate)
        return [warning for now in arrivals if (warning := watch.count(now))]

    (slow,) = warnings(60, ticks(0, 900))
    assert 'gave 150 pictures in 5 s' in slow and '300' in slow
    assert 'agree' in warnings(15, ticks(0, 900))[0]
    assert not warnings(30, ticks(0, 360) + ticks(14, 400))


class Bench:
    """Stands for both the publisher and the stream process."""

    def __init__(self):
        self.approaches, self.published, self.lenses, self.now = [], [], [], 0.0
        output = CameraOutput('cam', Camera(serial='1', width=64, height=64), self)
        self.link, self.calibrate = RealSenseLink(output, self.start), self.lenses.append

    def start(self, name, camera, approach):
        self.approaches.append(approach)
        return self

    def close(self):
        pass

    def publish(self, captured_at, picture):
        self.published.append(captured_at)

    def run(self, seconds, report):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self.link.step(report(), self.now, WALL)

    def frame(self):
        return Frame(bytes([round(self.now * 10) % 256]) * (3 * 64 * 64), self.now)


def test_retries_are_bounded_and_a_replug_earns_new_ones(caplog):
    bench, failure = Bench(), Failed('fails.', reset_may_help=True)
    bench.run(600, lambda: Waiting() if bench.approaches[-1:] == ['after_replug'] else failure)
    once = ['open', 'open', 'reset', 'open', 'reset', 'open', 'open', 'after_replug']
    assert bench.approaches == once and caplog.text.count('cam fails.') == 1
    assert f'after {len(PAUSES)} retries' in caplog.text
    bench.run(0.1, lambda: Waiting('is not attached', unplugged=True))
    bench.run(0.2, lambda: failure)
    assert bench.approaches[len(once) :] == ['open']


def test_a_busy_camera_is_never_reset_and_an_absent_one_is_awaited_for_good():
    busy, absent = Bench(), Bench()
    busy.run(100, lambda: Failed('is in use'))
    absent.run(600, lambda: Waiting('is not attached', unplugged=True))
    assert set(busy.approaches) == {'open', 'after_replug'} and absent.approaches == ['open']


@pytest.mark.parametrize(('well_for', 'gives_up'), [(2, True), (12, False)])
def test_only_a_steady_stream_earns_its_retries_back(well_for, gives_up):
    bench = Bench()
    for _ in range(9):
        while bench.link.is_pausing:
            bench.run(0.1, lambda: None)
        bench.run(0.1, lambda: Opened(Lens(0, 0, 0, 0)))
        bench.run(well_for, bench.frame)
        starts = len(bench.approaches)
        bench.run(0.9, lambda: None)
        assert not bench.link.is_pausing and len(bench.approaches) == starts
        bench.run(0.3, lambda: None)
        assert bench.link.is_pausing or len(bench.approaches) > starts
    assert ('after_replug' in bench.approaches) == gives_up and not bench.lenses


def test_a_start_that_never_returns_is_tried_again():
    bench = Bench()
    bench.run(16, lambda: None)
    assert bench.approaches == ['open', 'open'] and not bench.published
