"""Movement phrases on the twin, through the controller and the gate."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rehearsed_agent import COMMAND, episode

from hivla_ros.agent import loop_events as loop
from hivla_ros.agent.senses import Body, Senses
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import Fault, GateStatus, Leg, Subgoal
from hivla_ros.contract.settings import Settings
from hivla_ros.control.checker import Checker
from hivla_ros.control.controller import Controller
from hivla_ros.control.glide import SLOW
from hivla_ros.control.reaching import SPEED, Reacher, pose_at
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.movements import Movement
from hivla_ros.sim.twin import Twin

LOW = (0, 0.2, 0.35, 0, 0.85, 0)


@pytest.fixture(scope='module')
def twin(rig):
    return Twin(rig)


def tips(twin):
    return Chain(twin.rig).fingertips(twin.joints)


@pytest.mark.parametrize(
    ('phrase', 'shifts'),
    [
        ('left arm: move up 3 cm', [(0, 0, 0.03), (0, 0, 0)]),
        ('Right arm forward 2 cm, then left 5 mm', [(0, 0, 0), (-0.005, 0.02, 0)]),
        ('left arm: down 10 cm; right arm: tilt back 20 degrees', [(0, 0, -0.1), (0, 0, 0)]),
    ],
)
def test_a_movement_is_a_whole_task_and_is_exact(twin, phrase, shifts):
    run = episode(twin)
    start = tips(twin)
    status = run.run(phrase)
    assert (status.outcome, status.commands) == ('done', (phrase,)) and not run.methods
    np.testing.assert_allclose(tips(twin) - start, shifts, atol=5e-4)


def test_a_turn_keeps_the_fingertips_in_place_and_a_gripper_closes(twin):
    run, chain = episode(twin), Chain(twin.rig)
    before = chain.frames(twin.joints)[0, -1, :3, 0]
    assert run.run('left arm: rotate clockwise 10 degrees, close the gripper').outcome == 'done'
    after = chain.frames(twin.joints)[0, -1, :3, 0]
    turned = np.arctan2(after[1], after[0]) - np.arctan2(before[1], before[0])
    assert np.degrees(turned) == pytest.approx(-10, abs=0.5)
    assert twin.joints[6] == pytest.approx(twin.rig.arms['left'].gripper.closed, abs=0.05)


@pytest.mark.parametrize(
    ('pose', 'phrase', 'message'),
    [
        (None, 'move left 3 cm', 'Which arm? Say "left arm: move left 3 cm"'),
        (None, 'left arm: stay still', 'moves nothing'),
        (None, 'middle arm: up 3 cm', 'no middle arm'),
        (None, 'left arm: up 6 cm, then up 6 cm', 'at most 10 cm'),
        (None, 'left arm: rotate clockwise 50 degrees', '45 degrees'),
        (None, 'left arm: ' + ' then '.join(['up 1 mm'] * 5), 'at most 4 steps'),
        (LOW, 'left arm: down 10 cm', 'collision of the left fingers and the table'),
        ((0, 0.6, -1.2, 0, -0.6, 0), 'left arm: up 10 cm', 'cannot reach'),
        ('parked', 'left arm: up 3 cm', 'Call `home`'),
    ],
)
def test_a_refused_movement_never_takes_the_gate(twin, pose, phrase, message):
    joints = twin.rig.parked_pose if pose == 'parked' else twin.rig.start_pose
    joints[:6] = pose if isinstance(pose, tuple) else joints[:6]
    run = episode(twin, joints=joints)
    status = run.run(phrase)
    assert status.outcome == 'refused' and message in status.reason
    assert not status.commands and run.roughness is None


def test_in_mid_task_the_arm_at_work_moves_keeps_its_grip_and_the_task_goes_on(twin):
    run, seen = episode(twin), []
    senses = Senses(twin.rig, lambda: None)

    def operator():
        holder = twin.holder('red cube')
        if not seen and twin.position('red cube')[2] > 0.07:
            run.send(loop.TypedCommand('move up 20 cm'))
            assert 'at most 10 cm' in run.status.reason and run.status.commands == (COMMAND,)
            assert senses.holders(run.body()) == [holder]
            run.send(loop.TypedCommand('move up 3 cm'))
        if len(run.status.commands) == 2:
            seen.append((holder, twin.position('red cube')))

    status = run.run('a task', operator)
    [holder] = {holder for holder, _ in seen}
    assert status.commands == (COMMAND, f'{holder} arm: move up 3 cm', COMMAND)
    np.testing.assert_allclose(seen[-1][1] - seen[15][1], (0, 0, 0.03), atol=1e-3)
    assert status.outcome == 'done' and twin.placed() == {'red cube': 'blue cup'}
    assert [step.command for step in run.history] == [COMMAND]


def test_an_arm_that_is_held_back_is_reported(twin):
    run = episode(twin)
    twin.block('left_elbow')
    status = run.run('left arm: up 2 cm')
    twin.block(None)
    assert status.outcome == 'failed' and 'left arm stopped' in status.reason


def test_a_movement_does_not_go_on_after_a_takeover(twin):
    run = episode(twin)

    def operator():
        for taken in (True, False) if twin.time > 0.6 else ():
            run.send(
                GateStatus(state='holding', reason='', epoch='', latched=False, taken_over=taken)
            )

    status = run.run('left arm: up 5 cm', operator)
    assert status.outcome == 'stopped' and len(status.commands) == 1


@given(st.tuples(*[st.floats(-0.057, 0.057)] * 3), st.tuples(*[st.floats(-0.3, 0.3)] * 6))
def test_a_path_is_refused_or_else_straight_slow_and_clear(rig, shift, offset):
    start, settings = rig.start_pose, Settings().gate
    start[:7] = *np.add(LOW, offset), 0.7
    try:
        legs = Reacher(rig, settings).legs(start, [[Movement('left', shift)]])
    except BadInputError:
        return
    path = np.array([pose_at(legs, t) for t in np.arange(0, legs[0].seconds + 0.1, 0.05)])
    moved = Chain(rig).fingertips(path)[:, 0] - Chain(rig).fingertips(start)[0]
    np.testing.assert_allclose(moved[-1], shift, atol=3e-4)
    assert (
        np.linalg.norm(np.cross(moved, shift), axis=1).max() <= 5e-4 * np.linalg.norm(shift) + 1e-9
    )
    assert np.linalg.norm(np.diff(moved, axis=0), axis=1).max() < 1.1 * SPEED * 0.05
    assert np.abs(np.diff(path, axis=0)).max() <= SLOW * 0.05
    np.testing.assert_allclose(path[:, 6:], np.broadcast_to(start[6:], path[:, 6:].shape))


@pytest.mark.parametrize('end', [[0.0] * 3, [2.0] * 14])
def test_the_controller_checks_a_path_as_it_does_a_chunk(rig, end):
    controller = Controller(Settings().controller, Checker(rig, Settings().gate))
    leg = Leg(poses=[rig.start_pose.tolist(), end], seconds=1)
    controller.follow(Subgoal(epoch='e', id=1, command='up', legs=[leg]), 0)
    assert isinstance(controller.tick(0), Fault)


@pytest.mark.parametrize(
    ('opening', 'speed', 'current', 'words'),
    [
        (0.3, 0, 300, 'holds something, and is 30% open'),
        (0.3, 2, 300, 'is open and empty'),
        (0.3, 0, 10, 'is open and empty'),
        (0.0, 0, 300, 'is shut and empty'),
    ],
)
def test_a_grip_is_felt_only_when_a_gripper_stalls_and_presses(rig, opening, speed, current, words):
    pose, goal, stops = rig.start_pose, rig.start_pose, rig.arms['left'].gripper
    pose[6], goal[6] = stops.angle(opening), stops.closed
    body = Body(pose, goal, np.full(14, speed), np.full(14, -current))
    left, right = Senses(rig, lambda: body).contacts(body)
    assert words in left and 'right gripper is open and empty' in right
