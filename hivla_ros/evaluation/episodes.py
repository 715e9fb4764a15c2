"""Runs a suite's episodes in lockstep."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

from hivla_ros.agent.interface import Detector, Planner
from hivla_ros.agent.loading import check_models, load_detector, load_planner
from hivla_ros.agent.policy_probe import Probe, probe_policy
from hivla_ros.agent.policy_runner import announce
from hivla_ros.agent.roles import check_design, needs_detector
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.settings import EXPERT, Settings, make_settings
from hivla_ros.evaluation import ablations
from hivla_ros.evaluation.lockstep import Agent, Delays, Lockstep
from hivla_ros.evaluation.reel import Reel
from hivla_ros.evaluation.remembering import Answers, Remembering
from hivla_ros.evaluation.scoring import EpisodeResult, score
from hivla_ros.evaluation.shifts import SHIFTS, Shift, Shifter
from hivla_ros.evaluation.trace import Tracer
from hivla_ros.policy.interface import Description, Observation, Policy
from hivla_ros.policy.opening import describe_policy, open_policy
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.expert import ScriptedExpert
from hivla_ros.sim.oracles import OracleDetector, OraclePlanner
from hivla_ros.sim.policies import has_learnt, known_commands
from hivla_ros.sim.scene import STUDY, load_scene
from hivla_ros.sim.tasks import Task, scenes_of
from hivla_ros.sim.twin import Twin


@dataclass(frozen=True)
class Conditions:
    agent: Literal['best', 'naive', 'flat', 'oracle'] = 'best'
    disturbance: Literal['knock', 'blank-images', 'swapped-command', Shift] | None = None


class Played(NamedTuple):
    result: EpisodeResult
    tracer: Tracer
    reel: Reel


class Bench:
    """The twin and an agent, loaded once for many episodes."""

    def __init__(
        self, settings: Settings, conditions: Conditions, answers: Answers | None = None
    ) -> None:
        """`answers` keeps a local detector's, and may be shared with other benches."""
        settings = settings.for_measuring()
        if conditions.agent in ('naive', 'flat'):
            settings = make_settings(settings.model_dump(), {'agent.preset': conditions.agent})
        self._settings, self._conditions, self._has_announced = settings, conditions, False
        self._rig, scenes = load_rig(settings.rig), scenes_of(settings.scene)
        self._twins: dict[str, tuple[Twin, TwinCameras, Shifter]] = {}
        has_vlms = conditions.agent != 'oracle'
        offered = (_offered(settings, scene, self._rig, has_vlms) for scene in scenes)
        self._commands = list(dict.fromkeys(itertools.chain(*offered)))
        check_design(settings, self._rig, self._commands)
        self._enter(scenes[0])
        self._policy, self._probe = _policy(settings, self.twin, self._commands, conditions)
        self._models = _models(settings, self._rig, self._commands, answers) if has_vlms else None

    def _enter(self, scene: str) -> None:
        if scene not in self._twins:
            twin = Twin(self._rig, scene=load_scene(scene))
            cameras = TwinCameras(twin)
            self._twins[scene] = twin, cameras, Shifter(twin, cameras)
        self._scene = scene
        self.twin, self._cameras, self._shifter = self._twins[scene]

    def play(self, seed: int, task: Task) -> Played:
        if self._settings.scene == STUDY and task.scene != self._scene:
            self._enter(task.scene)
            if self._settings.policy == EXPERT:  # It reads one twin.
                parts = self._settings, self.twin, self._commands, self._conditions
                self._policy, self._probe = _policy(*parts)
        twin, settings = self.twin, self._settings
        twin.reset(seed)
        if (shift := self._conditions.disturbance) in SHIFTS:
            self._shifter.apply(shift, seed)
        oracle = OracleDetector(twin) if needs_detector(settings) else None
        planner, detector = self._models or (OraclePlanner(twin, task), oracle)
        agent = Agent(planner, detector, self._policy, self._probe, self._commands)
        knocker = ablations.Knocker(twin, seed)
        episode = Lockstep(twin, self._cameras, agent, settings, Delays())
        if not self._has_announced:
            announce(episode.execution, settings)
            self._has_announced = True
        tracer = Tracer(lambda: twin.time, twin.placed, self._scene)
        reel = Reel(twin.rig, settings)
        episode.listener = tracer.hear

        def each_tick() -> None:
            if self._conditions.disturbance == 'knock':
                knocker()
            tracer.tick()
            reel.offer(tracer.now, lambda: partial(self._render, twin.data.qpos.copy()))

        status = episode.run(task.text, each_tick)
        result = replace(
            score(seed, task, status, twin.placed(), twin.time),
            knocked=knocker.has_knocked,
            roughness=episode.roughness,
            jerk=episode.jerk,
            methods=dict(episode.methods),
        )
        return Played(result, tracer, reel)

    def _render(self, qpos: Array, cameras: Sequence[str]) -> Images:
        self.twin.mirror(qpos)
        return {name: self._cameras.render(name) for name in cameras}


def run_lockstep(
    settings: Settings, tasks: Iterable[tuple[int, Task]], conditions: Conditions
) -> Iterator[EpisodeResult]:
    bench = Bench(settings, conditions)
    for seed, task in tasks:
        yield bench.play(seed, task).result


def _offered(settings: Settings, name: str, rig: Rig, has_vlms: bool) -> list[str]:
    """A policy of one scene lists no unseen pairing. Here they are offered, to test them."""
    known = known_commands(settings.model_copy(update={'scene': name}), rig, has_vlms)
    scene = load_scene(name)
    return [*known, *scene.placements] if has_learnt(known, scene) else known


def _policy(
    settings: Settings, twin: Twin, commands: list[str], conditions: Conditions
) -> tuple[Policy, Probe]:
    policy: Policy
    if settings.policy == EXPERT:
        policy = ScriptedExpert(twin)
        description = Description(commands, policy.joints, policy.rate, [])
    else:
        policy, description = open_policy(settings, twin.rig), describe_policy(settings, twin.rig)
    probe = probe_policy(policy, description, settings, twin.rig)
    alter: Callable[[Observation], Observation] | None = None
    if conditions.disturbance == 'blank-images':
        alter = ablations.blank_images
    elif conditions.disturbance == 'swapped-command':
        alter = partial(ablations.swapped_command, commands or list(twin.scene.placements))
    return ablations.Misled(policy, alter) if alter else policy, probe


def _models(
    settings: Settings, rig: Rig, commands: list[str], answers: Answers | None
) -> tuple[Planner, Detector | None]:
    check_models(settings, rig, commands)
    planner, detector = load_planner(settings, rig, commands), load_detector(settings, rig)
    if detector and answers is not None and not settings.detector.server:
        detector = Remembering(detector, settings.detector, answers)
    return planner, detector
