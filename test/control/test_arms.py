import numpy as np
import pytest
from rehearsal import Rehearsal

from hivla_ros.contract.events import Hands
from hivla_ros.contract.topics import TICK
from hivla_ros.control.glide import SLOW
from hivla_ros.control.teleop import Teleop
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.expert import ScriptedExpert
from hivla_ros.sim.tasks import PLACEMENTS

RIG = load_rig()
START, ARM = RIG.start_pose, np.tile([True] * 6 + [False], 2)


def offered(rehearsal):
    assert rehearsal.arms.take_over()[0]
    rehearsal.source = None
    rehearsal.until(lambda: 'close their grippers' in rehearsal.gate.reason)


def test_parked_arms_lie_still_until_asked_and_then_rise_slowly():
    rehearsal = Rehearsal(twin__parked=True)
    rehearsal.wait(1)
    assert rehearsal.arms.status().parked and not any(
        port.writes for port in rehearsal.ports.values()
    )
    answers = []
    rehearsal.arms.acquire(answers.append)
    speeds = []
    while not answers:
        speeds.append(np.abs(rehearsal.twin.velocities[ARM]).max())
        rehearsal.tick()
    assert answers[0][0] and max(speeds) < 1.2 * SLOW
    assert np.abs(rehearsal.twin.joints - START).max() < 0.05


def test_a_stop_on_the_way_up_holds_and_answers_the_caller():
    rehearsal, answers = Rehearsal(twin__parked=True), []
    rehearsal.arms.acquire(answers.append)
    rehearsal.wait(2.5)
    rehearsal.arms.stop()
    rehearsal.wait(0.3)
    rehearsal.arms.resume()
    assert answers == [(False, 'Stopped by the operator.')]
    assert np.ptp(rehearsal.wait(1), axis=0).max() < 0.01


def test_a_takeover_brings_the_leaders_and_passes_control_with_no_jump():
    rehearsal = Rehearsal()
    rehearsal.acquire()
    pose = np.where(ARM, START + np.tile([0.8, 0, 0, 0, 0.4, 0, 0], 2), [0.65] * 7 + [1.6] * 7)
    rehearsal.head_for(pose)
    rehearsal.wait(1.5)
    offered(rehearsal)
    leaders = rehearsal.cell.leaders
    assert np.abs(leaders['left'].positions[:6] - pose[:6]).max() < 0.05
    assert rehearsal.arms.status().taken_over and not rehearsal.acquire()[0]
    assert np.ptp(rehearsal.wait(1), axis=0).max() < 0.01 and rehearsal.gate.state == 'holding'

    leaders['left'].hand[0] = pose[0] + 0.5
    rehearsal.cell.operator.step = lambda now: None  # This hand pulls as soon as it can.
    rehearsal.cell.operator.hear(Hands(opening=0))
    rehearsal.until(lambda: 'left_waist back' in rehearsal.gate.reason)
    leaders['left'].hand[0] = pose[0] + 0.2
    rehearsal.until(lambda: rehearsal.gate.state == 'teleop')
    teleop = Teleop(RIG, rehearsal.readings[1].positions, rehearsal.gate.goal, rehearsal.now)
    rehearsal.epoch = rehearsal.gate.epoch
    rehearsal.source = lambda: teleop.target(rehearsal.readings[1].positions, rehearsal.now)
    poses = rehearsal.wait(1.5)
    assert np.abs(np.diff(poses, axis=0)).max() < SLOW * TICK
    assert poses[-1, 0] == pytest.approx(pose[0] + 0.2, abs=0.01)
    assert poses[-1, 6] < 0.7 and poses[-1, 13] > 1.55, 'each gripper stays as it was'
    rehearsal.cell.operator.hear(Hands(opening=1))
    assert rehearsal.wait(1)[-1, 6] > 1.55
    assert rehearsal.arms.hand_back()[0] and rehearsal.acquire()[0]


def test_a_leader_that_meets_resistance_is_let_go():
    rehearsal = Rehearsal()
    rehearsal.arms.take_over()
    rehearsal.until(lambda: rehearsal.leader.sent('joint_group'))
    rehearsal.wait(1)
    rehearsal.inject('blocked', 'leader_left')
    rehearsal.until(lambda: rehearsal.gate.latched)
    assert 'resistance' in rehearsal.gate.reason and not rehearsal.arms.status().taken_over
    assert all(leader.limp.all() for leader in rehearsal.cell.leaders.values())


def test_a_leader_whose_gripper_merely_lies_closed_is_not_dropped():
    rehearsal = Rehearsal()
    for leader in rehearsal.cell.leaders.values():
        leader.positions[-1] = leader.gripper.closed
        step = leader.step
        leader.step = lambda dt, s=step, arm=leader: (
            s(dt),
            arm.positions.put(-1, arm.gripper.closed),
        )
    offered(rehearsal)
    rehearsal.wait(1)
    assert rehearsal.gate.state == 'holding' and not rehearsal.cell.leaders['left'].limp[0]


def test_a_rival_publisher_is_refused_at_first_and_a_fault_later():
    rehearsal = Rehearsal()
    rehearsal.acquire()
    rehearsal.left.stranger = '/follower_left/commands/joint_group'
    rehearsal.until(lambda: rehearsal.gate.latched, 0.2)
    rehearsal.arms.resume()
    assert 'already commands' in rehearsal.acquire()[1] and not rehearsal.arms.park()[0]


def test_shadow_mode_runs_the_gate_and_writes_nothing():
    rehearsal = Rehearsal(shadow=True, twin__parked=True)
    assert rehearsal.acquire()[0]
    rehearsal.head_for(START)
    rehearsal.wait(2)
    assert rehearsal.gate.state == 'running' and np.allclose(rehearsal.gate.goal, START, atol=0.01)
    for control in ('home', 'park', 'relax', 'reboot', 'take_over'):
        assert not getattr(rehearsal.arms, control)()[0]
    rehearsal.wait(0.5)
    assert not any(port.writes for port in rehearsal.ports.values())


def test_a_gripper_far_outside_its_stops_asks_for_calibration():
    arms = {
        side: arm.model_copy(
            update={'gripper': arm.gripper.model_copy(update={'closed': -0.6, 'open': 0.4})}
        )
        for side, arm in RIG.arms.items()
    }
    rehearsal = Rehearsal(RIG.model_copy(update={'arms': arms}), real_rig=RIG)
    assert 'left_gripper reads 1.62' in rehearsal.acquire()[1]


def test_an_ordinary_grasp_raises_no_alarm():
    rehearsal, step = Rehearsal(), PLACEMENTS['put the red cube in the blue cup']
    rehearsal.acquire()
    expert = ScriptedExpert(rehearsal.twin)
    rehearsal.source = lambda: expert.plan(step).chunk[2]
    rehearsal.until(lambda: rehearsal.twin.holder('red cube'))
    rehearsal.source = lambda: None
    rehearsal.wait(3)
    assert rehearsal.gate.state == 'running' and rehearsal.twin.holder('red cube')


def test_a_takeover_moves_no_follower_when_one_is_folded_on_purpose():
    rehearsal = Rehearsal()
    rehearsal.acquire()
    rehearsal.head_for(np.r_[RIG.parked_pose[:6], 0.7, START[7:] + 0.3][:14].clip(max=1.6))
    before = rehearsal.wait(2)[-1]
    offered(rehearsal)
    assert RIG.parked(before).tolist() == [True, False]
    assert np.abs(rehearsal.twin.joints - before).max() < 0.02


def test_a_gate_that_starts_latched_still_learns_the_goal_and_the_grip_with_no_write():
    before = Rehearsal()
    before.acquire()
    before.head_for(np.where(ARM, START + 0.1, 0.7))
    before.wait(0.6)
    after = Rehearsal(cell=before.cell, gate__start_latched=True)
    after.now = before.now
    after.wait(0.3)
    assert after.gate.latched and not after.left.writes
    assert after.gate.goal == pytest.approx(before.gate.goal, abs=0.002)
