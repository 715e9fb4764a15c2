import numpy as np
import pyarrow
import pytest
from rehearsal import Rehearsal

from hivla_ros.contract.settings import GateSettings
from hivla_ros.contract.topics import TICK
from hivla_ros.control.controller import Target
from hivla_ros.control.gate import Gate
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.files import load_rig
from hivla_ros.rig.kinematics import PlanarKinematics

RIG = load_rig()
GENTLE = 0.25  # m/s


def reaching(left, right=None):
    """A pose from each grasp point and pitch. An arm with none stays at its start."""
    pose = RIG.start_pose.reshape(2, 7)
    for row, arm, place in zip(pose, RIG.arms.values(), (left, right), strict=True):
        if place:
            row[:6] = PlanarKinematics(arm).inverse(np.array(place))
    return pose.ravel()


def shifted(dz=0.0, closer=0.0):
    arms = {
        side: arm.model_copy(
            update={'position': tuple(np.add(arm.position, (sign * closer, 0, dz)))}
        )
        for (side, arm), sign in zip(RIG.arms.items(), (1, -1), strict=True)
    }
    return RIG.model_copy(update={'arms': arms})


def touching(twin):
    """The pairs of an arm's link and the table, or of two arms' links, that touch."""
    model = twin.model
    pairs = [
        sorted(model.body(model.geom_bodyid[g]).name for g in geoms)
        for geoms in twin.data.contact.geom
    ]
    return [(a, b) for a, b in pairs if a.endswith('link') and (b == 'world' or b.endswith('link'))]


def drive(rehearsal, pose, seconds):
    """Returns all that touched, and the speed of the left fingertip at the first touch."""
    chain, touched, speed = Chain(RIG), set(), None
    rehearsal.head_for(pose)
    for _ in range(round(seconds / TICK)):
        before = chain.fingertips(rehearsal.twin.joints)[0]
        rehearsal.tick()
        touched |= set(touching(rehearsal.twin))
        if touched and speed is None:
            speed = np.linalg.norm(chain.fingertips(rehearsal.twin.joints)[0] - before) / TICK
    return touched, speed


def test_a_target_just_under_the_table_slides_along_it():
    rehearsal = Rehearsal()
    rehearsal.acquire()
    drive(rehearsal, reaching((-0.2, 0.25, 0.1, 1.4)), 2)
    for y in np.linspace(0.25, 0.3, 5):
        drive(rehearsal, reaching((-0.2, y, -0.01, 1.4)), 0.4)
    status, tip = rehearsal.arms.status(), Chain(RIG).fingertips(rehearsal.gate.goal)[0]
    assert status.state == 'running' and status.limited and status.near[0].what == 'table'
    assert tip[1] == pytest.approx(0.3, abs=0.015) and -0.003 < tip[2] < 0.003


@pytest.mark.parametrize('error', [0.0, 0.01])
def test_a_dive_into_the_table_is_stopped_even_if_the_rig_file_is_a_centimetre_off(error):
    rehearsal = Rehearsal(real_rig=shifted(dz=-error))
    rehearsal.acquire()
    drive(rehearsal, reaching((-0.2, 0.27, 0.25, 1.4)), 2)
    touched, speed = drive(rehearsal, reaching((-0.2, 0.27, -0.15, 1.4)), 2)
    assert 'collision of the left fingers and the table' in rehearsal.gate.reason
    assert all('finger' in link for link, _ in touched) and (speed or 0) < GENTLE
    assert rehearsal.register('shoulder', 'Torque_Enable') == 1


@pytest.mark.parametrize('error', [0.0, 0.01])
def test_a_press_on_the_table_arrives_slowly_and_only_with_the_fingers(error):
    rehearsal = Rehearsal(real_rig=shifted(dz=-error))
    rehearsal.acquire()
    drive(rehearsal, reaching((-0.2, 0.27, 0.25, 1.4)), 2)
    touched, speed = drive(rehearsal, reaching((-0.2, 0.27, -0.02, 1.4)), 2)
    assert touched and all('finger' in link for link, _ in touched) and speed < GENTLE


@pytest.mark.parametrize('error', [0.0, 0.01])
@pytest.mark.parametrize('sweep', [(0.02, -0.02, 0.3, 0.0), (0.1, -0.02, 0.3, 0.0)])
def test_one_arm_never_strikes_the_other(error, sweep):
    rehearsal = Rehearsal(real_rig=shifted(closer=error))
    rehearsal.acquire()
    right = (-0.1, -0.02, 0.3, 0.0)
    drive(rehearsal, reaching((-0.2, 0.35, 0.3, 0.0), right), 2)
    drive(rehearsal, reaching((sweep[0] - 0.08, 0.3, 0.3, 0.0), right), 1)
    touched, _ = drive(rehearsal, reaching(sweep, right), 2)
    assert not touched and 'collision of the left and right arms' in rehearsal.gate.reason


@pytest.mark.parametrize('state', ['running', 'teleop'])
@pytest.mark.parametrize('table_height', [0.0, 0.02])
def test_fifty_human_handovers_raise_no_fault(real_data, state, table_height):
    """The second table is where these episodes' own simulator has it, relative to the bases."""
    path = real_data / 'aloha-sim-transfer-cube-50-episodes/episodes.arrow'
    table = pyarrow.ipc.open_stream(path).read_all()
    rig = RIG.model_copy(update={'table_height': table_height})
    actions, states = (np.array(table[key].to_pylist()) for key in ('action', 'observation.state'))
    for values in (actions, states):
        values[:, 6::7] = rig.arms['left'].gripper.angle(values[:, 6::7])
    gate = Gate(rig, GateSettings())
    for number, (asked, seen) in enumerate(
        zip(np.split(actions, 50), np.split(states, 50), strict=True)
    ):
        assert not gate.checker.problem(asked)
        now = 10.0 * number
        gate.release()
        gate.measure(seen[0], now)
        _, epoch = gate.acquire(now, state)
        for target, pose in zip(asked, seen, strict=True):
            now += TICK
            # The recorded arms followed the unlimited action. Ours lag our command just as much.
            gate.measure(
                np.where(gate.checker.arm, gate.goal + pose - target, pose), now, np.full(14, now)
            )
            gate.submit(Target(epoch, now, target), now)
            gate.watch(now)
        assert gate.state == state, (number, gate.reason)
