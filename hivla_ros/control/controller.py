"""The controller's tick: follows the planner's lease, and plays the policy's chunks or a path."""

from dataclasses import dataclass

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.events import ExecutionStatus, Fault, Subgoal
from hivla_ros.contract.settings import ControllerSettings
from hivla_ros.contract.topics import SUBGOAL
from hivla_ros.control.blending import Chunk, ChunkBlender
from hivla_ros.control.checker import Checker
from hivla_ros.control.reaching import pose_at, problem_with


@dataclass(frozen=True)
class Target:
    """What is asked of the gate. With no positions: come to rest, the owner is still there."""

    epoch: str
    observed_at: float
    positions: Array | None


class Controller:
    def __init__(self, settings: ControllerSettings, checker: Checker) -> None:
        self._blender = ChunkBlender(False, settings.ensemble_decay)
        self._checker = checker
        self._subgoal: Subgoal | None = None
        self._renewed_at = self._observed_at = 0.0
        self._problem = ''

    def follow(self, subgoal: Subgoal, now: float) -> None:
        if subgoal != self._subgoal:
            # Otherwise the last command's chunks would outvote this one's.
            self._blender.flush()
            self._observed_at, self._problem = now, ''
            if problem := problem_with(subgoal.legs, self._checker):
                self._problem = f'A movement {problem}'
        self._subgoal, self._renewed_at = subgoal if subgoal.epoch else None, now

    def execute(self, status: ExecutionStatus) -> None:
        """Every other method has done its work by the time that a chunk arrives."""
        self._blender.ensembling = status.method == 'ensemble'

    def accept(self, tag: str, chunk: Chunk) -> None:
        """Take a chunk, unless it answers an earlier subgoal."""
        if self._subgoal is None or not self._subgoal.is_for_the_policy or tag != self._subgoal.tag:
            return
        if problem := self._checker.problem(chunk.rows):
            self._problem = f'A chunk from the policy {problem}'
        elif len(chunk.rows) < 2 or not chunk.rate > 0:
            self._problem = 'A chunk from the policy spans no time. It needs two rows and a rate.'
        else:
            self._blender.add(chunk)
            self._observed_at = max(self._observed_at, chunk.observed_at)

    def tick(self, now: float) -> Target | Fault | None:
        """None while there is no lease."""
        subgoal = self._subgoal
        if subgoal is None:
            return None
        if now - self._renewed_at > SUBGOAL.max_age:
            self._problem = 'The planner stopped renewing its command. Check that it is running.'
        if self._problem:
            self._subgoal = None
            return Fault(epoch=subgoal.epoch, reason=self._problem)
        if subgoal.command is None:
            return Target(subgoal.epoch, now, None)
        if subgoal.legs:
            return Target(subgoal.epoch, now, pose_at(subgoal.legs, now - self._observed_at))
        return Target(subgoal.epoch, self._observed_at, self._blender.target(now))
