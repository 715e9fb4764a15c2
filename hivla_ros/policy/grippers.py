"""Other stacks' gripper units, and the way between them and this rig's servo angles."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.policy.interface import Observation, Policy
from hivla_ros.rig.description import Gripper, Rig
from hivla_ros.rig.gripper_scales import SCALES, GripperScale

SERVO_ANGLE = 'servo_angle'
_OPENINGS = np.linspace(-0.25, 1.25, 1501)


@dataclass(frozen=True)
class Units:
    """Both scales are told by the opening, 0 closed and 1 open, so that they suit any end stops."""

    state: Callable[[Any], Any]
    closed: float = 0.0
    open: float = 1.0
    """The actions that close and open it."""

    def opening_of_state(self, value: float) -> float:
        """A finger's travel turns back past a right angle; this gives the nearer solution."""
        table = self.state(_OPENINGS)
        sign = np.sign(self.state(1) - self.state(0))
        end = int(np.argmax(sign * table)) + 1
        return float(np.interp(sign * value, sign * table[:end], _OPENINGS[:end]))

    def opening_of_action(self, value: Array) -> Array:
        return (value - self.closed) / (self.open - self.closed)

    def action(self, opening: Any) -> Any:
        return self.closed + opening * (self.open - self.closed)


def _scaled(scale: GripperScale, stops: Gripper) -> Units:
    """For a gripper with these stops, whose angles are told on that stack's scale."""
    return Units(
        lambda opening: scale.state(stops.closed + opening * (stops.open - stops.closed)),
        scale.stops.opening(stops.closed),
        scale.stops.opening(stops.open),
    )


NAMED = {name: _scaled(scale, scale.stops) for name, scale in SCALES.items()}
# The wire has ROS 1's scale, but the model learnt on grippers with ROS 2's end stops.
NAMED['pi0'] = _scaled(SCALES['ros1'], SCALES['main'].stops)
CHOICES = f'{SERVO_ANGLE}, {", ".join(NAMED)}, or its values for closed and open, such as 0..1'


def units_named(name: str, stops: Gripper) -> Units:
    if name in NAMED:
        return NAMED[name]
    try:
        ends = (stops.closed, stops.open) if name == SERVO_ANGLE else map(float, name.split('..'))
        closed, opened = ends
    except ValueError:
        closed = opened = 0.0
    if not 0 < abs(opened - closed) < math.inf:
        raise BadInputError(f'{name!r} are not gripper units that I know. Choose {CHOICES}.')
    return Units(lambda opening: closed + opening * (opened - closed), closed, opened)


def rig_stops(rig: Rig) -> dict[str, Gripper]:
    return {f'{side}_gripper': arm.gripper for side, arm in rig.arms.items()}


class Grippers:
    """Converts whole vectors of joints. The arms' joints are radians on both sides."""

    def __init__(self, units: str, joints: Sequence[str], stops: Mapping[str, Gripper]) -> None:
        self.columns = [
            (column, units_named(units, stops[name]), stops[name])
            for column, name in enumerate(joints)
            if name in stops
        ]
        self.radians = np.ones(len(joints))
        """The size of one unit of each joint's action."""
        for column, own, ends in self.columns:
            self.radians[column] = abs((ends.open - ends.closed) / (own.open - own.closed))

    def state_from_rig(self, joints: Array) -> Array:
        state = np.array(joints, float)
        for column, units, stops in self.columns:
            state[column] = units.state(stops.opening(state[column]))
        return state

    def state_to_rig(self, state: Array) -> Array:
        joints = np.array(state, float)
        for column, units, stops in self.columns:
            joints[column] = stops.angle(units.opening_of_state(joints[column]))
        return joints

    def actions_to_rig(self, chunk: Array) -> Array:
        """Demonstrations squeeze past the stops, so actions are held within them."""
        rows = np.array(chunk, float)
        for column, units, stops in self.columns:
            opening = units.opening_of_action(rows[:, column])
            opening = np.where(np.isfinite(opening), opening.clip(0, 1), np.nan)
            rows[:, column] = stops.closed + opening * (stops.open - stops.closed)
        return rows

    def actions_from_rig(self, chunk: Array) -> Array:
        rows = np.array(chunk, float)
        for column, units, stops in self.columns:
            opening = (rows[:, column] - stops.closed) / (stops.open - stops.closed)
            rows[:, column] = units.action(opening)
        return rows


class InRigUnits:
    """A policy that has gripper units of its own, seen in servo angles."""

    def __init__(self, policy: Policy, grippers: Grippers) -> None:
        self.inner, self.grippers = policy, grippers
        self.cameras, self.joints, self.rate = policy.cameras, policy.joints, policy.rate

    def infer(self, observation: Observation) -> Array:
        return self.grippers.actions_to_rig(self.inner.infer(self.converted(observation)))

    def converted(self, observation: Observation) -> Observation:
        if committed := observation.committed:
            committed = replace(committed, rows=self.grippers.actions_from_rig(committed.rows))
        return replace(
            observation,
            committed=committed,
            joints=self.grippers.state_from_rig(observation.joints),
            earlier=[self.converted(moment) for moment in observation.earlier],
        )
