"""The simulated rig. `joints`, `command` and `step` are all that a real rig would also offer."""

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.description import Rig
from hivla_ros.sim.layouts import layout
from hivla_ros.sim.model import build_model, yaw_quaternion
from hivla_ros.sim.scene import Scene, load_scene

_AT_REST, _UPRIGHT, _SUNK = 0.05, 0.9, 0.006
_LIMP_BIAS, _JAMMED = (0, 0, 0.15), 1e4
_KNOCK_FORCE, _KNOCK_SPEED = 60.0, 0.3


class Twin:
    def __init__(self, rig: Rig, seed: int = 0, scene: Scene | None = None) -> None:
        self.rig, self.scene = rig, scene or load_scene()
        self.model = build_model(rig, self.scene)
        self.data = mujoco.MjData(self.model)
        self._joint_slots = [self.model.joint(name).qposadr[0] for name in rig.joints]
        self._dofs = np.array([self.model.joint(name).dofadr[0] for name in rig.joints])
        self._gains = (
            self.model.actuator_gainprm[:, 0].copy(),
            self.model.actuator_biasprm[:, :3].copy(),
        )
        self._limp = np.zeros(len(self._dofs), bool)
        self.goals = rig.start_pose
        self._finger_bodies = {
            side: {self.model.body(f'{side}_{name}_finger_link').id for name in ('left', 'right')}
            for side in rig.arms
        }
        self.reset(seed)

    def reset(self, seed: int, joints: Array | None = None) -> None:
        """Start an episode: objects placed at random, arms at the start pose unless given."""
        pose = self.rig.start_pose if joints is None else joints
        self.arrange(layout(self.scene, np.random.default_rng(seed)), pose)

    def arrange(self, poses: Mapping[str, Array], joints: Array) -> None:
        """Start an episode from given object poses (x, y, z, yaw) and joint angles."""
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self._joint_slots] = joints
        for linkage in range(self.model.neq):
            finger, servo = self.model.eq_obj1id[linkage], self.model.eq_obj2id[linkage]
            offset, slope = self.model.eq_data[linkage, :2]
            self.data.joint(finger).qpos = offset + slope * self.data.joint(servo).qpos
        for name, (*position, yaw) in poses.items():
            self.data.joint(name).qpos = (
                *np.add(position, (0, 0, self.rig.table_height)),
                *yaw_quaternion(yaw),
            )
        self.command(joints)
        mujoco.mj_forward(self.model, self.data)

    def mirror(self, qpos: Array) -> None:
        """Take on another twin's state."""
        self.data.qpos[:] = qpos
        mujoco.mj_forward(self.model, self.data)

    @property
    def time(self) -> float:
        return self.data.time

    @property
    def joints(self) -> Array:
        return self.data.qpos[self._joint_slots]

    @property
    def velocities(self) -> Array:
        return self.data.qvel[self._dofs]

    def command(self, goals: Array) -> None:
        """A joint whose goal is NaN goes limp, and falls against the friction of its gears."""
        self.goals, limp = goals, np.isnan(goals)
        self.data.ctrl[:] = np.where(limp, 0, goals)
        if (limp != self._limp).any():
            self._limp, (gain, bias) = limp, self._gains
            self.model.actuator_gainprm[:, 0] = gain * ~limp
            self.model.actuator_biasprm[:, :3] = bias * np.where(limp[:, None], _LIMP_BIAS, 1)

    def step(self, until: float) -> None:
        steps = round((until - self.data.time) / self.model.opt.timestep)
        if steps > 0:
            self.data.qfrc_applied[self._dofs] = -self.data.qfrc_gravcomp[self._dofs] * self._limp
            mujoco.mj_step(self.model, self.data, steps)

    def block(self, joint: str | None) -> None:
        """Hold a joint fast, as an obstacle would. None frees them all."""
        if joint is None:
            self.model.dof_damping[self._dofs] = 0
        else:
            self.model.dof_damping[self.model.joint(joint).dofadr] = _JAMMED

    def position(self, name: str) -> Array:
        return self.data.body(name).xpos.copy()

    def axes(self, name: str) -> Array:
        """A thing's x, y and z as columns."""
        return self.data.body(name).xmat.reshape(3, 3).copy()

    def yaw(self, name: str) -> float:
        x, y, _ = self.axes(name)[:, 0]
        return math.atan2(y, x)

    def stands(self, item: str) -> bool:
        """False for a thing that should be upright and is not."""
        return not self.scene.things[item].upright or self.axes(item)[2, 2] > _UPRIGHT

    def has_fallen(self, item: str) -> bool:
        """Off the table, or over."""
        return self.data.body(item).xipos[2] < self.rig.table_height or not self.stands(item)

    def holders(self, name: str) -> list[str]:
        """The arms that touch a thing with both fingers."""
        touching = self._touching(name)
        return [side for side, both in self._finger_bodies.items() if both <= touching]

    def holder(self, name: str) -> str | None:
        return next(iter(self.holders(name)), None)

    def is_over(self, item: str, place: str) -> bool:
        x, y, _ = self._centre(item, place)
        return self.scene.things[place].hollow.covers(x, y)

    def container(self, item: str) -> str | None:
        """The innermost upright place whose rim an item's centre is within, held or not."""
        thing, found = self.scene.things[item], {}
        for name in self.scene.places:
            hollow, (x, y, z) = self.scene.things[name].hollow, self._centre(item, name)
            # What stands on a plate has its centre above the rim.
            is_low = hollow.floor - _SUNK < z < max(hollow.rim, hollow.floor + thing.height)
            is_inside = is_low and hollow.covers(x, y) and thing.width < 2 * min(hollow.half)
            if name != item and is_inside and self.axes(name)[2, 2] > _UPRIGHT:
                found[name] = hollow.outer_radius
        return min(found, key=found.__getitem__, default=None)

    def placed(self) -> dict[str, str]:
        """Each item that rests in or on a place, touched by no finger."""
        fingers = set.union(*self._finger_bodies.values())
        return {
            item: place
            for item in self.scene.items
            if (place := self.container(item))
            and self.stands(item)
            and not fingers & self._touching(item)
            and np.linalg.norm(self.data.joint(item).qvel[:3]) < _AT_REST
        }

    def knock(self, item: str) -> None:
        """Push an item down out of a grip, ever harder until it comes free."""
        force, velocity = self.data.body(item).xfrc_applied, self.data.joint(item).qvel
        while self.holder(item) and force[2] > -_KNOCK_FORCE:
            force[2] -= 1.0
            mujoco.mj_step(self.model, self.data)
            # Whatever pushes it moves at a hand's speed, so the freed item is not shot away.
            velocity[:] /= max(1.0, float(np.linalg.norm(velocity[:3])) / _KNOCK_SPEED)
        force[2] = 0.0

    def _centre(self, item: str, place: str) -> Array:
        """An item's centre of mass, in a place's frame."""
        return (self.data.body(item).xipos - self.data.body(place).xpos) @ self.axes(place)

    def _touching(self, name: str) -> set[int]:
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        body = self.model.body(name).id
        return set(pairs[(pairs == body).any(axis=1)].ravel().tolist()) - {body}
