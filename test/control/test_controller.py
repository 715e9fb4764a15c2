import numpy as np
import pytest

from hivla_ros.contract.events import Subgoal
from hivla_ros.contract.settings import ControllerSettings, GateSettings
from hivla_ros.control.blending import Chunk
from hivla_ros.control.checker import Checker
from hivla_ros.control.controller import Controller
from hivla_ros.control.timing import TickMeter, due_at
from hivla_ros.rig.files import load_rig

RIG = load_rig()
START = RIG.start_pose
STILL = np.tile(START, (50, 1))
REACHING_DOWN = np.linspace(START, np.tile([0, 0.7, 0.3, 0, 0.5, 0, 1], 2), 50)
FIRST, SECOND = Subgoal(epoch='e', id=1, command='a'), Subgoal(epoch='e', id=2, command='b')


@pytest.fixture
def controller():
    controller = Controller(ControllerSettings(), Checker(RIG, GateSettings()))
    controller.follow(FIRST, 0.0)
    controller.accept(FIRST.tag, Chunk(STILL, 0.0, 25))
    return controller


def test_a_new_command_flushes_old_chunks_and_drops_late_ones(controller):
    controller.follow(SECOND, 0.1)
    controller.accept(FIRST.tag, Chunk(STILL, 0.08, 25))
    assert controller.tick(0.12).positions is None
    controller.accept(SECOND.tag, Chunk(STILL + 0.125, 0.12, 25))
    assert controller.tick(0.14).positions == pytest.approx(START + 0.125)


def test_a_renewal_keeps_the_chunks_and_a_target_shows_its_observations_age(controller):
    controller.follow(FIRST, 0.9)
    target = controller.tick(1.5)
    assert (target.positions.tolist(), target.observed_at) == (START.tolist(), 0.0)


def test_an_expired_lease_is_a_fault_and_then_silence(controller):
    assert 'planner' in controller.tick(1.1).reason
    assert controller.tick(1.12) is None


@pytest.mark.parametrize(
    ('rows', 'cause'),
    [
        (np.vstack([STILL, START * np.nan]), 'NaN'),
        (np.ones((5, 3)), 'shape'),
        (STILL[:1], 'no time'),
        (np.vstack([STILL, START + 1]), 'jump'),
        (REACHING_DOWN, 'collision'),
    ],
)
def test_a_chunk_that_is_bad_anywhere_is_never_played(controller, rows, cause):
    controller.accept(FIRST.tag, Chunk(rows, 0.1, 25))
    assert cause in controller.tick(0.12).reason


def test_only_a_target_just_ahead_of_a_tick_is_held_back():
    assert [due_at(time) for time in (0.018, 0.0205, 0.03)] == pytest.approx([0.02, 0.0205, 0.03])


def test_the_meter_counts_late_and_absent_ticks_but_not_pauses_between_owners():
    meter = TickMeter()
    for epoch, time in [('a', 0.001), ('a', 0.035), ('a', 0.081), ('b', 5.001)]:
        meter.record(epoch, time)
    report = meter.take_report()
    assert report.missed == 3
    assert report.lateness == pytest.approx([0.001, 0.015, 0.001, 0.001])
