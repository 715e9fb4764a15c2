"""How the time and memory of each command grow, from a usual input to ten times that."""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation import command_inputs as inputs
from hivla_ros.evaluation.command_inputs import Size

MAX_HELP_SECONDS, MAX_WORK_GROWTH, MAX_MEMORY_GROWTH = 0.3, 15.0, 2.0
_HELP_RUNS, _NOISE = 5, 0.5
"""Work under this share of the start-up cannot be told from its noise."""
_HIVLA = ['-m', 'hivla_ros.cli']
_CHECK = [*_HIVLA, 'check', '--offline']
_EVAL = [*_HIVLA, 'eval', '--suite', 'short']
_CONVERT = ['data', 'convert', '{}', '{}.out', '--to', 'lerobot']
_TRAIN = ['train', '{}', '--out', '{}.policy', '--steps', '20']
_REAL_PICTURES = Size(picture=(640, 480))
# A child's peak memory starts at its parent's, so a bare interpreter stands between the two.
_METER = """
import os, sys, threading, time
began, quiet = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child, own = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), [0]
pages = os.open(f'/proc/{child}/statm', os.O_RDONLY)
def watch():
    while True:
        resident, mapped = map(int, os.pread(pages, 99, 0).split()[1:3])
        own[0] = max(own[0], (resident - mapped) * os.sysconf('SC_PAGESIZE') / 2**20)
        time.sleep(0.01)
threading.excepthook = lambda _: None
threading.Thread(target=watch, daemon=True).start()
_, status, used = os.wait4(child, 0)
print([time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, *own])
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    own_mib: float
    """The most that was seen, a hundred times a second, without pages mapped from files."""


class Job(NamedTuple):
    words: Callable[[Path, Size], Sequence[object]]
    """Writes the input at an unused path, and gives Python's arguments."""
    usual: Size
    axes: Sequence[str] = ()
    maps_files: bool = False
    """Its peak then counts pages that the kernel can drop, so `own_mib` is judged instead."""


def _on_a_recording(*words: str) -> Callable[[Path, Size], Sequence[object]]:
    def made(path: Path, size: Size) -> Sequence[object]:
        inputs.write_recording(path, size)
        return [*_HIVLA, *(word.format(path) for word in words)]

    return made


def _with_its_policy(*words: str) -> Callable[[Path, Size], Sequence[object]]:
    def made(path: Path, size: Size) -> Sequence[object]:
        first = path.with_name('first')
        if not first.exists():
            measure(_on_a_recording(*_TRAIN)(first, size._replace(episodes=1, frames=40)))
        return [*_on_a_recording(*words)(path, size), '--policy', f'{first}.policy']

    return made


JOBS = {
    'run': Job(
        lambda path, size: [*_HIVLA, 'run', '--out', path, 'put the red cube in the blue cup'],
        Size(),
    ),
    'eval': Job(
        lambda path, size: [*_EVAL, '--episodes', size.episodes, '--out', path],
        Size(episodes=3),
        ['episodes'],
    ),
    'train': Job(
        _on_a_recording(*_TRAIN), Size(episodes=5), ['episodes', 'frames'], maps_files=True
    ),
    'replay': Job(_with_its_policy('replay', '{}'), Size(episodes=5), ['episodes', 'frames']),
    'export': Job(lambda path, size: [*_HIVLA, 'export', '--out', path], Size()),
    'check --offline': Job(lambda path, size: _CHECK, Size()),
    'check --offline --scene': Job(
        lambda path, size: [*_CHECK, '--scene', inputs.write_scene(path, size)],
        Size(tasks=10),
        ['tasks'],
    ),
    'data info': Job(
        _on_a_recording('data', 'info', '{}'), Size(episodes=50), ['episodes', 'frames', 'cameras']
    ),
    'data info, 640x480': Job(_on_a_recording('data', 'info', '{}'), _REAL_PICTURES),
    'data info, LeRobot': Job(
        lambda path, size: [*_HIVLA, 'data', 'info', inputs.write_lerobot(path, size)],
        Size(episodes=50, cameras=0),
        ['episodes'],
    ),
    'data review': Job(
        _on_a_recording('data', 'review', '{}', '--out', '{}.out'),
        Size(episodes=5),
        ['episodes', 'frames', 'cameras'],
    ),
    'data convert': Job(
        _on_a_recording(*_CONVERT), Size(episodes=2), ['episodes', 'frames', 'cameras']
    ),
    'data convert, 640x480': Job(_on_a_recording(*_CONVERT), _REAL_PICTURES),
    'label': Job(
        _on_a_recording('label', '{}', '--rig', 'twin'),
        Size(episodes=10),
        ['episodes', 'frames', 'tasks'],
    ),
    'video': Job(
        _on_a_recording('video', '{}/episode_000000.mcap', '--out', '{}.mp4'),
        Size(),
        ['frames', 'cameras'],
    ),
    'option loop and prompts': Job(
        lambda path, size: ['-m', inputs.__name__, size.history], Size(), ['history']
    ),
}


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    """The inputs set its length, so `seconds` has no part."""
    helps = sorted(measure([*_HIVLA, '--help']).seconds for _ in range(_HELP_RUNS))
    help_seconds = helps[_HELP_RUNS // 2]
    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, str(number)) for number in itertools.count())
        results = {name: time_job(job, paths.__next__) for name, job in JOBS.items()}
    missed = ['--help'] * (help_seconds >= MAX_HELP_SECONDS) + [
        f'{name}, {case}'
        for name, cases in results.items()
        for case, found in cases.items()
        if not grows_in_proportion(found)
    ]
    return {
        # This benchmark is held to budgets; it has no baseline to race.
        'speedup': None,
        'baseline': None,
        'help_seconds': help_seconds,
        **{f'{name}, {case}': one for name in results for case, one in results[name].items()},
        'missed': missed,
        'passed': not missed,
    }


def time_job(job: Job, new_path: Callable[[], Path]) -> dict[str, dict[str, float]]:
    """The small input has a tenth along every axis, so it costs little more than the start-up."""

    def cost(size: Size) -> Cost:
        return measure(job.words(new_path(), size))

    usual = cost(job.usual)
    if not job.axes:
        return {'usual': usual._asdict()}
    amounts = {axis: getattr(job.usual, axis) for axis in job.axes}
    small = cost(job.usual._replace(**{axis: -(-n // 10) for axis, n in amounts.items()}))
    found = {'small': small._asdict(), 'usual': usual._asdict()}
    for axis, amount in amounts.items():
        large = cost(job.usual._replace(**{axis: 10 * amount}))
        found[f'{10 * amount} {axis}'] = large._asdict() | growth(
            small, usual, large, job.maps_files
        )
    return found


def growth(small: Cost, usual: Cost, large: Cost, maps_files: bool = False) -> dict[str, float]:
    """Work in proportion to the input grows about 11 times, and by its square about 100."""
    usual_work = max(usual.cpu_seconds - small.cpu_seconds, _NOISE * small.cpu_seconds)
    before, after = (cost.own_mib if maps_files else cost.peak_mib for cost in (usual, large))
    return {
        'work_growth': max(large.cpu_seconds - small.cpu_seconds, 0) / usual_work,
        'memory_growth': after / before,
    }


def grows_in_proportion(found: dict[str, float]) -> bool:
    work, memory = found.get('work_growth', 0), found.get('memory_growth', 0)
    return work <= MAX_WORK_GROWTH and memory <= MAX_MEMORY_GROWTH


def measure(words: Sequence[object]) -> Cost:
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(
        [sys.executable, '-I', '-S', '-c', _METER, *command], capture_output=True, text=True
    )
    if done.returncode:
        raise HivlaError(f'`{" ".join(command)}` failed. {done.stderr[-500:]}')
    return Cost(*json.loads(done.stdout))
