"""A new task to its plan, beside plain `transformers` generation with the same weights."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import find_adapter
from hivla_ros.agent.interface import NO_CONTEXT
from hivla_ros.agent.local_planner import LocalPlanner
from hivla_ros.agent.step_checker import StepChecker
from hivla_ros.agent.step_writer import StepWriter
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.plain_generation import (
    PlainChecker,
    PlainWriter,
    plain_dtypes,
    race,
    twin_rig,
)
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.tasks import PLACEMENTS, draw_task
from hivla_ros.sim.twin import Twin


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    twin, commands = Twin(twin_rig(settings)), list(PLACEMENTS)
    writer = StepWriter(*smolvlm.load_tuned(*find_adapter('planner', settings.planner)), commands)
    checker = StepChecker.load(*find_adapter('detector', settings.detector))
    parts = {'ours': (writer.write, checker)} | {
        name: (PlainWriter(settings, kind, commands).write, PlainChecker.in_dtype(settings, kind))
        for name, kind in plain_dtypes().items()
    }

    def plan(name: str, case: tuple[Images, str]) -> object:
        write, looks = parts[name]
        return LocalPlanner(write, looks, settings, commands[0]).plan(*case, [], NO_CONTEXT)

    sides = {name: functools.partial(plan, name) for name in parts}
    return race(sides, _tasks(twin, checker.cameras, settings.seed), seconds)


def _tasks(twin: Twin, names: Sequence[str], first_seed: int) -> Iterator[tuple[Images, str]]:
    """The suites take turns, each task in a new scene."""
    cameras = TwinCameras(twin)
    for seed in itertools.count(first_seed):
        twin.reset(seed)
        task = draw_task(('short', 'long', 'reasoning')[seed % 3], seed)
        yield {name: cameras.render(name) for name in names}, task.text
