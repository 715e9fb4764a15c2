"""The scripted expert. It reads simulator state, so it serves only for labels and ablations.

It keeps no phase of its own: each chunk follows from the present state alone. That is how it
recovers from slips, and why it can label states that another driver has reached.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.interface import Observation
from hivla_ros.rig.description import START_POSE
from hivla_ros.sim.goals import Placement
from hivla_ros.sim.grips import Reach
from hivla_ros.sim.hand import RATE, Drop, Hand, Phase
from hivla_ros.sim.twin import Twin

CHUNK_LENGTH = 16
_BESIDE = 0.028
"""How far from the giver's fingers the taker's close on a long thing."""
_TIP_TO_TIP = 0.09
Move = Callable[[], Phase]


@dataclass(frozen=True)
class Plan:
    """A chunk, and the reasoning behind it."""

    chunk: Array
    arm: str
    phases: list[Phase]
    paths: Array
    """(arms, steps, 3): where each gripper is headed."""
    hands_over: bool


class ScriptedExpert:
    cameras: tuple[str, ...] = ()
    rate = RATE

    def __init__(self, twin: Twin) -> None:
        self._twin, self._reach = twin, Reach(twin.rig, twin.scene)
        self.joints = twin.rig.joints
        self._homes = {
            side: self._reach.poses(side, np.array(START_POSE)) for side in twin.rig.arms
        }

    def infer(self, observation: Observation) -> Array:
        """On a command that it does not know, the arms stay as they are."""
        if placement := self._twin.scene.placements.get(observation.command):
            return self.plan(placement).chunk
        return np.tile(self._standstill(), (CHUNK_LENGTH, 1))

    def _standstill(self) -> Array:
        twin = self._twin
        rows = twin.joints.reshape(len(twin.rig.arms), -1)
        holding = {side for item in twin.scene.items for side in twin.holders(item)}
        for row, (side, arm) in zip(rows, twin.rig.arms.items(), strict=True):
            if side in holding:
                row[-1] = (
                    arm.gripper.closed
                )  # Fingers told to stay where they are press on nothing.
        return rows.ravel()

    def plan(self, placement: Placement) -> Plan:
        twin = self._twin
        situation = _Situation(twin, self._reach, self._homes, placement)
        # Every arm's move is chosen from the real state, before any hand is imagined onwards.
        moves = {side: situation.move_of(side) for side in twin.rig.arms}
        columns, phases, paths = [], [], []
        for side, hand in situation.hands.items():
            rows = []
            for step in range(CHUNK_LENGTH):
                phase = moves[side]()
                if step == 0:
                    phases.append(phase)
                rows.append((hand.x, hand.y, hand.z, hand.pitch, hand.roll, hand.wants_open))
            path, stops = np.array(rows), twin.rig.arms[side].gripper
            grip = np.where(path[:, 5:], stops.open, stops.closed)
            columns += [self._reach.joints(side, path[:, :4])[:, :-1], path[:, 4:5], grip]
            paths.append(np.add(path[:, :3], (0, 0, twin.rig.table_height)))
        return Plan(
            np.hstack(columns), situation.worker, phases, np.array(paths), bool(situation.taker)
        )


class _Situation:
    """One command in one state of the twin: which arm does what."""

    def __init__(self, twin: Twin, reach: Reach, homes: dict[str, Array], step: Placement) -> None:
        self._twin, self._reach, self._homes, self._step = twin, reach, homes, step
        self._grip, place = reach.grips[step.item], twin.scene.things[step.container]
        table = (0, 0, twin.rig.table_height)
        self._item = twin.position(step.item) - table
        self._held = {side: name for name in twin.scene.items for side in twin.holders(name)}
        self.hands = {
            side: self._hand(side, angles)
            for side, angles in zip(homes, twin.joints.reshape(len(homes), -1), strict=True)
        }
        spot = (*place.takes[step.item], reach.release_height(step.item, step.container))
        self._spot = twin.position(step.container) - table + spot
        self._holders, finishers = twin.holders(step.item), reach.who_reaches(step.item, self._spot)
        self.worker = self._choose_worker(finishers)
        self.taker, self._meeting = '', np.zeros(3)
        if self.worker not in finishers and not twin.scene.things[step.item].upright:
            for side in finishers:
                if (meeting := reach.meeting(self.worker, side)) is not None:
                    self.taker, self._meeting = side, meeting

    def move_of(self, side: str) -> Move:
        hand, home, usual = self.hands[side], self._homes[side], self._usual_move(side)
        if (stray := self._held.get(side, self._step.item)) == self._step.item:
            return usual
        travel, grip = self._reach.travel_height(stray), self._reach.grips[stray]
        is_free = False

        def set_down_first() -> Phase:
            nonlocal is_free
            is_free = is_free or not hand.holding
            return usual() if is_free else hand.set_down(home[0], travel, grip)

        return set_down_first

    def _usual_move(self, side: str) -> Move:
        hand, grip = self.hands[side], self._grip
        if side == self.worker and self._is_wanted():
            return self._work(side)
        if side == self.taker and self._holders:
            return self._take(side)
        if self._holders and self._is_tip_to_tip(side):
            heading = self._reach.heading(side, hand.x, hand.y)
            return lambda: hand.let_go(self._item, heading, grip)
        return lambda: hand.retreat(self._homes[side])

    def _work(self, side: str) -> Move:
        hand, grip, drop = self.hands[side], self._grip, self._drop(side)
        if hand.holding and not self.taker and any(map(self._is_tip_to_tip, self.hands)):
            return hand.keep_hold
        roll = self._roll_for(side, self._item, self._twin.yaw(self._step.item))
        has_let_go = False

        def work() -> Phase:
            nonlocal has_let_go
            if has_let_go:
                return hand.retreat(self._homes[side])
            if not hand.holding:
                return hand.fetch(self._item, roll, grip)
            if self.taker:
                return hand.offer(self._meeting, grip)
            phase = hand.deliver(drop, grip)
            has_let_go = not hand.holding
            return phase

        return work

    def _take(self, side: str) -> Move:
        hand, giver, point = self.hands[side], self.hands[self.worker], self._meeting
        if is_offered := giver.is_offering(self._meeting):
            point = self._item
        if self._grip.across:
            axis = self._twin.axes(self._step.item)[:, 0] if is_offered else np.array([0, 1, 0])
            axis = axis * math.copysign(1, axis[1])
            fingers = np.array([giver.x, giver.y, giver.z]) - point
            point = point + axis * (fingers @ axis * is_offered + _BESIDE)
        heading = self._reach.heading(side, point[0], point[1])
        return lambda: hand.take(point, heading, self._grip, is_offered)

    def _hand(self, side: str, angles: Array) -> Hand:
        x, y, z, pitch = self._reach.poses(side, angles[:-1]).tolist()
        opening = float(self._twin.rig.arms[side].gripper.opening(angles[-1]))
        return Hand(
            x, y, z, pitch, float(angles[-2]), opening, side in self._held, self._reach.tallest
        )

    def _choose_worker(self, finishers: list[str]) -> str:
        if self._holders:
            # Of two that hold it, the one that can finish has just taken it.
            return max(self._holders, key=finishers.__contains__)
        fetchers = self._reach.who_reaches(self._step.item, self._item)
        able = [side for side in fetchers if side in finishers] or fetchers or list(self.hands)

        def distance(side: str) -> float:
            # In the middle of the table, which both reach, the gripper already there goes on.
            hand, is_between = self.hands[side], abs(self._item[0]) < 0.08
            origin = (hand.x, hand.y, hand.z) if is_between else self._homes[side][:3]
            return math.dist(origin, self._item)

        return min(able, key=distance)

    def _is_wanted(self) -> bool:
        """The expert takes nothing out of a place, and cannot right what has toppled."""
        twin, item = self._twin, self._step.item
        if self._holders:
            return True
        # A free item over the place is in it, or falling into it.
        is_out = not twin.is_over(item, self._step.container) and not twin.container(item)
        return is_out and not twin.has_fallen(item)

    def _is_tip_to_tip(self, side: str) -> bool:
        """Whether an arm that has given the item away still has its fingers round it."""
        hand, other = self.hands[side], self.hands[self.worker]
        apart = math.dist((hand.x, hand.y, hand.z), (other.x, other.y, other.z))
        return side != self.worker and apart < _TIP_TO_TIP and max(hand.pitch, other.pitch) < 0.5

    def _drop(self, side: str) -> Drop:
        twin, step, hand, point = self._twin, self._step, self.hands[side], self._spot
        yaw = 0.0 if twin.scene.things[step.container].hollow.is_round else twin.yaw(step.container)
        roll = self._roll_for(side, point, yaw)
        if self._grip.across and side in self._holders:
            # Fingers that took a long thing from others hold it off its middle.
            off = (self._item - (hand.x, hand.y, hand.z)) @ twin.axes(f'{side}_gripper_link')[:, 2]
            along = self._reach.heading(side, point[0], point[1]) - roll
            point = point - off * np.array([math.cos(along), math.sin(along), 0])
        return Drop(point, roll, max(self._reach.travel_height(step.item), point[2] + 0.025))

    def _roll_for(self, side: str, point: Array, yaw: float) -> float:
        """The wrist's angle that has the fingers across a thing with this yaw."""
        if not self._grip.across:
            return 0.0
        return self.hands[side].nearest_roll(self._reach.heading(side, point[0], point[1]) - yaw)
