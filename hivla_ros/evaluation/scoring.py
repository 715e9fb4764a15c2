"""Judges episodes from physics, and sums them up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from hivla_ros.contract.events import TaskStatus
from hivla_ros.evaluation.statistics import wilson_interval
from hivla_ros.sim.tasks import Task


@dataclass(frozen=True)
class EpisodeResult:
    seed: int
    task: str
    kind: str
    success: bool
    outcome: str | None
    reason: str
    commands: tuple[str, ...]
    goal: dict[str, str]
    placed: dict[str, str]
    seconds: float
    knocked: bool = False
    roughness: float | None = None
    jerk: float | None = None
    methods: Mapping[str, int] = field(default_factory=dict)
    """How many chunks were played in each way."""
    scene: str = 'cups'


def score(
    seed: int, task: Task, status: TaskStatus, placed: dict[str, str], seconds: float
) -> EpisodeResult:
    """Success is the goal and no more, with the agent saying so; with no goal, a refusal."""
    wanted = 'done' if task.possible else 'refused'
    success = status.outcome == wanted and placed == task.goal
    return EpisodeResult(
        seed, task.text, task.kind, success, status.outcome, status.reason, status.commands,
        task.goal, placed, round(seconds, 2), scene=task.scene,
    )  # fmt: skip


def summarise(results: Sequence[EpisodeResult]) -> dict[str, Any]:
    successes = sum(result.success for result in results)
    kinds = Counter(result.kind for result in results)
    return {
        'episodes': len(results),
        'successes': successes,
        'interval': [round(bound, 4) for bound in wilson_interval(successes, len(results))],
        'outcomes': dict(Counter(result.outcome for result in results)),
        'by_kind': {
            kind: {
                'episodes': count,
                'successes': sum(r.success for r in results if r.kind == kind),
            }
            for kind, count in kinds.items()
        },
        'knocked': sum(result.knocked for result in results),
        'mean_seconds': _mean([result.seconds for result in results]),
        'mean_roughness': _mean([result.roughness for result in results]),
        'mean_jerk': _mean([result.jerk for result in results]),
        'execution': dict(sum((Counter(result.methods) for result in results), Counter())),
        'failures': [asdict(result) for result in results if not result.success],
    }


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(float(np.mean(known)), 2) if known else None
