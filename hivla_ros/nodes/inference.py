"""The controller's worker: pictures and joints in, action chunks out."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from hivla_ros.agent.policy_probe import probe_policy
from hivla_ros.agent.policy_runner import Call, PolicyRunner, announce
from hivla_ros.contract import topics
from hivla_ros.contract.addresses import without_secrets
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import (
    MAX_OBSERVATION_AGE,
    ExecutionStatus,
    Fault,
    Sighting,
    TwinState,
)
from hivla_ros.contract.settings import EXPERT
from hivla_ros.control.timing import POLICY_LEAD
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.lease import Lease
from hivla_ros.nodes.messages import by_name, chunk_message, from_stamp
from hivla_ros.nodes.pictures import Pictures
from hivla_ros.policy.interface import Description, Policy
from hivla_ros.policy.opening import describe_policy, open_policy

log = logging.getLogger(__name__)
_AHEAD_OF_THE_GATE = 3 * topics.TICK


class InferenceNode(StackNode):
    """The policy runs on a second thread, so the lease and pictures stay fresh through a call."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._in_flight: tuple[Call, Future[Array | Fault]] | None = None
        self._catch_up: Callable[[], None] = lambda: None
        """Brings the scripted expert's copy of the twin up to date, on the thread that reads it."""
        self._worker = ThreadPoolExecutor(max_workers=1)
        # On that thread from the start, since a GPU's context belongs to the thread that made it.
        policy, self._runner = self._worker.submit(self._load).result()
        self._names = list(policy.joints)
        self._pictures = Pictures(self, topics.IMAGE, policy.cameras)
        self._joints: JointState | None = None
        self._last_observed_at = self._asked_at = 0.0
        self.subscribe(topics.JOINT_STATES, self._on_joints)
        self._report = self.event_publisher(topics.FAULT)
        self._publish_status = self.event_publisher(topics.EXECUTION)
        self._status: ExecutionStatus | None = None
        self._tell_status()
        self._lease = Lease(self, on_change=self._observe)
        self._answered = self.create_guard_condition(self._on_answer)
        self._sightings = self.publisher(topics.SIGHTINGS)
        self._captured: dict[str, float] = {}
        self._chunks = self.publisher(topics.ACTION_CHUNK)

    def _load(self) -> tuple[Policy, PolicyRunner]:
        settings, rig = self.settings, self.rig
        if settings.policy == EXPERT:
            policy, description = self._expert()
        else:
            policy, description = open_policy(settings, rig), describe_policy(settings, rig)
        probe = probe_policy(policy, description, settings, rig)
        return policy, PolicyRunner(policy, probe, settings)

    def _expert(self) -> tuple[Policy, Description]:
        from hivla_ros.sim.expert import ScriptedExpert
        from hivla_ros.sim.scene import load_scene
        from hivla_ros.sim.twin import Twin

        log.info('The scripted expert drives the arms, from simulator state.')
        mirror = Twin(self.rig, self.settings.seed, load_scene(self.settings.scene))

        def on_state(state: TwinState) -> None:
            self._catch_up = lambda: mirror.mirror(np.array(state.qpos))

        self.on_event(topics.SIM_STATE, TwinState, on_state)
        expert = ScriptedExpert(mirror)
        return expert, Description(list(mirror.scene.placements), expert.joints, expert.rate, [])

    def _on_joints(self, message: JointState) -> None:
        self._joints = message
        self._on_answer()  # The middleware can lose a trigger that comes as its wait ends.
        self._name_a_hung_policy()
        self._give_up_on_a_lost_call()
        self._observe()

    def _name_a_hung_policy(self) -> None:
        """Just before the gate would notice, since it cannot say whose fault it is."""
        if self._in_flight and self._in_flight[0].subgoal == self._lease.current():
            call, age = self._in_flight[0], self._runner.status.max_observation_age
            since = call.request.observed_at if call.is_first else self._last_observed_at
            if time.monotonic() - since > age - _AHEAD_OF_THE_GATE:
                source = without_secrets(self.settings.policy) or 'The policy'
                reason = f'{source} did not answer in time. Check that it is running, and its load.'
                self._report(Fault(epoch=call.subgoal.epoch, reason=reason))

    def _give_up_on_a_lost_call(self) -> None:
        """Nothing can free the worker but the end of this process, which is then started again."""
        patience = MAX_OBSERVATION_AGE + self.settings.foreign.reply_timeout
        if self._in_flight and time.monotonic() - self._asked_at > patience:
            raise HivlaError(f'The policy has not answered for {patience:g} s. Check its engine.')

    def _observe(self) -> None:
        subgoal, runner = self._lease.current(), self._runner
        runner.follow(subgoal)
        is_due = self._in_flight is None and runner.is_due(time.monotonic())
        if subgoal and self._joints and (is_due or runner.looks_back):
            try:
                self._ask(self._joints)
            except HivlaError as error:
                self._report(Fault(epoch=subgoal.epoch, reason=str(error)))

    def _ask(self, sample: JointState) -> None:
        images, captured = self._pictures.latest()
        observed_at, runner = from_stamp(sample.header.stamp), self._runner
        if any(abs(at - observed_at) > topics.MAX_CAMERA_SKEW for at in captured):
            return
        seen = images, by_name(sample.name, sample.position, self._names), observed_at
        runner.see(*seen)
        if call := runner.begin(*seen):
            self._captured = dict(zip(images, captured, strict=True))
            self._asked_at = time.monotonic()
            self._in_flight = call, (reply := self._worker.submit(self._infer, call))
            # A quick policy can make this very tick, if no executor competes for Python's lock.
            if wait([reply], POLICY_LEAD).done:
                self._on_answer()
            else:
                reply.add_done_callback(lambda _: self._answered.trigger())

    def _infer(self, call: Call) -> Array | Fault:
        self._catch_up()
        result = self._runner.infer(call)
        time.sleep(self.settings.controller.added_delay)
        return result

    def _on_answer(self) -> None:
        if self._in_flight is None or not self._in_flight[1].done():
            return
        (call, reply), self._in_flight = self._in_flight, None
        self._runner.follow(self._lease.current())
        output = self._runner.finish(reply.result(), time.monotonic())
        self._tell_status()
        if isinstance(output, Fault):
            self._report(output)
        elif output is not None:
            self._last_observed_at = output.observed_at
            self._chunks.publish(chunk_message(self._names, output, call.subgoal.tag))
            if self._sightings.get_subscription_count():
                seen = Sighting(
                    tag=call.subgoal.tag, observed_at=output.observed_at, captured=self._captured
                )
                self._sightings.publish(String(data=seen.model_dump_json()))

    def _tell_status(self) -> None:
        last, status = self._status, self._runner.status
        if last is None or last.method != status.method:
            announce(status, self.settings)
        if last != status:
            self._status = status
            self._publish_status(status)
