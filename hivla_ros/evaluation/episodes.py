"""Runs a suite's episodes in lockstep."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from hivla_ros.agent.interface import Detector, Planner
from hivla_ros.agent.loading import check_models, load_detector, load_planner
from hivla_ros.agent.policy_probe import Probe, probe_policy
from hivla_ros.agent.policy_runner import announce
from hivla_ros.agent.roles import check_design
from hivla_ros.contract.settings import EXPERT, Settings, make_settings
from hivla_ros.evaluation import ablations
from hivla_ros.evaluation.lockstep import Agent, Delays, Lockstep
from hivla_ros.evaluation.scoring import EpisodeResult, score
from hivla_ros.policy.interface import Description, Policy
from hivla_ros.policy.opening import describe_policy, open_policy
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.expert import ScriptedExpert
from hivla_ros.sim.oracles import OracleDetector, OraclePlanner
from hivla_ros.sim.policies import known_commands
from hivla_ros.sim.tasks import Task
from hivla_ros.sim.twin import Twin

_ALTERATIONS = {
    'blank-images': ablations.blank_images,
    'swapped-command': ablations.swapped_command,
}


@dataclass(frozen=True)
class Conditions:
    agent: Literal['best', 'naive', 'flat', 'oracle'] = 'best'
    disturbance: Literal['knock', 'blank-images', 'swapped-command'] | None = None


def run_lockstep(
    settings: Settings, tasks: Iterable[tuple[int, Task]], conditions: Conditions
) -> Iterator[EpisodeResult]:
    twin = Twin(load_rig(settings.rig))
    cameras, commands = TwinCameras(twin), known_commands(settings, twin.rig)
    if conditions.agent in ('naive', 'flat'):
        settings = make_settings(settings.model_dump(), {'agent.preset': conditions.agent})
    check_design(settings, twin.rig, commands)
    policy, probe = _policy(settings, twin, commands, conditions)
    planner, detector = _models(settings, twin, commands, conditions)
    for index, (seed, task) in enumerate(tasks):
        twin.reset(seed)
        agent = Agent(planner or OraclePlanner(twin, task), detector, policy, probe, commands)
        knocker = ablations.Knocker(twin, seed)
        episode = Lockstep(twin, cameras, agent, settings, Delays())
        if index == 0:
            announce(episode.execution, settings)
        status = episode.run(task.text, knocker if conditions.disturbance == 'knock' else None)
        result = score(seed, task, status, twin.placed(), twin.time)
        yield replace(
            result,
            knocked=knocker.has_knocked,
            roughness=episode.roughness,
            jerk=episode.jerk,
            methods=dict(episode.methods),
        )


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
    alter = _ALTERATIONS.get(str(conditions.disturbance))
    return ablations.Misled(policy, alter) if alter else policy, probe


def _models(
    settings: Settings, twin: Twin, commands: list[str], conditions: Conditions
) -> tuple[Planner | None, Detector | None]:
    """No planner means the oracle, which is made anew for each task."""
    if conditions.agent == 'oracle':
        return None, OracleDetector(twin)
    check_models(settings, twin.rig, commands)
    return load_planner(settings, twin.rig, commands), load_detector(settings, twin.rig)
