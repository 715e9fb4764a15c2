"""Carries out a movement phrase by kinematics: come to rest, lay the path, check the arrival."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from hivla_ros.agent.senses import WIDE, Body, Senses
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import Leg
from hivla_ros.contract.settings import GateSettings
from hivla_ros.control.reaching import Reacher, check_size
from hivla_ros.rig.movements import Movement, parse_phrase

_REST, _LONGEST_REST, _SETTLING, _LONGEST_SETTLING = 0.3, 5.0, 0.3, 1.5
_CLOSE, _CLOSE_TURN, _CLOSE_SHARE = 0.004, math.radians(3), 0.2
Steps = list[list[Movement]]


@dataclass(frozen=True)
class Arrival:
    problem: str = ''


class Mover:
    """One movement at a time. Whatever it refuses raises `BadInputError`."""

    def __init__(self, senses: Senses, settings: GateSettings) -> None:
        self._senses, self._reacher = senses, Reacher(senses.rig, settings)
        self._steps: Steps = []
        self._start: Body | None = None
        self._legs: tuple[Leg, ...] = ()
        self._began = self._due = 0.0

    def read(self, text: str, mid_task: bool) -> tuple[str, Steps] | None:
        """The phrase with its arm named, and its steps, if they can be made from here."""
        rig = self._senses.rig
        if (steps := parse_phrase(text, list(rig.arms))) is None:
            return None
        if all(it == Movement(it.arm) for step in steps for it in step):
            raise BadInputError('That moves nothing. To hold the arms, call `stop`.')
        body = self._body()
        if rig.parked(body.pose).all():
            raise BadInputError('The arms are parked. Call `home` first.')
        if any(movement.arm is None for step in steps for movement in step):
            named = {movement.arm for step in steps for movement in step} - {None}
            arms = self._senses.at_work(body) if mid_task and len(rig.arms) > 1 else list(rig.arms)
            if len(arms) != 1 or named - set(arms):
                example = re.sub(r'^\w+ arm: ', '', text)
                choices = ' or '.join(f'"{arm} arm: {example}"' for arm in rig.arms)
                raise BadInputError(f'Which arm? Say {choices}.')
            steps = [[replace(movement, arm=arms[0]) for movement in step] for step in steps]
            text = text if named else f'{arms[0]} arm: {text}'
        check_size(steps)
        self._reacher.legs(body.goal, steps)
        return text, steps

    def start(self, steps: Steps, now: float) -> None:
        self._steps, self._legs, self._start = steps, (), None
        self._began = self._due = now

    def advance(self, now: float) -> tuple[Leg, ...] | Arrival | None:
        """The path once the arms are at rest, and later how it ended."""
        if now < self._due:
            return None
        try:
            return self._check(now) if self._legs else self._lay_path(now)
        except BadInputError as error:
            return Arrival(str(error))

    def _lay_path(self, now: float) -> tuple[Leg, ...] | None:
        before, self._start = self._start, self._body()
        if before is None or np.abs(before.goal - self._start.goal).max() > 1e-4:
            if now > self._began + _LONGEST_REST:
                raise BadInputError('The arms did not come to rest. Check `controller`.')
            self._due = now + _REST
            return None
        self._legs = self._reacher.legs(self._start.goal, self._steps)
        self._due = now + sum(leg.seconds for leg in self._legs) + _SETTLING
        return self._legs

    def _check(self, now: float) -> Arrival | None:
        problem = self._shortfall(self._body().pose)
        return None if problem and now < self._due + _LONGEST_SETTLING else Arrival(problem)

    def _shortfall(self, pose: Array) -> str:
        """Servos sag below their goals, so the measured change is held against the one asked."""
        senses, start = self._senses, self._start
        assert start is not None
        end = np.array(self._legs[-1].poses[-1])
        poses = np.array([start.pose, start.pose + end - start.goal, pose])
        tips, axes = senses.chain.fingertips(poses), senses.chain.frames(poses)[..., -1, :3, :3]
        for arm, side in enumerate(senses.rig.arms):
            asked, miss = np.linalg.norm(tips[::2, arm] - tips[1, arm], axis=1)
            cosines = ((axes[::2, arm] * axes[1, arm]).sum((1, 2)) - 1) / 2
            turn, twist = np.arccos(np.minimum(cosines, 1))
            if miss > max(_CLOSE, _CLOSE_SHARE * asked) or twist > max(
                _CLOSE_TURN, _CLOSE_SHARE * turn
            ):
                return (
                    f'The {side} arm stopped {1000 * miss:.0f} mm and {math.degrees(twist):.0f} '
                    'degrees from its goal. Check what is in its way.'
                )
            grips = [m.grip for step in self._steps for m in step if m.arm == side and m.grip]
            if grips[-1:] == ['open the gripper'] and senses.opening(side, pose) < WIDE:
                return f'The {side} gripper did not open. Check what is in its way.'
        return ''

    def _body(self) -> Body:
        if (body := self._senses.read()) is None:
            raise BadInputError('Joint states are not arriving. Check that `arms` is running.')
        return body
