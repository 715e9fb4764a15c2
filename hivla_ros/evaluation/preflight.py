"""The preflight's checks of the files, this machine and the policy."""

import contextlib
import subprocess
import sys
import time

import numpy as np

from hivla_ros.agent.loading import check_models, twin_tuned_roles
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.findings import Finding, judged
from hivla_ros.contract.settings import EXPERT, Settings
from hivla_ros.control.checker import Checker
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.opening import describe_policy, is_server, open_policy
from hivla_ros.policy.training_range import usual_states
from hivla_ros.rig.description import Rig
from hivla_ros.sim.policies import open_scene, refuse_shipped_models

_FAR = 5.0
"""A joint this many standard deviations from its mean in training is outside what was learnt."""
_LEAST_SPREAD = 0.05


def check_rig(rig: Rig, source: str, settings: Settings) -> list[Finding]:
    kind = 'real' if rig.hardware else 'simulated'
    found = f'{rig.name}, {kind}; arms: {", ".join(rig.arms)}; cameras: {", ".join(rig.cameras)}'
    remedy = f'Run `hivla calibrate --rig {source} --out my_rig.yaml`.'
    findings = [Finding('ok', 'rig file', found)]
    if rig.lacks:
        findings.append(Finding('problem', 'rig file', f'lacks {", ".join(rig.lacks)}', remedy))
    clearances = Checker(rig, settings.gate).clearances
    for name, pose in (('start', rig.start_pose), ('parked', rig.parked_pose)):
        depths = clearances.floors - clearances.of(pose[None])[0]
        if depths.max() > 0:
            found = f'{clearances.gaps[depths.argmax()].subject} are too close in the {name} pose'
            findings.append(
                Finding('problem', 'rig file', found, 'Check position, yaw and table_height.')
            )
    return findings


def check_scene(settings: Settings, rig: Rig) -> list[Finding]:
    if rig.hardware:
        return []
    try:
        scene = open_scene(settings, rig)
        refuse_shipped_models(settings, scene, [])
    except HivlaError as error:
        return [Finding('problem', 'scene', str(error))]
    return [Finding('ok', 'scene', f'{settings.scene}: {", ".join(scene.things)}')]


def check_priority() -> Finding:
    ask = 'import os; os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(50))'
    if subprocess.run([sys.executable, '-S', '-c', ask], capture_output=True).returncode == 0:
        return Finding('ok', 'real-time priority', 'permitted')
    remedy = 'Add "YOUR_USER - rtprio 50" to /etc/security/limits.conf, and log in again.'
    return Finding(
        'note', 'real-time priority', 'not permitted, so ticks may be late under load', remedy
    )


def check_policy(settings: Settings, rig: Rig, pose: Array | None) -> list[Finding]:
    """With no `pose`, only its files are read."""
    if settings.policy == EXPERT:
        return [judged(not rig.hardware, 'policy', 'the scripted expert', 'Use it on the twin.')]
    if rig.hardware and not (settings.policy or settings.shadow):
        return [Finding('note', 'policy', 'none was named', 'To check one, add --policy.')]
    if pose is None and is_server(settings):
        return [Finding('note', 'policy', 'a server is not asked with --offline')]
    try:
        about = describe_policy(settings, rig)
        order = 'in the same order' if about.joints == rig.joints else 'bound by name'
        found = (
            f'fits: {len(about.joints)} joints {order}, in radians and servo angles; '
            f'RGB from {", ".join(about.cameras)}; {about.rate:g} Hz'
        )
        findings = [Finding('ok', 'policy', found)]
        if pose is not None:
            findings += _check_range(usual_states(settings, rig), rig, pose)
            findings += _try_policy(settings, rig, pose, about.commands)
        return findings
    except HivlaError as error:
        return [Finding('problem', 'policy', str(error))]


def check_vlms(settings: Settings, rig: Rig) -> list[Finding]:
    commands = None
    with contextlib.suppress(HivlaError):  # `check_policy` reports it.
        commands = None if settings.policy == EXPERT else describe_policy(settings, rig).commands
    if twin_tuned := twin_tuned_roles(settings, rig, commands):
        remedy = 'For tasks, set {0}.server or {0}.adapter. Recording needs neither.'
        return [
            Finding('note', role, 'knows only the twin', remedy.format(role)) for role in twin_tuned
        ]
    try:
        check_models(settings, rig, commands)
    except HivlaError as error:
        return [Finding('problem', 'planner and detector', str(error))]
    return [Finding('ok', 'planner and detector', 'fit the rig')]


def _check_range(usual: dict[str, tuple[float, float]], rig: Rig, pose: Array) -> list[Finding]:
    if not usual:
        return [Finding('note', 'policy', 'does not say which states it was trained on')]
    findings = []
    for joint, (mean, spread) in usual.items():
        angle = pose[rig.joints.index(joint)]
        if abs(angle - mean) > _FAR * max(spread, _LEAST_SPREAD):
            found = f'{joint} is at {angle:.2f} rad, but was trained at {mean:.2f} ± {spread:.2f}'
            remedy = 'Call `home`. If it stays so, the policy has other units or another layout.'
            findings.append(Finding('problem', 'policy', found, remedy))
    return findings or [Finding('ok', 'policy', 'the arms stand within its training range')]


def _try_policy(settings: Settings, rig: Rig, pose: Array, commands: list[str]) -> list[Finding]:
    """One chunk from this pose and grey pictures shows wrong units, and too slow an engine."""
    policy = open_policy(settings, rig)
    slots = [rig.joints.index(name) for name in policy.joints]
    images = {
        n: np.full((rig.cameras[n].height, rig.cameras[n].width, 3), 128, np.uint8)
        for n in policy.cameras
    }
    started = time.perf_counter()
    rows = policy.infer(Observation(images, pose[slots], next(iter(commands), 'wait')))
    delay, horizon = time.perf_counter() - started, (len(rows) - 1) / policy.rate
    engine = getattr(policy, 'engine_name', 'its own runtime')
    found = f'{engine}: {1000 * delay:.1f} ms for a chunk of {horizon:.2f} s'
    remedy = 'The arms will move stop-and-go. Use a GPU, or export at a lower precision.'
    problem = Checker(rig, settings.gate).problem(rows[:1, np.argsort(slots)], pose)
    return [
        Finding('ok', 'engine', found)
        if 2 * delay < horizon
        else Finding('note', 'engine', found, remedy),
        judged(not problem, 'policy', f'its first action {problem or "is near the arms"}', ''),
    ]
