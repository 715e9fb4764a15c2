"""Looks an Interbotix arm over for the preflight, without a single write."""

import numpy as np

from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.findings import Finding, judged
from hivla_ros.control.procedures import Procedure, wait_for
from hivla_ros.control.tracking import OUT_OF_RANGE
from hivla_ros.hardware.xs_arm import SHADOWS, XsArm
from hivla_ros.hardware.xs_errors import servo_error
from hivla_ros.hardware.xs_port import read_register, robot_info
from hivla_ros.rig.description import Arm, Leader

START_DRIVERS = 'Start the drivers: ros2 launch hivla_ros bringup.launch.py rig:=FILE'
_DISCOVERY_TIME, _COUNTING_TIME, _LEAST_RATE = 4.0, 1.0, 28.0
_GRIP_LIMIT = 200
"""The Current_Limit that ALOHA's motor file gives the follower's gripper, in steps of 2.69 mA."""


def inspect(arm: XsArm, described: Arm | Leader) -> Procedure[list[Finding]]:
    """It must be stepped at 200 Hz or more, to count the joint states."""
    name = arm.port.namespace
    stamps: set[float] = set()

    def listen() -> bool:
        arm.read()
        stamps.update([arm.reading.at] if arm.reading else [])
        return bool(stamps)

    if not (yield from wait_for(listen, _DISCOVERY_TIME)):
        remedy = "Check the arm's power and cables." if arm.complaint else START_DRIVERS
        return [Finding('problem', name, arm.complaint or 'no joint states', remedy)]
    yield from wait_for(lambda: not listen(), _COUNTING_TIME)
    rate = (len(stamps) - 1) / _COUNTING_TIME
    remedy = 'Set latency_timer to 1 in its udev rule, and give it a USB port of its own.'
    findings = [judged(rate >= _LEAST_RATE, name, f'joint states at {rate:.0f} Hz', remedy)]
    try:
        findings += yield from _configuration(arm, described)
        for servo in (*arm.names, *SHADOWS):
            if error := (yield from servo_error(arm, servo)):
                remedy = 'Clear the cause, hold the arm up, and call `reboot`.'
                findings.append(Finding('problem', name, f'{servo} has an error ({error})', remedy))
    except HivlaError as error:
        findings.append(Finding('problem', name, str(error)))
    return findings


def _configuration(arm: XsArm, described: Arm | Leader) -> Procedure[list[Finding]]:
    name, is_follower = arm.port.namespace, isinstance(described, Arm)
    info, gripper = (
        (yield from robot_info(arm.port, 'arm')),
        (yield from robot_info(arm.port, 'gripper')),
    )
    limits = [joint.upper for joint in described.urdf.joints.values()]
    told = list(info.joint_upper_limits)
    same = list(info.joint_names) == arm.names[:-1] and (
        not told or np.allclose(told, limits, atol=0.01)
    )
    assert arm.reading is not None
    angle, stops = (
        arm.reading.positions[-1],
        sorted((described.gripper.closed, described.gripper.open)),
    )
    findings = [
        judged(
            same,
            name,
            f'{"is" if same else "is not"} an {described.model}',
            f'Start its driver with robot_model:={described.model}, on the right port.',
        ),
        judged(
            info.mode == 'position' or (info.mode == 'current' and not is_follower),
            name,
            f'arm in {info.mode} mode, gripper in {gripper.mode} mode',
            'Lower the arm onto its rest by hand. Its mode is then set before the first move.',
        ),
        judged(
            stops[0] - OUT_OF_RANGE <= angle <= stops[1] + OUT_OF_RANGE,
            name,
            f'gripper at {angle:.2f} rad, with end stops at {stops[0]} and {stops[1]}',
            'Run `hivla calibrate --only grippers`.',
        ),
    ]
    if arm.port.is_vendor_simulator():
        findings.append(Finding('note', name, 'is xs_sdk_sim, which has no registers to check'))
    elif is_follower:
        limit = yield from read_register(arm.port, 'gripper', 'Current_Limit')
        remedy = 'Start its driver with the motor file aloha_vx300s.yaml and load_configs:=true.'
        findings.append(
            judged(
                limit and limit[0] <= 2 * _GRIP_LIMIT, name, f'grip current limit {limit}', remedy
            )
        )
    return findings
