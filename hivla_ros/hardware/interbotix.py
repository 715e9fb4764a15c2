"""A rig's Interbotix followers, or its leaders, behind the `Motors` interface."""

import math
from collections.abc import Callable

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.topics import JOINT_STATES
from hivla_ros.control.motors import Reading
from hivla_ros.control.procedures import Procedure, together
from hivla_ros.hardware import xs_errors
from hivla_ros.hardware.xs_arm import XsArm
from hivla_ros.hardware.xs_port import GRAVITY_COMPENSATION, Port
from hivla_ros.rig.description import Rig


class InterbotixMotors:
    def __init__(self, arms: dict[str, XsArm]) -> None:
        self.arms, self._returned_at = arms, -math.inf

    @classmethod
    def followers(cls, rig: Rig, connect: Callable[[str], Port]) -> 'InterbotixMotors':
        """Only in this mode does the servo's current limit cap the grip."""
        return cls({
            side: XsArm(connect(namespace), rig.arms[side].urdf, 'current_based_position')
            for side, namespace in rig.followers.items()
        })  # fmt: skip

    @classmethod
    def leaders(cls, rig: Rig, connect: Callable[[str], Port]) -> 'InterbotixMotors':
        return cls({
            side: XsArm(connect(rig.leaders[side]), arm.leader.urdf, 'position')
            for side, arm in rig.arms.items()
            if arm.leader
        })  # fmt: skip

    def read(self) -> Reading | None:
        for arm in self.arms.values():
            arm.read()
        readings = [arm.reading for arm in self.arms.values() if arm.reading]
        # The whole is as old as its oldest part.
        if (
            len(readings) < len(self.arms)
            or (at := min(r.at for r in readings)) == self._returned_at
        ):
            return None
        self._returned_at = at
        return Reading(
            at,
            np.concatenate([reading.positions for reading in readings]),
            _joined([reading.velocities for reading in readings]),
            _joined([reading.efforts for reading in readings]),
        )

    def why_silent(self, now: float) -> str:
        late = [
            f'{arm.port.namespace} {arm.complaint or "is silent"}.'
            for arm in self.arms.values()
            if not arm.reading or abs(now - arm.reading.at) > JOINT_STATES.max_age / 2
        ]
        return ' '.join([*late, 'Check the arm drivers, their power and cables.'])

    def rival(self) -> str:
        return next(filter(None, (arm.port.rival() for arm in self.arms.values())), '')

    def send(self, goal: Array, now: float) -> None:
        for arm, part in zip(self.arms.values(), goal.reshape(len(self.arms), -1), strict=True):
            arm.send(part, now)

    def goal_in_force(self) -> Procedure[Array | None]:
        return _joined((yield from together(arm.goal_in_force() for arm in self.arms.values())))

    def stiffen(self, may_slacken: Array) -> Procedure[None]:
        yield from together(map(XsArm.stiffen, self.arms.values(), may_slacken))

    def relax(self, grippers_only: bool = False) -> Procedure[None]:
        name = 'gripper' if grippers_only else 'all'
        yield from together(arm.set_torque(name, False) for arm in self.arms.values())

    def hand_over(self) -> Procedure[None]:
        yield from together(
            arm.compensate_gravity(True)
            if arm.port.offers(GRAVITY_COMPENSATION)
            else arm.set_torque('all', False)
            for arm in self.arms.values()
        )

    def watch_for_errors(self) -> Procedure[None]:
        yield from together(xs_errors.watch(side, arm) for side, arm in self.arms.items())

    def reboot_failed(self) -> Procedure[None]:
        yield from together(xs_errors.reboot_failed(arm) for arm in self.arms.values())


def _joined(parts: list[Array | None]) -> Array | None:
    present = [part for part in parts if part is not None]
    return np.concatenate(present) if len(present) == len(parts) else None
