"""The simulated rig. `joints`, `command` and `step` are all that a real rig would also offer."""

from collections.abc import Mapping

import mujoco
import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.description import Rig
from hivla_ros.sim import cups
from hivla_ros.sim.model import build_model

_AT_REST = 0.05
_LIMP_BIAS, _JAMMED = (0, 0, 0.15), 1e4
_KNOCK_FORCE, _KNOCK_SPEED = 60.0, 0.3


class Twin:
    def __init__(self, rig: Rig, seed: int = 0) -> None:
        self.rig = rig
        self.model = build_model(rig)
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
        self.arrange(cups.layout(np.random.default_rng(seed)), pose)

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
                *cups.yaw_quaternion(yaw),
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

    def holder(self, name: str) -> str | None:
        """The arm that touches an object with both fingers."""
        touching = self._touching(name)
        return next((side for side, both in self._finger_bodies.items() if both <= touching), None)

    def container(self, cube: str) -> str | None:
        """The upright cup whose rim a cube's centre is within, held or not."""
        for name in cups.CUPS:
            cup = self.data.body(name)
            axes = cup.xmat.reshape(3, 3)
            x, y, z = (self.position(cube) - cup.xpos) @ axes
            if axes[2, 2] > 0.9 and np.hypot(x, y) < cups.CUP_RADIUS and 0 < z < cups.CUP_HEIGHT:
                return name
        return None

    def placed(self) -> dict[str, str]:
        """Each cube that rests in a cup, touched by no finger."""
        fingers = set.union(*self._finger_bodies.values())
        return {
            cube: cup
            for cube in cups.CUBES
            if (cup := self.container(cube))
            and not fingers & self._touching(cube)
            and np.linalg.norm(self.data.joint(cube).qvel[:3]) < _AT_REST
        }

    def knock(self, cube: str) -> None:
        """Push a cube down out of a grip, ever harder until it comes free."""
        force, velocity = self.data.body(cube).xfrc_applied, self.data.joint(cube).qvel
        while self.holder(cube) and force[2] > -_KNOCK_FORCE:
            force[2] -= 1.0
            mujoco.mj_step(self.model, self.data)
            # Whatever pushes it moves at a hand's speed, so the freed cube is not shot away.
            velocity[:] /= max(1.0, float(np.linalg.norm(velocity[:3])) / _KNOCK_SPEED)
        force[2] = 0.0

    def _touching(self, name: str) -> set[int]:
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        body = self.model.body(name).id
        return set(pairs[(pairs == body).any(axis=1)].ravel().tolist()) - {body}
