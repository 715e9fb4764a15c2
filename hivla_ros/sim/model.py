"""Builds the twin's MuJoCo model from a rig file and the arms' URDF."""

import math
from pathlib import Path

import mujoco
import numpy as np

from hivla_ros.rig.description import Arm, Camera, Rig
from hivla_ros.rig.projection import camera_axes
from hivla_ros.sim.scene import Scene, load_scene
from hivla_ros.sim.things import Thing

SERVO_LAG = 0.05
"""The time constant with which a joint follows its goal, in seconds."""
_STIFFNESS_PER_EFFORT = 20.0
_GRIP_TORQUE = 0.6
_ROLLING_FRICTION = (1.0, 0.005, 0.002)


def build_model(rig: Rig, scene: Scene | None = None) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(Path(__file__).with_name('stage.xml')))
    for part in (*spec.worldbody.geoms, *spec.worldbody.lights):
        part.pos[2] += rig.table_height
    for side, arm in rig.arms.items():
        mount = spec.worldbody.add_frame(pos=arm.position, quat=yaw_quaternion(arm.yaw))
        mount.attach_body(_follower(arm).body('base_link'), f'{side}_', '')
        _add_servos(spec, side, arm)
    for name, camera in rig.cameras.items():
        if camera.position:
            _add_camera(spec, name, camera)
    for name, thing in (scene or load_scene()).things.items():
        _add_thing(spec, name, thing)
    return spec.compile()


def yaw_quaternion(yaw: float) -> tuple[float, float, float, float]:
    return math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)


def _add_thing(spec: mujoco.MjSpec, name: str, thing: Thing) -> None:
    body = spec.worldbody.add_body(name=name)
    body.add_freejoint(name=name)
    for part in thing.parts:
        pieces = part.primitives()
        for piece in pieces:
            radius, _, length = piece.half
            sizes = {'cylinder': (radius, length, 0), 'capsule': (radius, length - radius, 0)}
            quaternion = np.empty(4)
            mujoco.mju_mat2Quat(quaternion, piece.axes.ravel())
            geom = body.add_geom(
                type=getattr(mujoco.mjtGeom, f'mjGEOM_{piece.shape.upper()}'),
                size=sizes.get(piece.shape, piece.half),
                pos=piece.centre,
                quat=quaternion,
                rgba=(*(part.colour or thing.colour), 1),
                mass=part.mass / len(pieces) * part.solid,
                contype=part.solid,
                conaffinity=part.solid,
                condim=3 if thing.takes else 4,
            )
            lies = piece.shape == 'cylinder' and abs(piece.axes[2, 2]) < 0.9
            if lies or piece.shape in ('sphere', 'capsule'):
                # Real fruit is not round enough to roll for ever.
                geom.condim, geom.friction = 6, _ROLLING_FRICTION
                # The stage's few stacks suit upright cylinders, but make a ball a diamond.
                spec.visual.quality.numstacks = 6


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
