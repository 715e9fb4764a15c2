"""Recording on the live graph during teleop, and then beside LeRobot's dataset writer."""

import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil  # type: ignore[import-untyped]

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import Hands, TickReport
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.recording.parts import read_parts
from hivla_ros.evaluation import DATA_VARIABLE
from hivla_ros.evaluation import bench_record_writers as writers
from hivla_ros.nodes.session import private_graph
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.tasks import PLACEMENTS

_COMMAND_SECONDS, _TURNAROUNDS = 8, 5
_FLAT_MB = 32
"""The most that memory may grow in ten minutes, in which 66,000 MB of pictures pass through."""


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    rig, data = load_rig(settings.rig), os.environ.get(DATA_VARIABLE)
    source = open_dataset(Path(data))[0] if data else None
    python = Path(settings.foreign.lerobot_python).expanduser()
    with tempfile.TemporaryDirectory(prefix='hivla-') as name:
        scratch = Path(name)
        live = _live(_recording_in(settings, scratch / 'live'), seconds)
        source = source or open_dataset(scratch / 'live')[0]
        clip = writers.make_clip(source, rig, min(seconds, writers.CLIP_SECONDS))
        ours = writers.time_ours(
            clip, _recording_in(settings, scratch / 'ours'), rig, scratch / 'exported'
        )
        theirs = writers.time_lerobot(clip, rig, python, scratch) if python.is_file() else None
    kept_up = (
        live['ticks'] > 0
        and not (live['ticks_missed'] or live['frames_dropped'])
        and live['next_episode_s'] < 0.2
        and live['memory_mb']['growth'] < _FLAT_MB * max(1, seconds / 600)
    )
    result = {
        'speedup': None,
        'baseline': None,
        'live': live,
        'clip': {'frames': len(clip), 'source': data or 'the twin', 'noise': writers.SENSOR_NOISE},
        'ours': ours,
        'passed': kept_up,
    }
    if theirs is None:
        return result | {'no_baseline': f'There is no {python}. Set foreign.lerobot_python.'}
    ratios = {
        'speedup': theirs['cpu_s'] / ours['cpu_s'],
        'wait_speedup': theirs['wait_s'] / ours['wait_s'],
        'wait_speedup_with_export': theirs['wait_s'] / ours['export_wait_s'],
    }
    as_good = min(ours['psnr_db'], ours['export_psnr_db']) >= theirs['psnr_db']
    return (
        result
        | ratios
        | {
            'baseline': f"LeRobot {theirs.pop('version')}'s dataset writer, with its defaults",
            'lerobot': theirs,
            'passed': kept_up and as_good and min(ratios.values()) >= 2,
        }
    )


def _recording_in(settings: Settings, folder: Path) -> Settings:
    recorder = {'folder': str(folder), 'task': 'sort the cubes', 'auto_start': False}
    return make_settings(settings.model_dump(), {'recorder': recorder, 'twin.operator': 'expert'})


def _live(settings: Settings, seconds: float) -> dict[str, Any]:
    with private_graph(settings, 'record') as (graph, client):
        reports: list[TickReport] = []
        statuses: list[RecorderStatus] = []
        client.node.on_event(topics.TICKS, TickReport, reports.append)
        client.node.on_event(topics.RECORDER_STATUS, RecorderStatus, statuses.append)
        move_hands = client.node.event_publisher(topics.SIM_HANDS)
        client.require('take_over')
        client.wait_until(lambda: client.gate and client.gate.state == 'teleop', 'teleop', 60)
        client.call('recorder/keep')  # Refused, but the service has been found.
        client.require('recorder/start')
        reports.clear()
        process = psutil.Process(graph.processes['recorder'].pid)
        commands = itertools.cycle(PLACEMENTS)
        start, cpu, memory = time.monotonic(), sum(process.cpu_times()[:2]), list[float]()
        while time.monotonic() - start < seconds:
            if len(memory) % _COMMAND_SECONDS == 0:
                move_hands(Hands(command=next(commands)))
            client.pause(1.0)
            memory.append(_resident_mb(process))
        lasted, cpu, waits = time.monotonic() - start, sum(process.cpu_times()[:2]) - cpu, []
        for _ in range(_TURNAROUNDS):
            ended = time.monotonic()
            client.require('recorder/keep')
            client.require('recorder/start')
            waits.append(time.monotonic() - ended)
            client.pause(0.5)
        client.require('recorder/discard')
    kept = sorted(Path(settings.recorder.folder).glob('*.mcap'))
    if len(kept) != _TURNAROUNDS or not kept[0].name.endswith('000000.mcap'):
        raise HivlaError(f'{len(kept)} of {_TURNAROUNDS} episodes were kept.')
    quality = read_parts(kept[0]).summary.quality
    cameras = [quality.streams[name] for name in load_rig(settings.rig).cameras]
    return {
        'seconds': round(lasted, 1),
        'ticks': sum(len(report.lateness) for report in reports),
        'ticks_missed': sum(report.missed for report in reports),
        'frames': sum(camera.count for camera in cameras),
        'frames_dropped': sum(camera.dropped for camera in cameras),
        'rates': {name: stream.rate for name, stream in quality.streams.items()},
        'next_episode_s': max(waits),
        'recorder_cores': cpu / lasted,
        'peak_backlog_mb': max(status.backlog_bytes for status in statuses) / 1e6,
        'memory_mb': {'first': memory[0], 'last': memory[-1], 'growth': max(memory) - memory[0]},
        'warnings': quality.warnings,
    }


def _resident_mb(process: psutil.Process) -> float:
    """Without the middleware's shared segments, which fill up once and are not ours alone."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6
