"""The end of the twin's plain link that `arms` holds. These motors have no modes or errors."""

import math
import time

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.topics import Topic
from hivla_ros.control.motors import Reading
from hivla_ros.control.procedures import Procedure, at_once, pause, wait_for
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.messages import by_name, from_stamp, joint_message
from hivla_ros.rig.description import is_gripper

_DISCOVERY_TIME = 3.0


class PlainMotors:
    def __init__(self, node: StackNode, states: Topic, commands: Topic) -> None:
        self._node, self._names, self._topic = node, node.rig.joints, commands.name
        self._states = node.mailbox(states)
        self._commands = None if node.settings.shadow else node.publisher(commands)
        self._goal, self._pose = np.full((2, len(self._names)), np.nan)
        self._grippers = np.array([is_gripper(name) for name in self._names])

    def read(self) -> Reading | None:
        if not (state := self._states.take()):
            return None
        self._pose = by_name(state.name, state.position, self._names)
        return Reading(from_stamp(state.header.stamp), self._pose)

    def why_silent(self, now: float) -> str:
        return 'Check that the twin is running.'

    def rival(self) -> str:
        return self._topic if self._node.count_publishers(self._topic) > 1 else ''

    def send(self, goal: Array, now: float) -> None:
        if self._commands:
            self._goal = goal
            self._commands.publish(joint_message(self._names, goal, now))

    def goal_in_force(self) -> Procedure[Array | None]:
        """These arms do not sag, so only a grip's goal differs from the pose."""
        gripping = self._grippers & np.isfinite(self._goal)
        goal = self._pose.copy()
        goal[gripping] = self._goal[gripping]
        return at_once(goal)

    def stiffen(self, may_slacken: Array) -> Procedure[None]:
        """The first command does it, once the twin listens."""
        if self._commands:
            yield from wait_for(self._commands.get_subscription_count, _DISCOVERY_TIME)

    def relax(self, grippers_only: bool = False) -> Procedure[None]:
        limp = self._grippers | (not grippers_only)
        self.send(np.where(limp, np.nan, self._goal), time.monotonic())
        yield

    def hand_over(self) -> Procedure[None]:
        return self.relax()

    def watch_for_errors(self) -> Procedure[None]:
        return pause(math.inf)

    def reboot_failed(self) -> Procedure[None]:
        return at_once(None)
