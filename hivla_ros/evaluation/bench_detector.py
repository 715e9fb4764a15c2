"""Picture to verdict, beside plain `transformers` generation with the same weights."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hivla_ros.agent.adapter import find_adapter
from hivla_ros.agent.step_checker import StepChecker
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.plain_generation import PlainChecker, plain_dtypes, race, twin_rig
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.practice import odd_layout, practise
from hivla_ros.sim.twin import Twin

_MOMENT = 0.16


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    twin = Twin(twin_rig(settings))
    ours = StepChecker.load(*find_adapter('detector', settings.detector))
    checkers = {
        name: PlainChecker.in_dtype(settings, kind) for name, kind in plain_dtypes().items()
    }

    def says_yes(checker: StepChecker, case: tuple[Images, str]) -> bool:
        return checker.probability(*case) >= settings.detector.threshold

    sides = {
        name: functools.partial(says_yes, checker)
        for name, checker in {'ours': ours, **checkers}.items()
    }
    return race(sides, _checks(twin, ours.cameras, settings), seconds)


def _checks(twin: Twin, names: Sequence[str], settings: Settings) -> Iterator[tuple[Images, str]]:
    """The expert's commands, seen as often as the detector sees them. No picture comes twice."""
    cameras, rng = TwinCameras(twin), np.random.default_rng(settings.seed)
    moments = (moment for _ in itertools.count() for moment in practise(twin, odd_layout(rng), rng))
    stride = max(1, round(1 / settings.detector.rate / _MOMENT))
    for moment in itertools.islice(moments, 0, None, stride):
        yield {name: cameras.render(name) for name in names}, moment.placement.command
