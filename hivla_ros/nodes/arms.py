"""The gate's node: the only publisher of motor commands."""

import array
import functools
import time
from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import ExecutionStatus, Fault
from hivla_ros.control.arms import Answer, Arms
from hivla_ros.control.controller import Target
from hivla_ros.control.motors import Motors, Reading
from hivla_ros.control.timing import POLICY_LEAD, SENSE_LEAD, TickMeter, due_at, next_tick
from hivla_ros.hardware.interbotix import InterbotixMotors
from hivla_ros.nodes.base import Counter, StackNode, sleep_until
from hivla_ros.nodes.messages import by_name, from_stamp, joint_message, raw_stamp
from hivla_ros.nodes.plain_motors import PlainMotors

_DISCOVERY_TIME = 1.5


class ArmsNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._names, self._meter = self.rig.joints, TickMeter()
        followers, leaders = self._connect()
        self._arms = arms = Arms(
            self.rig, self.settings, followers, leaders, list(self.rig.cameras)
        )
        time.sleep(_DISCOVERY_TIME)
        if rival := arms.rival():
            raise BadInputError(rival)
        self._cameras = {
            camera: self.mailbox(topics.CAMERA_INFO.of(camera), raw=True)
            for camera in self.rig.cameras
        }
        self._states = self.publisher(topics.JOINT_STATES), self.publisher(topics.LEADER_STATES)
        self._joint_command = self.publisher(topics.JOINT_COMMAND)
        self._publish_status = self.event_publisher(topics.STATUS)
        self._publish_ticks = self.event_publisher(topics.TICKS)
        self._announced, self._commanded_at, self._report_due = ('', ''), 0.0, 0.0
        self.subscribe(topics.JOINT_TARGET, self._on_target)
        self.on_event(topics.FAULT, Fault, arms.gate.report)
        self.on_event(topics.EXECUTION, ExecutionStatus, self._on_execution)
        self._acquire = Counter(self, Trigger, 'acquire')
        for control in (
            arms.release, arms.stop, arms.resume, arms.home, arms.park, arms.relax, arms.reboot,
            arms.hand_back,
        ):  # fmt: skip
            self.offer(control.__name__, functools.partial(self._announcing, control))
        self.offer('take_over', functools.partial(self._announcing, self._take_over))

    def _connect(self) -> tuple[Motors, Motors | None]:
        rig, shadow = self.rig, self.settings.shadow
        if not (rig.hardware or self.settings.twin.xs_sdk):
            followers = PlainMotors(self, topics.SIM_JOINT_STATES, topics.SIM_JOINT_COMMAND)
            leaders = PlainMotors(self, topics.SIM_LEADER_STATES, topics.SIM_LEADER_COMMAND)
            return followers, leaders if rig.leaders else None
        from hivla_ros.nodes.xs_client import XsClient

        connect = functools.partial(XsClient, self, read_only=shadow)
        return (
            InterbotixMotors.followers(rig, connect),
            InterbotixMotors.leaders(rig, connect) if rig.leaders else None,
        )

    def _take_over(self) -> Answer:
        sources = self.get_publishers_info_by_topic(
            self.resolve_topic_name(topics.JOINT_TARGET.name)
        )
        if self.rig.leaders and 'teleop' not in [source.node_name for source in sources]:
            return False, 'The teleop node is not running.'
        return self._arms.take_over()

    def _announcing(self, control: Callable[[], Answer | None]) -> Answer | None:
        answer = control()
        # At once, or a quick `resume` could hide a stop from a task being planned.
        self._report()
        return answer

    def spin_once(self, executor: SingleThreadedExecutor) -> None:
        lead = POLICY_LEAD if self._arms.gate.state == 'running' else SENSE_LEAD
        self.spin_until(executor, next_tick(time.monotonic() + lead) - lead)
        now, gate = time.monotonic(), self._arms.gate
        for publisher, reading in zip(self._states, self._arms.sense(now), strict=True):
            if reading:
                publisher.publish(self._state_message(reading))
        for camera, mailbox in self._cameras.items():
            if info := mailbox.take():
                gate.saw_picture(camera, raw_stamp(info))
        if call := self._acquire.take():
            self._arms.acquire(functools.partial(_answer, call[1]))
        self._arms.tick(now)
        is_streaming = (
            gate.state in ('running', 'teleop') and now - self._commanded_at < topics.TICK
        )
        if gate.goal is not None and not is_streaming:
            self._joint_command.publish(joint_message(self._names, gate.goal, now, gate.epoch))
        if now >= self._report_due or (gate.epoch, gate.reason) != self._announced:
            self._report()

    def _on_target(self, message: JointState) -> None:
        now, epoch = due_at(time.monotonic()), message.header.frame_id
        has_positions = message.name or message.position
        positions = by_name(message.name, message.position, self._names) if has_positions else None
        command = self._arms.submit(Target(epoch, from_stamp(message.header.stamp), positions), now)
        if command is not None:
            sleep_until(now)
            self._arms.send(command, now)
            self._commanded_at = time.monotonic()
            self._meter.record(epoch, self._commanded_at)
            self._joint_command.publish(joint_message(self._names, command, now, epoch))

    def _on_execution(self, status: ExecutionStatus) -> None:
        self._arms.gate.max_observation_age = status.max_observation_age

    def _state_message(self, reading: Reading) -> JointState:
        message = joint_message(self._names, reading.positions, reading.at)
        if reading.velocities is not None and reading.efforts is not None:
            message.velocity = array.array('d', reading.velocities.tolist())
            message.effort = array.array('d', reading.efforts.tolist())
        return message

    def _report(self) -> None:
        gate = self._arms.gate
        self._announced = gate.epoch, gate.reason
        self._report_due = time.monotonic() + topics.STATUS.period - topics.TICK / 2
        self._publish_status(self._arms.status())
        if (ticks := self._meter.take_report()).lateness:
            self._publish_ticks(ticks)


def _answer(reply: Callable[[dict[str, Any]], None], answer: Answer) -> None:
    reply({'success': answer[0], 'message': answer[1]})
