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

    def __init__(self, pose=START, state='running'):
        self.gate, self.pose, self.now = Gate(RIG, LIMITS), pose.copy(), 0.0
        self.state = state
        self.acquire()

    def acquire(self):
        self.gate.measure(self.pose, self.now)
        granted, text = self.gate.acquire(self.now, self.state)
        self.epoch = text if granted else getattr(self, 'epoch', '')
        return granted

    def tick(self, positions, dt=TICK, age=0.0, follows=True):
        self.now += dt
        self.gate.measure(self.pose, self.now, efforts=np.full(14, self.now))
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
        (START[:7], 0, 'shape'),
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


def test_a_lease_that_never_reaches_the_controller_names_the_planner_too():
    bench = Bench()
    bench.gate.measure(START, 1.1)
    bench.gate.watch(1.1)
    assert bench.gate.latched and 'planner and controller' in bench.gate.reason


def test_a_silent_controller_is_a_fault_within_a_tenth_of_a_second():
    bench = Bench()
    bench.tick(START)
    for wait, state in [(0.07, 'running'), (0.1 - TICK + 1e-3, 'fault')]:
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


def test_lost_joint_states_are_a_fault_within_a_tenth_of_a_second():
    bench = Bench()
    bench.tick(START)
    lost_at, sent_at = bench.now, bench.now
    for step in range(1, 6):
        now = lost_at + step * TICK
        if bench.gate.submit(Target(bench.epoch, now, START), now) is not None:
            sent_at = now
    assert sent_at - lost_at < 0.1 and 'joint states' in bench.gate.reason


def test_a_lost_camera_is_a_fault_within_three_tenths_of_a_second_but_not_in_teleop():
    for state, outcome in [('running', 'fault'), ('teleop', 'teleop')]:
        bench = Bench(state=state)
        bench.gate = Gate(RIG, LIMITS, cameras=['cam_high', 'cam_low'])
        bench.gate.saw_picture('cam_high', 0.0)
        assert 'cam_low' in bench.gate.obstacle(0.0) or 'joint states' in bench.gate.obstacle(0.0)
        bench.gate.saw_picture('cam_low', 0.0)
        assert bench.acquire()
        for tick in range(14):
            assert bench.gate.state == state, tick
            bench.gate.saw_picture('cam_high', bench.now)
            bench.tick(START)
        assert bench.gate.state == outcome and ('cam_low' in bench.gate.reason) == (
            state == 'running'
        )


def test_frozen_readings_are_a_fault_and_never_become_a_command():
    bench, frozen = Bench(), np.zeros(14)
    while bench.gate.state == 'running':
        bench.now += TICK
        bench.gate.measure(START, bench.now, frozen)
        bench.gate.submit(Target(bench.epoch, bench.now, moved(WAIST, 0.7)), bench.now)
        assert bench.gate.watch(bench.now) is None and bench.now < 0.3
    assert 'left arm are frozen' in bench.gate.reason


def test_a_blocked_arm_is_relieved_and_a_stalled_gripper_keeps_its_grip():
    bench, target = Bench(), moved(GRIPPER, -1.0, moved(WAIST, 0.6))
    sent = []
    while bench.now < 1:
        sent += [bench.tick(target, follows=False), bench.gate.watch(bench.now)]
    sent = np.array([command for command in sent if command is not None])
    assert 'left_waist' in bench.gate.status().reason
    assert np.abs(np.diff(sent[:, WAIST])).max() <= LIMITS.max_speed * TICK + 1e-9
    assert abs(sent[-1, WAIST]) < 1e-3 and sent[-1, GRIPPER] < START[GRIPPER] - 0.8
    bench.gate.resume()
    bench.acquire()
    assert bench.tick(None)[GRIPPER] == sent[-1, GRIPPER]


def test_a_slow_push_against_something_is_noticed_long_before_the_full_error():
    bench = Bench()
    while bench.gate.state == 'running' and bench.now < 3:
        bench.tick(moved(WAIST, 0.1 * bench.now), follows=False)
        bench.gate.watch(bench.now)
    assert 'left_waist is 0.1' in bench.gate.reason


def test_a_sagging_arm_sinks_no_further_at_each_start():
    bench = Bench()
    bench.tick(START)
    for _ in range(3):
        bench.pose = moved(SHOULDER, 0.04, bench.gate.goal)
        bench.gate.release()
        bench.acquire()
    assert bench.gate.goal[SHOULDER] == START[SHOULDER]


def test_an_arm_asleep_outside_its_range_comes_back_gently():
    asleep = moved(SHOULDER, -1.09)
    bench = Bench(asleep)
    assert 0 < bench.tick(asleep)[SHOULDER] - asleep[SHOULDER] <= LIMITS.max_speed * TICK


offsets = st.lists(st.floats(-0.9, 0.9) | st.sampled_from([0.7, -0.7]), min_size=14, max_size=14)
wild = st.lists(st.floats(), min_size=13, max_size=14)
others = ['wild', 'rest', 'stop', 'restart', 'restart', 'teleop', 'blocked', 'glitch', 'release']
events = st.tuples(st.sampled_from(['near'] * 6 + others), offsets, wild, st.floats(0, 0.05))


@given(st.lists(events, max_size=25))
def test_whatever_arrives_what_is_sent_is_finite_in_range_slow_and_clear(sequence):
    bench, (lower, upper) = Bench(), np.array(list(RIG.limits.values())).T
    gate, last = bench.gate, START
    for kind, offset, anything, dt in sequence:
        if kind in ('stop', 'release'):
            getattr(gate, kind)()
        elif kind in ('restart', 'teleop'):
            gate.resume()
            bench.state = 'running' if kind == 'restart' else kind
            if bench.acquire():
                # Each joint starts where it is, or from a goal in force that is near enough.
                assert ((gate.goal == last) | (gate.goal == bench.pose)).all()
                last, arm = gate.goal, gate.checker.arm
                assert (np.abs(last - bench.pose) < gate.joints.lasting_limit)[arm].all()
        speed = LIMITS.teleop_speed if gate.state == 'teleop' else LIMITS.max_speed
        for _ in range(8):
            if kind == 'glitch' and len(anything) == 14:
                gate.measure(np.array(anything), bench.now)
            wanted = {'near': last + offset, 'blocked': last + offset, 'wild': np.array(anything)}
            was_owned = gate.is_owned
            sent = bench.tick(wanted.get(kind), dt, follows=kind != 'blocked')
            assert sent is None or was_owned
            if sent is not None:
                clearances = gate.checker.clearances
                assert (clearances.of(sent[None]) >= clearances.floors - 1e-9).all()
            for command in (sent, gate.watch(bench.now)):
                if command is not None:
                    top = np.tile(
                        [speed if sent is not None else LIMITS.teleop_speed] * 6 + [GRIPPER_SPEED],
                        2,
                    )
                    assert ((lower <= command) & (command <= upper)).all()
                    assert (np.abs(command - last) <= top * (dt + 1e-5) + 1e-9).all()
                    last = command
