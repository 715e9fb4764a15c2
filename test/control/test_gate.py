import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.settings import GateSettings
from hivla_ros.contract.topics import TICK
from hivla_ros.control.controller import Target
from hivla_ros.control.gate import Gate
from hivla_ros.control.limiter import GRIPPER_SPEED
from hivla_ros.rig.files import load_rig

RIG, LIMITS = load_rig(), GateSettings()
START, WAIST, SHOULDER, GRIPPER = RIG.start_pose, 0, 1, 6


class Bench:
    """A gate over arms that go exactly where they are told."""

    def __init__(self, pose=START):
        self.gate, self.pose, self.now = Gate(RIG, LIMITS), pose.copy(), 0.0
        self.acquire()

    def acquire(self):
        self.gate.measure(self.pose, self.now)
        granted, text = self.gate.acquire(self.now)
        self.epoch = text if granted else getattr(self, 'epoch', '')
        return granted

    def tick(self, positions, dt=TICK, age=0.0, follows=True):
        self.now += dt
        self.gate.measure(self.pose, self.now)
        sent = self.gate.submit(Target(self.epoch, self.now - age, positions), self.now)
        if sent is not None and follows:
            self.pose = sent.copy()
        return sent


def moved(joint, by, pose=START):
    return pose + by * (np.arange(len(pose)) == joint)


def test_a_step_is_ramped_from_the_measured_pose_without_overshoot():
    bench = Bench()
    path = np.array([0, 0] + [bench.tick(moved(WAIST, 0.6))[WAIST] for _ in range(30)])
    assert np.diff(path).max() <= LIMITS.max_speed * TICK + 1e-9
    assert np.abs(np.diff(path, 2)).max() <= LIMITS.max_acceleration * TICK**2 + 1e-9
    assert path.max() == pytest.approx(0.6, abs=2e-3) == path[-1]
    assert bench.gate.status().limited == ('left_waist',)


@pytest.mark.parametrize(
    ('positions', 'age', 'cause'),
    [
        (moved(WAIST, np.nan), 0, 'finite'),
        (START[:7], 0, 'finite'),
        (moved(SHOULDER, 1.5), 0, 'left_shoulder is 1.50 rad'),
        (START, 0.7, 'old'),
        (START, -5, 'old'),
    ],
)
def test_a_bad_target_latches_a_fault_until_resume(positions, age, cause):
    bench = Bench()
    assert bench.tick(positions, age=age) is None
    status = bench.gate.status()
    assert status.state == 'fault' and cause in status.reason
    assert bench.tick(START) is None and not bench.acquire()
    bench.gate.resume()
    assert bench.tick(START) is None, 'the old epoch must stay dead'
    assert bench.acquire() and bench.tick(START) is not None


def test_there_is_one_owner():
    bench = Bench()
    assert not bench.acquire()
    assert bench.gate.submit(Target('other', 0.0, moved(WAIST, 0.1)), 0.01) is None
    assert bench.gate.state == 'running'


def test_a_silent_controller_is_a_fault_after_a_tenth_of_a_second():
    bench = Bench()
    bench.tick(START)
    for wait, state in [(0.07, 'running'), (0.09, 'fault')]:
        bench.gate.measure(START, bench.now + wait)
        bench.gate.watch(bench.now + wait)
        assert bench.gate.state == state


@pytest.mark.parametrize('reading', [np.nan, -np.pi])
def test_impossible_readings_count_as_no_readings(reading):
    bench = Bench()
    bench.gate.measure(np.full(14, reading), 0.1)
    assert bench.gate.watch(0.15) is None
    assert 'joint states' in bench.gate.status().reason


def test_a_glitch_in_a_reading_never_becomes_a_command():
    bench = Bench()
    for step in range(1, 9):
        bench.gate.measure(moved(WAIST, 2.5), step * TICK)
        assert bench.gate.watch(step * TICK) is None
    assert 'joint states' in bench.gate.status().reason


def test_a_blocked_arm_is_relieved_and_a_stalled_gripper_keeps_its_grip():
    bench, relief = Bench(), None
    target = moved(GRIPPER, -1.0, moved(WAIST, 0.6))
    while relief is None and bench.now < 1:
        bench.tick(target, follows=False)
        relief = bench.gate.watch(bench.now)
    assert 'left_waist' in bench.gate.status().reason
    assert relief[WAIST] == 0 and relief[GRIPPER] < START[GRIPPER] - 0.8
    bench.gate.resume()
    bench.acquire()
    assert bench.tick(None)[GRIPPER] == relief[GRIPPER]


def test_an_arm_asleep_outside_its_range_comes_back_gently():
    asleep = moved(SHOULDER, -1.09)
    bench = Bench(asleep)
    assert 0 < bench.tick(asleep)[SHOULDER] - asleep[SHOULDER] <= LIMITS.max_speed * TICK


offsets = st.lists(st.floats(-0.9, 0.9) | st.sampled_from([0.7, -0.7]), min_size=14, max_size=14)
wild = st.lists(st.floats(), min_size=13, max_size=14)
events = st.tuples(
    st.sampled_from(['near'] * 6 + ['wild', 'rest', 'stop', 'restart']),
    offsets,
    wild,
    st.floats(0, 0.05),
)


@given(st.lists(events, max_size=25))
def test_whatever_arrives_what_is_sent_is_finite_in_range_and_slow(sequence):
    bench, (lower, upper) = Bench(), np.array(list(RIG.limits.values())).T
    top_speed = np.tile([LIMITS.max_speed] * 6 + [GRIPPER_SPEED], 2)
    for kind, offset, anything, dt in sequence:
        if kind == 'stop':
            bench.gate.stop()
        elif kind == 'restart':
            bench.gate.resume()
            bench.acquire()
        for _ in range(8):
            before, running = bench.pose, bench.gate.state == 'running'
            sent = bench.tick({'near': before + offset, 'wild': np.array(anything)}.get(kind), dt)
            if sent is not None:
                assert running and ((lower <= sent) & (sent <= upper)).all()
                assert (np.abs(sent - before) <= top_speed * (dt + 1e-6) + 1e-9).all()
