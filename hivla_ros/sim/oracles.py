"""Oracles that read simulator state or a task's goal. For ablations and tests, never by default."""

from collections.abc import Sequence

from hivla_ros.agent.interface import NO_CONTEXT, Context, Decision, Step
from hivla_ros.contract.arrays import Images
from hivla_ros.sim.goals import Task
from hivla_ros.sim.twin import Twin


class OracleDetector:
    cameras: tuple[str, ...] = ()

    def __init__(self, twin: Twin) -> None:
        self._twin = twin

    def probability(self, images: Images, command: str) -> float:
        step = self._twin.scene.placements[command]
        return float(self._twin.placed().get(step.item) == step.container)


class OraclePlanner:
    cameras: tuple[str, ...] = ()

    def __init__(self, twin: Twin, task: Task) -> None:
        self._twin, self._task = twin, task

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        if not self._task.possible:
            return Decision('cannot', 'The task has no goal in this scene.')
        placed = self._twin.placed()
        left = [step for step in self._task.steps if placed.get(step.item) != step.container]
        return Decision('command', left[0].command) if left else Decision('done')
