"""Builds the twin's MuJoCo model from a rig file and the arms' URDF."""

import math
from pathlib import Path

import mujoco

from hivla_ros.rig.description import Arm, Camera, Rig
from hivla_ros.rig.projection import camera_axes
from hivla_ros.sim import cups

SERVO_LAG = 0.05
"""The time constant with which a joint follows its goal, in seconds."""
_STIFFNESS_PER_EFFORT = 20.0
_GRIP_TORQUE = 0.6


def build_model(rig: Rig) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(Path(__file__).with_name('stage.xml')))
    for part in (*spec.worldbody.geoms, *spec.worldbody.lights):
        part.pos[2] += rig.table_height
    for side, arm in rig.arms.items():
        mount = spec.worldbody.add_frame(pos=arm.position, quat=cups.yaw_quaternion(arm.yaw))
        mount.attach_body(_follower(arm).body('base_link'), f'{side}_', '')
        _add_servos(spec, side, arm)
    for name, camera in rig.cameras.items():
        if camera.position:
            _add_camera(spec, name, camera)
    cups.add_objects(spec)
    return spec.compile()


def _follower(arm: Arm) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_file(str(arm.urdf.path))
    for body in spec.bodies:
        # Stands in for the gear friction that keeps a real arm from sagging.
        body.gravcomp = 1
    for geom in spec.geoms:
        if geom.contype:
            geom.group = 3
    for finger in ('left_finger', 'right_finger'):
        spec.joint(finger).armature = 0.3
        spec.joint(finger).actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        for pad in spec.body(f'{finger}_link').geoms:
            pad.friction, pad.condim, pad.priority = (1.2, 0.01, 0.0001), 4, 1
            pad.solref, pad.solimp = (0.01, 1), (0.95, 0.99, 0.001, 0.5, 2)
    return spec


def _add_servos(spec: mujoco.MjSpec, side: str, arm: Arm) -> None:
    torques = {name: joint.effort for name, joint in arm.urdf.joints.items()}
    for name, torque in (torques | {'gripper': _GRIP_TORQUE}).items():
        joint = spec.joint(f'{side}_{name}')
        stiffness = _STIFFNESS_PER_EFFORT * torque * (0.2 if name == 'gripper' else 1)
        joint.armature = stiffness * SERVO_LAG**2 / 10
        servo = spec.add_actuator(
            name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT
        )
        servo.set_to_position(kp=stiffness, kv=stiffness * SERVO_LAG)
        servo.forcelimited, servo.forcerange = True, (-torque, torque)
    finger, stops = arm.urdf.finger, arm.gripper
    slope = (finger.upper - finger.lower) / (stops.open - stops.closed)
    for name, sign in (('left_finger', 1), ('right_finger', -1)):
        linkage = spec.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT, name1=f'{side}_{name}', name2=f'{side}_gripper'
        )
        linkage.data[:2] = sign * (finger.lower - slope * stops.closed), sign * slope
        linkage.solref, linkage.solimp = (0.008, 1), (0.99, 0.999, 0.001, 0.5, 2)
    spec.add_exclude(bodyname1=f'{side}_left_finger_link', bodyname2=f'{side}_right_finger_link')
    spec.add_exclude(bodyname1=f'{side}_base_link', bodyname2=f'{side}_shoulder_link')


def _add_camera(spec: mujoco.MjSpec, name: str, camera: Camera) -> None:
    parent = spec.worldbody if camera.arm is None else spec.body(f'{camera.arm}_gripper_link')
    parent.add_camera(
        name=name,
        pos=camera.position,
        xyaxes=camera_axes(camera)[:2].ravel(),
        fovy=math.degrees(camera.vertical_fov),
    )
