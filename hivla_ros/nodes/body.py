"""The planner's view of the joints. They are read only when asked for, and wake nothing."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hivla_ros.agent.senses import Body, Senses
from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import TwinState
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.messages import by_name, from_stamp

_MAX_AGE = 0.5


def senses_of(node: StackNode) -> Senses:
    is_ablation = node.settings.agent.contacts == 'simulator'
    return Senses(node.rig, _BodyReader(node).read, _twin_contacts(node) if is_ablation else None)


class _BodyReader:
    def __init__(self, node: StackNode) -> None:
        self._names = node.rig.joints
        self._mailboxes = node.mailbox(topics.JOINT_STATES), node.mailbox(topics.JOINT_COMMAND)
        self._newest: list[Any] = [None, None]

    def read(self) -> Body | None:
        self._newest = [
            box.take() or last for box, last in zip(self._mailboxes, self._newest, strict=True)
        ]
        state, command = self._newest
        pose = self._positions(state)
        if pose is None:
            return None
        goal = self._positions(command)
        speeds, currents = (self._values(state, part) for part in (state.velocity, state.effort))
        # With no command in force nothing is driven, but a stale one might hide a grip.
        if goal is None and command is not None:
            return None
        return Body(pose, pose if goal is None else goal, speeds, currents)

    def _positions(self, message: Any) -> Array | None:
        is_fresh = message and time.monotonic() - from_stamp(message.header.stamp) < _MAX_AGE
        return self._values(message, message.position) if is_fresh else None

    def _values(self, message: Any, values: Sequence[float]) -> Array | None:
        found = by_name(message.name, values, self._names)
        return found if np.isfinite(found).all() else None


def _twin_contacts(node: StackNode) -> Callable[[], tuple[str, ...]]:
    from hivla_ros.sim.contacts import simulator_contacts
    from hivla_ros.sim.scene import load_scene
    from hivla_ros.sim.twin import Twin

    mirror = Twin(node.rig, node.settings.seed, load_scene(node.settings.scene))
    states = node.mailbox(topics.SIM_STATE)

    def contacts() -> tuple[str, ...]:
        if message := states.take():
            mirror.mirror(np.array(TwinState.model_validate_json(message.data).qpos))
        return simulator_contacts(mirror)

    return contacts
