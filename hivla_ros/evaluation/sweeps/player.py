"""Plays a sweep's episodes in one process, which may be on another machine."""

import contextlib
import gc
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hivla_ros.agent.loading import check_models
from hivla_ros.agent.roles import check_design
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.evaluation.blame import blame
from hivla_ros.evaluation.episodes import Bench, Played
from hivla_ros.evaluation.remembering import Answers
from hivla_ros.evaluation.sweeps import fingerprint
from hivla_ros.evaluation.sweeps.folder import Episode
from hivla_ros.evaluation.sweeps.plan import Case, Plan, Variant
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.policies import known_commands
from hivla_ros.sim.scene import load_scene
from hivla_ros.sim.tasks import Task, scenes_of


@dataclass(frozen=True)
class Job:
    variant: Variant
    case: Case
    task: Task
    digests: dict[str, str]
    notes: str = ''
    """What the agent's notes begin as. It works on a copy, and never on the user's file."""


def check_plan(plan: Plan) -> None:
    """So that a mistake in the last variant is not found hours in."""
    for variant in plan.variants:
        settings, rig = variant.settings, load_rig(variant.settings.rig)
        try:
            for suite in plan.suites:
                plan.task(variant, Case(suite, plan.seeds.start))
            if plan.mode == 'graph' and rig.hardware:
                raise BadInputError('--graph runs on the twin only. For a real rig, use --blind.')
            if plan.mode == 'lockstep':
                check = check_design if variant.options.oracle else check_models
                for scene in scenes_of(settings.scene):
                    own = settings.model_copy(update={'scene': scene})
                    check(own, rig, known_commands(own, rig, vlms=not variant.options.oracle))
            else:
                from hivla_ros.nodes.session import check_inputs

                load_scene(settings.scene)
                check_inputs(settings)
        except HivlaError as error:
            if len(plan.variants) == 1:
                raise
            raise type(error)(f'The variant {variant.name!r}: {error}') from None


class Player:
    """Holds one variant's models at a time."""

    def __init__(self, on_graph: bool = False, films: bool = True) -> None:
        self._on_graph, self._films = on_graph, films
        self._stack = contextlib.ExitStack()
        self._loaded: tuple[Variant, Callable[[int, Task], Played]] | None = None
        self._last: Played | None = None
        self._notes: Path | None = None
        self._answers: Answers = {}

    def call(self, method: str, *arguments: Any) -> Any:
        """An error is returned, so that it crosses processes as it is."""
        try:
            return getattr(self, method)(*arguments)
        except HivlaError as error:
            return error

    def ready(self) -> None:
        """Answers once the process has started."""

    def play(self, job: Job) -> Episode:
        self._last = None
        self._last = played = self._open(job)(job.case.seed, job.task)
        result, trace = played.result, played.tracer.trace
        steps = [step.command for step in job.task.steps]
        limit = job.variant.settings.planner.max_commands
        traced = {} if result.success else blame(result, trace, steps, limit)._asdict()
        notes = self._notes.read_text('utf-8') if self._notes and self._notes.exists() else ''
        name, suite = job.variant.name, job.case.suite
        return Episode(variant=name, suite=suite, result=result, trace=trace, notes=notes, **traced)

    def film(self) -> bytes:
        """A video of the last episode."""
        return self._last.reel.film(self._last.tracer.events) if self._last else b''

    def close(self) -> None:
        self._loaded = self._last = self._notes = None
        self._stack.close()
        gc.collect()  # An episode's cycles would keep gigabytes of models beside the next ones.

    def _open(self, job: Job) -> Callable[[int, Task], Played]:
        variant = job.variant
        if self._loaded is None or self._loaded[0] != variant:
            self.close()
            if change := fingerprint.difference(job.digests, fingerprint.file_digests(variant)):
                raise BadInputError(
                    f'A worker finds other files than the sweep began with: {change}. '
                    'Give every machine the same files at the same paths.'
                )
            settings = self._with_own_notes(variant.settings, job.notes)
            if self._on_graph:
                from hivla_ros.evaluation.on_graph import graph_bench

                graph = graph_bench(settings, self._films)
                self._loaded = variant, self._stack.enter_context(graph)
            else:
                self._loaded = variant, Bench(settings, variant.conditions, self._answers).play
        return self._loaded[1]

    def _with_own_notes(self, settings: Settings, notes: str) -> Settings:
        if not settings.agent.keeps_notes:
            return settings
        self._notes = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), 'notes.yaml')
        if notes:
            self._notes.write_text(notes, 'utf-8')
        return make_settings(settings.model_dump(), {'agent.notes': str(self._notes)})
