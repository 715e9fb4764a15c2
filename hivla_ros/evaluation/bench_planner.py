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
from hivla_ros.rig.description import Rig
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.scene import STUDY, load_scene
from hivla_ros.sim.tasks import STUDY_TASKS, draw_task, scenes_of
from hivla_ros.sim.twin import Twin


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    rig = twin_rig(settings)
    commands = sorted({each for name in scenes_of(STUDY) for each in load_scene(name).placements})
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
    return race(sides, _tasks(rig, checker.cameras, settings.seed), seconds)


def _tasks(rig: Rig, names: Sequence[str], first_seed: int) -> Iterator[tuple[Images, str]]:
    """The study's suites take turns, each task in a new layout of its scene."""
    twins = {name: Twin(rig, scene=load_scene(name)) for name in scenes_of(STUDY)}
    cameras = {name: TwinCameras(twin) for name, twin in twins.items()}
    for seed, suite in zip(itertools.count(first_seed), itertools.cycle(STUDY_TASKS)):
        task = draw_task(suite, seed, scene=STUDY)
        twins[task.scene].reset(seed)
        yield {name: cameras[task.scene].render(name) for name in names}, task.text
