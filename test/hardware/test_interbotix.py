"""The traps of the Interbotix driver, on a model of that driver. See docs/drivers.md."""

import mujoco
import numpy as np
import pytest
from rehearsal import Rehearsal

from hivla_ros.contract.topics import TICK
from hivla_ros.control.glide import SLOW
from hivla_ros.control.teleop import Teleop
from hivla_ros.hardware.xs_port import GRAVITY_COMPENSATION
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.xs_servo_bank import CURRENT_BASED_POSITION, to_angle

RIG = load_rig()
START, ARM = RIG.start_pose, np.tile([True] * 6 + [False], 2)
TURNED = START + np.eye(14)[0] * 0.8


def running(**settings):
    rehearsal = Rehearsal(**settings)
    assert rehearsal.acquire()[0]
    return rehearsal


def do(rehearsal, service, **fields):
    """As another program would."""
    rehearsal.left.driver.request(service, **fields)
    rehearsal.wait(0.5)


def engage(rehearsal):
    assert rehearsal.arms.take_over()[0]
    rehearsal.source = None
    rehearsal.until(lambda: rehearsal.gate.state == 'teleop')


def test_trap_1_nothing_unfit_reaches_the_driver():
    rehearsal = running()
    rehearsal.left.log.clear()
    for goal in (START * np.nan, np.r_[START[:6], np.inf, START[7:]]):
        rehearsal.arms.send(goal, rehearsal.now)
    assert not rehearsal.left.writes
    rehearsal.arms.send(START + 9, rehearsal.now)
    (command,) = rehearsal.left.sent('joint_group')
    assert command['name'] == 'arm' and len(command['cmd']) == 6 and max(command['cmd']) < np.pi


def test_the_modelled_driver_punishes_what_the_real_one_does():
    rehearsal = Rehearsal()
    do(rehearsal, 'joint_group', name='arm', cmd=[0, np.nan, 1.16, 0, -0.3, 0])
    assert rehearsal.twin.joints[1] == pytest.approx(0, abs=0.02)
    do(rehearsal, 'joint_single', name='gripper', cmd=1.2)
    assert to_angle(rehearsal.register('gripper', 'Goal_Position')) == 0
    before = rehearsal.twin.joints[1]
    do(rehearsal, 'set_operating_modes', cmd_type='group', name='arm', mode='position')
    assert rehearsal.twin.joints[1] > before + 0.002, 'the shoulder sinks while it is limp'
    do(rehearsal, 'joint_group', name='arms', cmd=[0] * 6)
    assert 'is silent' in rehearsal.gate.obstacle(rehearsal.now)


def test_trap_2_each_owner_starts_from_where_the_arm_is():
    rehearsal = running()
    rehearsal.arms.stop()
    do(rehearsal, 'joint_group', name='arm', cmd=TURNED[:6])
    rehearsal.arms.resume()
    rehearsal.acquire()
    rehearsal.left.log.clear()
    rehearsal.source = lambda: START + np.eye(14)[0] * 0.1
    rehearsal.wait(1)
    waist = [0.8] + [command['cmd'][0] for command in rehearsal.left.sent('joint_group')]
    assert np.abs(np.diff(waist)).max() <= 2 * TICK + 1e-6 and waist[-1] == pytest.approx(
        0.1, abs=0.01
    )


def test_trap_3_a_stop_a_fault_and_a_restart_hold_and_torque_goes_off_only_when_parked():
    rehearsal = running()
    rehearsal.head_for(np.where(ARM, TURNED, 0.7))
    rehearsal.wait(1.5)
    rehearsal.arms.stop()
    rehearsal.left.log.clear()
    assert rehearsal.arms.relax() == (False, 'The arms would fall. Call `park` first.')
    grip = rehearsal.gate.goal[6]
    rehearsal.restart_arms()
    assert np.ptp(rehearsal.wait(1), axis=0).max() < 0.01 and not rehearsal.left.writes
    assert rehearsal.gate.goal[6] == pytest.approx(grip, abs=0.002)
    assert rehearsal.arms.park()[0] and not rehearsal.arms.relax()[0]
    rehearsal.until(lambda: rehearsal.gate.reason == 'parked')
    assert not rehearsal.left.sent('torque_enable') and rehearsal.twin.joints[6] < 0.75
    assert rehearsal.arms.relax()[0]
    assert np.ptp(rehearsal.wait(1), axis=0).max() < 0.03
    assert rehearsal.register('shoulder', 'Torque_Enable') == 0


def test_trap_3_a_raised_arm_never_has_its_mode_changed():
    rehearsal = Rehearsal()
    rehearsal.left.driver.modes['arm'] = 'ext_position', 'velocity'
    granted, reason = rehearsal.acquire()
    assert not granted and 'would let it drop' in reason and not rehearsal.left.writes


def test_trap_3_if_parking_fails_the_arms_go_on_holding():
    rehearsal = Rehearsal()
    rehearsal.inject('blocked', 'right_shoulder')
    rehearsal.arms.park()
    rehearsal.until(lambda: rehearsal.gate.latched)
    assert 'right_shoulder' in rehearsal.gate.reason and not rehearsal.arms.relax()[0]
    assert not any(port.sent('torque_enable') for port in rehearsal.ports.values())


def test_trap_4_leaders_end_up_free_after_their_modes_are_set():
    rehearsal = Rehearsal(twin__operator='expert')
    for port in rehearsal.ports.values():
        port.absent.add(GRAVITY_COMPENSATION)
    rehearsal.leader.driver.modes['arm'] = 'pwm', 'velocity'
    engage(rehearsal)
    assert rehearsal.leader.sent('set_operating_modes')
    assert not any(
        registers['Torque_Enable'] for registers in rehearsal.leader.driver.bank.registers
    )


def test_trap_5_no_angle_reaches_the_gripper_before_its_mode_is_read_back():
    rehearsal = running()
    rehearsal.wait(0.1)
    order = [name for name, fields in rehearsal.left.log if fields['name'] == 'gripper']
    set_at = order.index('set_operating_modes')
    assert order[set_at + 1 : order.index('joint_single')][:2] == [
        'get_robot_info',
        'get_motor_registers',
    ]
    assert rehearsal.register('gripper', 'Operating_Mode') == CURRENT_BASED_POSITION


def test_trap_5_a_driver_that_was_restarted_is_set_up_again():
    rehearsal = running()
    rehearsal.arms.release()
    do(rehearsal, 'set_operating_modes', cmd_type='single', name='gripper', mode='linear_position')
    rehearsal.acquire()
    assert rehearsal.left.driver.modes['gripper'][0] == 'current_based_position'


def test_trap_6_gripper_commands_are_few_and_a_busy_driver_raises_no_alarm():
    rehearsal = running()
    rehearsal.wait(1)
    assert len(rehearsal.left.sent('joint_single')) == 1
    rehearsal.source = lambda: np.where(ARM, START, 1.1 + 0.4 * np.sin(6 * rehearsal.now))
    rehearsal.wait(2)
    for _ in range(5):
        rehearsal.arms.send(np.where(ARM, START, rehearsal.gate.goal + 0.01), rehearsal.now)
    assert (
        90 < len(rehearsal.left.sent('joint_single')) <= 101 and rehearsal.gate.state == 'running'
    )


@pytest.mark.parametrize('first_lost', ['waist', 'gripper'])
def test_trap_7_minus_pi_is_never_believed(first_lost):
    rehearsal = running()
    rehearsal.head_for(TURNED)
    rehearsal.wait(0.1)
    rehearsal.inject('bus_error', f'left_{first_lost}')
    assert rehearsal.until(lambda: rehearsal.gate.latched) <= 0.1 + 1e-6
    assert 'follower_left cannot read its bus' in rehearsal.gate.reason
    assert np.abs(rehearsal.wait(0.5) - START).max() < 0.4


def test_trap_7_minus_pi_from_a_leader_is_not_passed_on():
    rehearsal = Rehearsal(twin__operator='expert')
    engage(rehearsal)
    rehearsal.inject('bus_error', 'leader_left_wrist_rotate')
    while not rehearsal.gate.latched:
        rehearsal.tick()
        assert rehearsal.readings[1] is None or rehearsal.readings[1].positions.min() > -2
    assert 'leader_left cannot read its bus' in rehearsal.gate.reason


@pytest.mark.parametrize(
    'service', ['get_robot_info', 'set_operating_modes', 'get_motor_registers']
)
def test_trap_8_a_service_that_never_answers_is_given_up_on(service):
    rehearsal = Rehearsal()
    rehearsal.left.deaf.add(service)
    granted, reason = rehearsal.acquire()
    assert not granted and f'{service} did not answer' in reason
    assert not rehearsal.left.sent('joint_group')


def test_trap_8_a_mode_that_the_servo_did_not_take_is_found():
    rehearsal = Rehearsal()
    bank = rehearsal.left.driver.bank
    write = bank.write
    bank.write = lambda servo, name, value: name == 'Operating_Mode' or write(servo, name, value)
    assert 'did not put its gripper in current_based_position' in rehearsal.acquire()[1]


@pytest.mark.parametrize('joint', ['wrist_rotate', 'gripper'])
def test_trap_8_a_servo_that_shuts_down_is_named_and_can_be_rebooted(joint):
    rehearsal = running()
    rehearsal.inject('overload', f'left_{joint}')
    assert rehearsal.until(lambda: rehearsal.gate.latched) < 1
    assert (
        f'left_{joint} has an error' in rehearsal.gate.reason and 'reboot' in rehearsal.gate.reason
    )
    rehearsal.arms.resume()
    rehearsal.until(lambda: rehearsal.gate.latched, 1)
    assert rehearsal.arms.reboot()[0]
    rehearsal.until(lambda: rehearsal.gate.reason == 'rebooted')
    assert [call['name'] for call in rehearsal.left.sent('reboot_motors')] == [joint]
    assert rehearsal.acquire()[0] and rehearsal.register(joint, 'Torque_Enable') == 1


def test_trap_9_an_arm_asleep_outside_its_limits_wakes_slowly_and_parks_inside_them():
    rehearsal = Rehearsal(twin__parked=True)
    rehearsal.twin.model.jnt_limited[:] = False
    rehearsal.twin.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT.value
    asleep = np.tile([0, -2.05, 1.7, 0, -2.0, 0, 1.2], 2)
    rehearsal.twin.reset(0, asleep)
    rehearsal.twin.data.time = rehearsal.now
    for namespace in RIG.followers.values():
        rehearsal.cell.drivers[namespace].bank.hold_here()
    rehearsal.wait(0.2)
    rehearsal.arms.home()
    poses = rehearsal.wait(8)
    assert rehearsal.gate.reason == 'at the start pose'
    assert np.abs(np.diff(poses, axis=0))[:, ARM].max() < 1.1 * SLOW * TICK
    assert rehearsal.register('elbow', 'Profile_Velocity') == 0
    rehearsal.arms.park()
    rehearsal.until(lambda: rehearsal.gate.reason == 'parked')
    sent = np.array([command['cmd'] for command in rehearsal.left.sent('joint_group')])
    lower, upper = np.array(list(RIG.limits.values()))[:6].T
    assert (lower < sent).all() and (sent < upper).all()


def test_trap_10_a_leader_past_the_followers_range_is_clamped_joint_by_joint():
    leaders = np.where(ARM, START, 0.8298)
    teleop = Teleop(RIG, leaders, START, 0.0)
    leaders[:3] = 0.5, 1.9, -2.1
    assert teleop.target(leaders, 1.0)[:3].tolist() == [0.5, 1.2566, -1.7628]


def test_trap_13_the_stock_mode_file_is_set_right_with_no_step():
    """It leaves a profile of 2 s on the arm, and the gripper in pwm mode."""
    rehearsal = Rehearsal()
    rehearsal.left.driver.modes['gripper'] = 'pwm', 'velocity'
    do(
        rehearsal,
        'set_motor_registers',
        cmd_type='group',
        name='arm',
        reg='Profile_Velocity',
        value=2000,
    )
    assert rehearsal.acquire()[0] and rehearsal.register('waist', 'Profile_Velocity') == 0
    assert [call['name'] for call in rehearsal.left.sent('set_operating_modes')] == ['gripper']
    assert np.abs(rehearsal.wait(0.5) - START).max() < 0.02


def test_trap_14_gravity_compensation_is_turned_off_by_its_own_service_before_any_angle():
    rehearsal = Rehearsal(twin__operator='expert')
    engage(rehearsal)
    assert rehearsal.leader.driver.compensating
    rehearsal.arms.hand_back()
    rehearsal.leader.log.clear()
    engage(rehearsal)
    assert rehearsal.leader.writes[0] == (GRAVITY_COMPENSATION, {'data': False})
    assert not [
        call for call in rehearsal.leader.sent('set_operating_modes') if call['name'] == 'arm'
    ]


def test_trap_15_the_vendors_simulator_is_driven_but_empty_registers_fail_a_real_driver():
    for simulator in (True, False):
        rehearsal = Rehearsal()
        for port in rehearsal.ports.values():
            port.simulator, bank = simulator, port.driver.bank
            bank.read = lambda servo, name, bank=bank: (
                bank.registers[servo][name] if 'Profile' in name else None
            )
            port.driver.state = lambda state=port.driver.state: (
                state() | {'velocity': [], 'effort': []}
            )
        assert rehearsal.acquire()[0] == simulator


def test_trap_19_efforts_are_currents_and_the_vendors_transforms_are_not_used(real_data):
    rig = load_rig(str(real_data / 'aloha-ros2-config/robot/aloha_stationary.yaml'))
    assert list(rig.arms) == ['left', 'right'] and 'the base pose of arm left' in rig.lacks
    assert rig.arms['left'].position == RIG.arms['left'].position
    rehearsal = running()
    rehearsal.inject('blocked', 'left_waist')
    rehearsal.source = lambda: START + np.eye(14)[0] * 0.01
    rehearsal.wait(0.5)
    assert (
        500 < rehearsal.readings[0].efforts[0] < 2000
        and len(rehearsal.readings[0].velocities) == 14
    )


def test_trap_8_a_rebooted_shadow_servo_gets_its_torque_back():
    rehearsal = running()
    bank = rehearsal.left.driver.bank
    bank.shut_down(7)
    rehearsal.until(lambda: 'left_shoulder_shadow has an error' in rehearsal.gate.reason)
    rehearsal.arms.reboot()
    rehearsal.until(lambda: rehearsal.gate.reason == 'rebooted')
    assert [registers['Torque_Enable'] for registers in bank.registers] == [1] * 7 + [0, 1]
    assert rehearsal.acquire()[0] and bank.registers[7]['Torque_Enable'] == 1


def test_trap_8_arms_with_a_servo_in_error_can_still_be_parked():
    rehearsal = running()
    rehearsal.inject('overload', 'left_gripper')
    rehearsal.until(lambda: rehearsal.gate.latched)
    assert rehearsal.arms.park()[0]
    rehearsal.until(lambda: rehearsal.arms.status().parked)
    rehearsal.until(lambda: 'left_gripper has an error' in rehearsal.gate.reason)


def test_trap_8_a_leaders_servo_is_rebooted_too():
    rehearsal = Rehearsal(twin__operator='expert')
    rehearsal.inject('overload', 'leader_left_elbow')
    rehearsal.arms.take_over()
    rehearsal.until(lambda: 'leader_left cannot read its elbow' in rehearsal.gate.reason)
    rehearsal.arms.reboot()
    rehearsal.until(lambda: rehearsal.gate.reason == 'rebooted')
    engage(rehearsal)


def test_trap_9_a_leader_that_was_put_down_past_its_limits_is_taken_up_again():
    rehearsal = Rehearsal(twin__operator='expert')
    engage(rehearsal)
    rehearsal.arms.hand_back()
    rehearsal.cell.leaders['left'].positions[1] = -1.98
    engage(rehearsal)


def sagging(**settings):
    """Gravity on, and servos as soft as the real ones' default gains make them."""
    rehearsal = Rehearsal(**settings)
    model = rehearsal.twin.model
    model.body_gravcomp[:], model.jnt_limited[:] = 0, False
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT.value
    for gain, bias in (
        rehearsal.twin._gains,
        (model.actuator_gainprm[:, 0], model.actuator_biasprm),
    ):
        gain[ARM] /= 4
        bias[ARM, 1:3] /= (4, 2)
    rehearsal.wait(0.5)
    return rehearsal


def test_trap_9_an_arm_that_sags_past_its_limits_when_parked_wakes_again():
    rehearsal = sagging()
    rehearsal.arms.park()
    rehearsal.until(lambda: rehearsal.gate.reason == 'parked')
    assert rehearsal.twin.joints[1] < RIG.limits['left_shoulder'][0] - 0.02
    assert rehearsal.acquire()[0]


def test_trap_2_a_reaching_arm_that_sags_sinks_no_further_with_each_owner():
    rehearsal = sagging()
    rehearsal.acquire()
    reach = np.where(np.arange(14) < 6, [1, 0.8, -1, 0, 0.2, 0] + [0] * 8, START)
    rehearsal.source = lambda: (
        rehearsal.gate.goal + np.clip(reach - rehearsal.gate.goal, -0.02, 0.02)
    )
    sunk = rehearsal.wait(5)[-1, 1]
    assert sunk > 0.87
    for _ in range(3):
        rehearsal.arms.release()
        assert rehearsal.acquire()[0]
    assert rehearsal.wait(0.5)[-1, 1] == pytest.approx(sunk, abs=0.01)


def test_trap_2_no_ramp_begins_before_the_driver_listens():
    rehearsal = Rehearsal()
    rehearsal.left.absent.add('commands')
    assert 'does not listen' in rehearsal.acquire()[1] and not rehearsal.left.writes
