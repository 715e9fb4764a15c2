"""Hands on the twin's leaders: a person's key presses, or the scripted expert."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import Hands
from hivla_ros.contract.settings.controller import ControllerSettings
from hivla_ros.control.blending import Chunk, ChunkBlender
from hivla_ros.rig.kinematics import PlanarKinematics
from hivla_ros.sim.expert import RATE, ScriptedExpert
from hivla_ros.sim.servos import LeaderServos
from hivla_ros.sim.twin import Twin

_PLAN_PERIOD = 0.1
_MAX_LEAD = 0.3
"""Keys that repeat faster than a leader moves do not pile up past this angle."""


class SimOperator:
    def __init__(self, twin: Twin, leaders: dict[str, LeaderServos], expert: bool) -> None:
        self._twin, self._leaders = twin, leaders
        self._expert = ScriptedExpert(twin) if expert else None
        self._command, self._planned_at = '', 0.0
        self._blender = ChunkBlender(ensembling=True, decay=ControllerSettings().ensemble_decay)

    def hear(self, hands: Hands) -> None:
        if hands.command is not None:
            self._command = hands.command if hands.command in self._twin.scene.placements else ''
            self._blender.flush()
        for side, leader in self._leaders.items():
            if hands.side in ('', side):
                self._nudge(side, leader, hands)

    def step(self, now: float) -> None:
        for leader in self._leaders.values():
            leader.hand[~leader.limp] = np.nan  # A hand lets a driven joint go.
        if self._expert is None:
            return
        pose = self._experts_pose(self._expert, now).reshape(len(self._leaders), -1)
        for (side, leader), wanted in zip(self._leaders.items(), pose, strict=True):
            opening = self._twin.rig.arms[side].gripper.opening(wanted[-1])
            # While only its gripper is free, a leader is being offered: squeeze to take it.
            squeezing = not leader.limp[0]
            leader.hand[-1] = leader.gripper.angle(0 if squeezing else opening)
            if self._command:
                leader.hand[:-1] = wanted[:-1]

    def _experts_pose(self, expert: ScriptedExpert, now: float) -> Array:
        if self._command and now - self._planned_at >= _PLAN_PERIOD:
            self._planned_at = now
            plan = expert.plan(self._twin.scene.placements[self._command])
            self._blender.add(Chunk(plan.chunk, now, RATE))
        pose = self._blender.target(now)
        return self._twin.joints if pose is None else pose

    def _nudge(self, side: str, leader: LeaderServos, hands: Hands) -> None:
        if hands.opening is not None:
            leader.hand[-1] = leader.gripper.angle(hands.opening)
        if any(hands.move):
            arm = PlanarKinematics(self._twin.rig.arms[side])
            here = np.where(np.isnan(leader.hand), leader.positions, leader.hand)[:-1]
            there = arm.inverse(arm.forward(here) + hands.move)
            if np.abs(there - leader.positions[:-1]).max() < _MAX_LEAD:
                leader.hand[:-1] = there
