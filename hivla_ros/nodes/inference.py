"""The controller's worker: pictures and joints in, action chunks out."""

import logging

import numpy as np
from sensor_msgs.msg import JointState

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import Fault, Subgoal, TwinState
from hivla_ros.contract.settings import EXPERT
from hivla_ros.control.blending import Chunk
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.lease import Lease
from hivla_ros.nodes.messages import by_name, chunk_message, from_stamp
from hivla_ros.nodes.pictures import Pictures
from hivla_ros.policy.interface import Observation, Policy
from hivla_ros.policy.opening import open_policy

log = logging.getLogger(__name__)


class InferenceNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._policy = (
            self._expert()
            if self.settings.policy == EXPERT
            else open_policy(self.settings, self.rig)
        )
        self._names = list(self._policy.joints)
        self._pictures = Pictures(self, topics.IMAGE, self._policy.cameras)
        self._joints: JointState | None = None
        self.subscribe(topics.JOINT_STATES, self._on_joints)
        self._report = self.event_publisher(topics.FAULT)
        self._lease = Lease(self, on_change=self._infer)
        self._chunks = self.publisher(topics.ACTION_CHUNK)
        self.every(1 / self.settings.controller.inference_rate, self._infer)

    def _expert(self) -> Policy:
        from hivla_ros.sim.expert import ScriptedExpert
        from hivla_ros.sim.twin import Twin

        log.info('The scripted expert drives the arms, from simulator state.')
        mirror = Twin(self.rig, self.settings.seed)
        self.on_event(
            topics.SIM_STATE, TwinState, lambda state: mirror.mirror(np.array(state.qpos))
        )
        return ScriptedExpert(mirror)

    def _on_joints(self, message: JointState) -> None:
        self._joints = message

    def _infer(self) -> None:
        subgoal = self._lease.current()
        if subgoal and self._joints:
            try:
                self._publish_chunk(subgoal, self._joints)
            except HivlaError as error:
                self._report(Fault(epoch=subgoal.epoch, reason=str(error)))

    def _publish_chunk(self, subgoal: Subgoal, sample: JointState) -> None:
        images, captured = self._pictures.latest()
        observed_at = from_stamp(sample.header.stamp)
        if all(abs(time - observed_at) <= topics.MAX_CAMERA_SKEW for time in captured):
            joints = by_name(sample.name, sample.position, self._names)
            rows = self._policy.infer(Observation(images, joints, str(subgoal.command)))
            chunk = Chunk(rows, observed_at, self._policy.rate)
            self._chunks.publish(chunk_message(self._names, chunk, subgoal.tag))
