"""The twin's end of its plain link to `arms`, on stock messages. NaN makes a joint limp."""

import numpy as np

from hivla_ros.contract import topics
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.messages import by_name, joint_message
from hivla_ros.sim.workcell import Workcell


class PlainFace:
    def __init__(self, node: StackNode, cell: Workcell) -> None:
        self._names, self._twin, self._leaders = (
            node.rig.joints,
            cell.twin,
            [*cell.leaders.values()],
        )
        self._states = node.publisher(topics.SIM_JOINT_STATES)
        self._leader_states = node.publisher(topics.SIM_LEADER_STATES)
        self._commands = node.mailbox(topics.SIM_JOINT_COMMAND)
        self._leader_commands = node.mailbox(topics.SIM_LEADER_COMMAND)

    def exchange(self, now: float) -> None:
        if command := self._commands.take():
            self._twin.command(by_name(command.name, command.position, self._names))
        self._states.publish(joint_message(self._names, self._twin.joints, now))
        if not self._leaders:
            return
        if command := self._leader_commands.take():
            goals = by_name(command.name, command.position, self._names)
            for leader, goal in zip(
                self._leaders, np.split(goals, len(self._leaders)), strict=True
            ):
                leader.drive(goal)
        pose = np.concatenate([leader.positions for leader in self._leaders])
        self._leader_states.publish(joint_message(self._names, pose, now))
