"""What each node costs at full load, with the rig's cameras and with as many as a rig may have."""

import tempfile
from pathlib import Path
from typing import Any

import psutil  # type: ignore[import-untyped]

from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.evaluation.full_load import loaded_graph
from hivla_ros.rig.description import MAX_CAMERAS, Camera, Rig
from hivla_ros.rig.files import load_rig, rig_text

MAX_MEMORY_GROWTH = 2.0
_ADDED = Camera(position=(0.0, -0.3, 1.0), yaw=1.57, tilt=1.13, width=128, height=96)
"""Small, so that drawing and encoding do not hide how our own work grows."""
_NOISE = 2.0
"""In per cent of a core."""
Costs = dict[str, dict[str, float]]


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    rig = load_rig(settings.rig)
    usual, usual_run = _costs(settings, seconds)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, 'rig.yaml')
        path.write_text(rig_text(_crowded(rig)))
        large, large_run = _costs(make_settings(settings.model_dump(), {'rig': str(path)}), seconds)
    runs = {f'{len(rig.cameras)} cameras': usual_run, f'{MAX_CAMERAS} cameras': large_run}
    missed = outgrown(usual, large, MAX_CAMERAS / len(rig.cameras))
    missed += [f'ticks, with {name}' for name, run in runs.items() if run['ticks_missed']]
    missed += [f'tasks, with {name}' for name, run in runs.items() if not run['tasks_done']]
    return {
        # This benchmark is held to budgets; it has no baseline to race.
        'speedup': None,
        'baseline': None,
        **{name: {'usual': usual[name], 'large': large[name]} for name in usual},
        **runs,
        'missed': missed,
        'passed': not missed,
    }


def outgrown(usual: Costs, large: Costs, factor: float) -> list[str]:
    """The nodes whose CPU grew faster than the cameras did, or whose memory grew too much."""
    return [
        name
        for name, cost in usual.items()
        if large[name]['cpu_percent'] > factor * max(cost['cpu_percent'], _NOISE)
        or large[name]['memory_mib'] > MAX_MEMORY_GROWTH * cost['memory_mib']
    ]


def _crowded(rig: Rig) -> Rig:
    added = {f'added_{number}': _ADDED for number in range(len(rig.cameras), MAX_CAMERAS)}
    return rig.model_copy(update={'cameras': rig.cameras | added})


def _costs(settings: Settings, seconds: float) -> tuple[Costs, dict[str, Any]]:
    """Memory is a node's own: what it shares with others, pictures above all, is left out."""
    with loaded_graph(settings) as (graph, measure):
        run = measure(seconds)
        costs = {
            name: {
                'start_up_s': round(graph.start_up[name], 1),
                'cpu_percent': run['cpu_percent'][name],
                'memory_mib': round(psutil.Process(process.pid).memory_full_info().uss / 2**20),
            }
            for name, process in graph.processes.items()
        }
    kept = 'tasks', 'tasks_done', 'ticks', 'ticks_missed', 'frames_sent', 'frames_lost'
    return costs, {key: run[key] for key in kept}
