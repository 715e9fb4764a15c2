"""Tasks back to back with recording on and random faults, judged at the motors and the disk."""

import contextlib
import os
import random
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.evaluation.fault_drill import Drill
from hivla_ros.evaluation.soak import footprints
from hivla_ros.evaluation.soak.disk import DiskAudit
from hivla_ros.evaluation.soak.injection import Injector
from hivla_ros.evaluation.soak.models import StandInServer
from hivla_ros.evaluation.soak.motors import MotorAudit
from hivla_ros.evaluation.soak.plan import Blow, deal
from hivla_ros.evaluation.soak.shift import Errand, Shift
from hivla_ros.evaluation.soak.shifted_clock import ShiftedClock
from hivla_ros.nodes.graph import node_names
from hivla_ros.nodes.motor_tap import MotorTap
from hivla_ros.nodes.session import private_graph
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.scene import load_scene

_SETTINGS = {
    'twin.xs_sdk': True,
    'planner.reply_timeout': 3.0,
    'detector.reply_timeout': 3.0,
    # The stand-in knows the next command and nothing else, and faults belong in nobody's notes.
    'agent': {'strategy': 'feedback', 'description': 'image', 'plan_ahead': 'off', 'notes': 'off'},
}
_LATEST_BLOW, _RECOVERY_WAIT = 1.0, 20.0
Plan = Callable[[Settings], Iterable[Sequence[Blow]]]


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    def at_random(settings: Settings) -> Iterable[Sequence[Blow]]:
        began, cameras = time.monotonic(), list(load_rig(settings.rig).cameras)
        nodes, rng = node_names(settings, 'autonomy'), random.Random(settings.seed)
        return deal(rng, nodes, cameras, lambda: (time.monotonic() - began) / seconds)

    return soak(settings, at_random)


def soak(settings: Settings, plan: Plan) -> dict[str, Any]:
    """`plan` gives each task's blows. Episodes and logs are kept only if it does not pass."""
    errand = Errand(load_scene(settings.scene).trained_placements, random.Random(settings.seed))
    servers = {'planner': StandInServer(errand.plan), 'detector': StandInServer(errand.judge)}
    with contextlib.ExitStack() as stack:
        for server in servers.values():
            stack.enter_context(server.serving())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix='hivla-')))
        clock = ShiftedClock(folder / 'clock')
        stack.enter_context(mock.patch.dict(os.environ, clock.environment))
        own = {f'{role}.server': server.url for role, server in servers.items()}
        own['recorder.folder'] = str(folder / 'episodes')
        settings = make_settings(settings.model_dump(), _SETTINGS, own)
        graph, client = stack.enter_context(private_graph(settings))
        errand.placed = lambda: client.twin.placed if client.twin else {}
        drill = Drill(graph, client, settings, '', supervised=True)
        result = _Soak(drill, Injector(drill, servers, clock), errand, settings).run(plan)
        if not result['passed']:
            evidence = result['evidence'] = tempfile.mkdtemp(prefix='hivla-soak-')
            shutil.copytree(graph.folder, evidence, dirs_exist_ok=True)
            shutil.copytree(folder, evidence, copy_function=os.link, dirs_exist_ok=True)
    return result


class _Soak:
    def __init__(
        self, drill: Drill, injector: Injector, errand: Errand, settings: Settings
    ) -> None:
        self._graph, self._client, self._settings = drill.graph, drill.client, settings
        node, rig = drill.client.node, load_rig(settings.rig)
        self._motors = MotorAudit(rig, settings.gate)
        self._tap = MotorTap(node, rig, self._motors)
        self._disk = DiskAudit(Path(settings.recorder.folder))
        node.on_event(topics.RECORDER_STATUS, RecorderStatus, self._disk.hear)
        self._footprints = footprints.Footprints()
        self._pids = {process.pid for process in drill.graph.processes.values()}
        node.every(footprints.PERIOD, self._sample)
        self._shift = Shift(drill, injector, errand, self._on_resume)

    def run(self, plan: Plan) -> dict[str, Any]:
        shift, disk, motors = self._shift, self._disk, self._motors
        rng, began = random.Random(self._settings.seed), time.monotonic()
        faults, problems = Counter[str](), []
        try:
            for blows in plan(self._settings):
                shift.endure(blows, rng.uniform(0, _LATEST_BLOW))
                faults.update(blow.kind for blow in blows)
                disk.look()
            shift.finish_a_task()
        except HivlaError as error:
            problems.append(f'Not recovered after {shift.last_blows}: {error}')
        lasted = time.monotonic() - began
        with contextlib.suppress(HivlaError):  # What stays open then counts as lost.
            self._client.wait_until(lambda: not disk.left_open, timeout=_RECOVERY_WAIT)
        self._tap.catch_up()
        disk.conclude()
        problems += [f'The {limit} limit was broken: {how}' for limit, how in motors.broken.items()]
        problems += ['No command was seen to reach the motors.'] * (not motors.commands)
        problems += ['No episode was kept.'] * (not disk.episodes['kept'])
        problems += [*disk.lost, *self._footprints.leaks()]
        return {
            # This benchmark is held to its checks; it has no baseline to race.
            'speedup': None,
            'baseline': None,
            'seconds': round(lasted),
            'faults': dict(faults),
            'restarts': len(self._pids) - len(self._graph.names),
            'tasks': dict(shift.outcomes),
            'false_starts': shift.false_starts,
            'longest_recovery_s': max(shift.recoveries, default=None),
            'motor_commands': motors.commands,
            'largest_step_rad': motors.largest_step,
            'episodes': dict(disk.episodes),
            'pictures': dict(disk.pictures),
            'growth': self._footprints.growth(),
            'problems': problems,
            'passed': not problems,
        }

    def _on_resume(self) -> None:
        self._tap.catch_up()
        self._motors.resume(time.time())

    def _sample(self) -> None:
        pids = {name: self._graph.processes[name].pid for name in self._graph.up}
        self._pids.update(pids.values())
        self._footprints.sample(pids | {'supervisor': os.getpid()})
