"""The control loop beside the labs' usual one and beside LeRobot's, and then under full load.

`reaction.py` defines what is compared. Each of the runs lasts `seconds`.
"""

import contextlib
import logging
import os
from pathlib import Path
from typing import Any

import psutil  # type: ignore[import-untyped]

from hivla_ros.contract import topics
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.evaluation.full_load import loaded_graph
from hivla_ros.evaluation.loop_race import time_lab_loop, time_ours
from hivla_ros.evaluation.loop_with_act import race_with_act
from hivla_ros.evaluation.reaction import compare
from hivla_ros.nodes.graph import Graph
from hivla_ros.policy.manifest import read_manifest
from hivla_ros.policy.opening import is_our_own

log = logging.getLogger(__name__)
_BASELINE = 'one process with default transport, the stock executor, and torch eager at each tick'


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    result: dict[str, Any] = {'speedup': None, 'baseline': None, 'not_run': []}
    loaded = result['under_load'] = under_load(settings, seconds)
    # Without real-time priority nothing is promised, so that run is only reported.
    shortfalls = ['ticks or frames were late under load'] * (not loaded[0]['passed'])
    races = {}
    if is_our_own(settings):
        races['lab_loop'] = race = race_lab_loop(settings, seconds)
        result |= {'speedup': race['speedup'], 'baseline': _BASELINE}
    else:
        result['not_run'].append('The lab loop needs a policy that `hivla train` wrote.')
    if (python := Path(settings.foreign.lerobot_python).expanduser()).is_file():
        races |= race_with_act(settings, seconds)
    else:
        result['not_run'].append(f'ACT: there is no {python}. Set foreign.lerobot_python.')
    for name, race in races.items():
        shortfalls += [f'beside {name}: {shortfall}' for shortfall in race.pop('shortfalls')]
    return result | races | {'shortfalls': shortfalls, 'passed': not shortfalls}


def race_lab_loop(settings: Settings, seconds: float) -> dict[str, Any]:
    """Both sides call the policy at every tick, and use the twin's plain link."""
    alike = {'controller.inference_rate': 1 / topics.TICK, 'twin.xs_sdk': False}
    settings = make_settings(settings.model_dump(), alike, {'twin.parked': False})
    command = read_manifest(settings.policy_folder).commands[0]
    log.info("Racing the labs' usual loop.")
    figures = compare(*(run(settings, command, seconds) for run in (time_ours, time_lab_loop)))
    return {'inference_rate': settings.controller.inference_rate, **figures}


def under_load(settings: Settings, seconds: float) -> list[dict[str, Any]]:
    """Long tasks, recorded and watched: with real-time priority if permitted, and then without."""
    log.info('Running tasks with the planner, detector, recorder and dashboard all on.')
    with loaded_graph(settings) as (graph, measure):
        runs = [measure(seconds)]
        if runs[0]['real_time_priority']:
            _take_real_time_priority_away(graph)
            runs.append(measure(seconds))
        return runs


def _take_real_time_priority_away(graph: Graph) -> None:
    for process in graph.processes.values():
        for thread in psutil.Process(process.pid).threads():
            with contextlib.suppress(ProcessLookupError):
                if os.sched_getscheduler(thread.id) == os.SCHED_FIFO:
                    os.sched_setscheduler(thread.id, os.SCHED_OTHER, os.sched_param(0))
