"""An exported checkpoint beside LeRobot's own inference, taking turns on the same new frames."""

import hashlib
import inspect
import itertools
import logging
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.example_checkpoints import (
    CONVENTIONS,
    build_example,
    errors_against_expert,
    expert_moments,
)
from hivla_ros.evaluation.lerobot_peer import lerobot_peer
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.learning import blocks, calibration, exporting, lowering, prerounding, quantizing
from hivla_ros.learning.exporting import Request, export_foreign
from hivla_ros.policy import engines
from hivla_ros.policy.foreign import lerobot_process
from hivla_ros.policy.foreign.binding import Foreign, camera_sizes
from hivla_ros.policy.foreign.staged import Network, load_network
from hivla_ros.policy.foreign.statistics import unnormalise
from hivla_ros.policy.interface import Observation
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)
TOLERANCE, OVER_FASTEST, OVER_GPU = 0.01, 2.0, 3.0
LEAST_RANGE = 0.5
"""Radians that the pictures must move an action. A policy that ignores them forgives any error."""
_QUIET = 0.1
"""Other work slows LeRobot far more than us, so a run beside more of it cannot pass."""
_WARM_UPS, _LEAST_CALLS, _MOST_CALLS, _EXPORT_FRAMES, _RANGE_FRAMES = 2, 5, 40, 48, 8
_COMMAND = 'put the red cube in the blue cup'


class Example(NamedTuple):
    """A checkpoint of full size, for want of the user's. The options are `build_example`'s."""

    architecture: str
    cameras: list[str]
    options: dict[str, Any]


def prepare(settings: Settings, example: Example) -> tuple[Foreign, Path]:
    """The checkpoint that the settings name, or else the example, and its export. Both are kept."""
    (architecture, cameras, options), rig = example, load_rig(settings.rig)
    folder = engines.cache_folder() / 'bench' / f'{architecture}{options.get("lessons", "")}'
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not (settings.policy or folder.exists()):
        log.info('Building a checkpoint with LeRobot. It is kept in %s.', folder)
        python = lerobot_process.find_python(settings.foreign)
        build_example(python, architecture, dict.fromkeys(cameras, (640, 480)), folder, options)
    stated = settings.foreign if settings.policy else CONVENTIONS
    foreign = Foreign(settings.policy or str(folder), stated, camera_sizes(rig))
    if not foreign.checkpoint or foreign.outline.architecture != architecture:
        raise BadInputError(f"Give one of LeRobot's {architecture} checkpoints, or no --policy.")
    controller = settings.controller.model_copy(update={'threads': len(os.sched_getaffinity(0))})
    return foreign, _exported(foreign, rig, settings.model_copy(update={'controller': controller}))


def compare(settings: Settings, seconds: float, example: Example, target: float) -> dict[str, Any]:
    python, rig = lerobot_process.find_python(settings.foreign), load_rig(settings.rig)
    foreign, exported = prepare(settings, example)
    threads, radians = len(os.sched_getaffinity(0)), foreign.fit(rig).radians
    ours = load_network(exported, settings.controller.engine, threads, radians)
    on_gpu = ours.engine_name == 'tensorrt'
    frames = _frames(foreign, rig, settings.seed + 1)
    observations = list(itertools.islice(frames, _WARM_UPS + _MOST_CALLS))
    times, chunks, others = _take_turns(python, foreign, ours, observations, threads, seconds)
    median = {way: float(np.median(values)) for way, values in times.items()}
    errors = {
        way: float((np.abs(chunks[way] - chunks['default']) * radians).max()) for way in chunks
    }
    theirs = [way for way in median if way != 'ours']
    fastest = min(theirs, key=median.__getitem__)
    speedup, over_fastest = (median[way] / median['ours'] for way in ('default', fastest))
    is_fast = speedup >= OVER_GPU if on_gpu else speedup >= target and over_fastest >= OVER_FASTEST
    moved = range_from_pictures(ours, observations[_WARM_UPS:][:_RANGE_FRAMES], radians)
    missed = shortfalls(is_fast, errors['ours'], moved, others)
    lessons = example.options.get('lessons')
    training = f'its decoder fitted to {lessons} moments' if lessons else 'untrained'
    return {
        'speedup': round(speedup, 2),
        'baseline': "LeRobot's default inference",
        'speedup_over_fastest': round(over_fastest, 2),
        'fastest': fastest,
        'checkpoint': settings.policy or f'full size, on a pretrained backbone, {training}',
        'against_expert_rad': None if settings.policy else errors_against_expert(foreign),
        'engine': ours.engine_name,
        'precisions': ours.manifest.precisions | ours.manifest.blocks,
        'threads': threads,
        'calls': len(times['ours']),
        'ms': {way: percentiles_ms(values) for way, values in times.items()},
        'max_error_rad': errors['ours'],
        'lerobots_own_error_rad': {way: errors[way] for way in theirs[1:]},
        'range_from_pictures_rad': moved,
        'cpu_taken_by_others': round(others, 2),
        'shortfalls': missed,
        'passed': not missed,
    }


def shortfalls(is_fast: bool, error: float, moved: float, others: float) -> list[str]:
    met = {
        'slower than the target': is_fast,
        f'over {TOLERANCE} rad of error': error <= TOLERANCE,
        f'the pictures move the actions by under {LEAST_RANGE} rad': moved >= LEAST_RANGE,
        'other work took the CPU': others <= _QUIET,
    }
    return [shortfall for shortfall, is_met in met.items() if not is_met]


def _exported(foreign: Foreign, rig: Rig, settings: Settings) -> Path:
    """As `hivla export --data` would write it, from frames other than those that are timed."""
    exact, options = foreign.folder(settings), settings.controller
    modules = blocks, calibration, exporting, lowering, prerounding, quantizing
    code = ''.join(map(inspect.getsource, modules))
    terms = code, options.engine, settings.seed, _EXPORT_FRAMES
    key = hashlib.sha256(repr(terms).encode()).hexdigest()
    folder = engines.cache_folder() / 'bench' / f'{exact.name}-{key[:8]}'
    if not folder.exists():
        seen = list(itertools.islice(_frames(foreign, rig, settings.seed), _EXPORT_FRAMES))
        radians = foreign.fit(rig).radians
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, 'draft')).mkdir()
            export_foreign(foreign, radians, settings, Request('auto', TOLERANCE, seen), draft)
            draft.rename(folder)
    return folder


def _frames(foreign: Foreign, rig: Rig, seed: int) -> Iterator[Observation]:
    """The twin's pictures along the expert's way, and joints like those of the training data."""
    rng, names = np.random.default_rng(seed), foreign.outline.cameras
    for images, _ in expert_moments(rig, dict(zip(names, foreign.cameras, strict=True)), seed):
        joints = unnormalise(rng.normal(size=len(foreign.joints)), foreign.outline.state)
        yield Observation(images, joints, _COMMAND)


def range_from_pictures(network: Network, seen: list[Observation], radians: Array) -> float:
    """The most that an action varies when only the pictures do: same joints, same noise."""
    first = replace(seen[0], noise=_noise(network, 1)[0])
    chunks = [network.infer(replace(first, images=one.images)) for one in seen]
    return float((np.ptp(chunks, axis=0) * radians).max())


def _noise(network: Network, count: int) -> Array:
    shape = network.manifest.sampler.noise_shape if network.manifest.sampler else (0,)
    return np.random.default_rng(0).standard_normal((count, *shape), np.float32)


def _take_turns(
    python: Path,
    foreign: Foreign,
    ours: Network,
    observations: list[Observation],
    threads: int,
    seconds: float,
) -> tuple[dict[str, list[float]], dict[str, Array], float]:
    """Times and chunks by way of running, and the share of the CPU that other work took."""
    noise, on_gpu, end = _noise(ours, len(observations)), ours.engine_name == 'tensorrt', 0.0
    ways = 'ours', 'default', 'amp', _worth_compiling(on_gpu)
    results: dict[str, list[Any]] = {way: [] for way in ways}
    log.info('Warming up. The first time, torch.compile takes many minutes.')
    with lerobot_peer(python, foreign, threads, on_gpu) as peer:
        for row, moment in enumerate(observations):
            if row == _WARM_UPS:
                log.info('Timing.')
                begun, taken = time.monotonic(), _others_cpu(peer.pid)
                end = begun + seconds
            if row >= _WARM_UPS + _LEAST_CALLS and time.monotonic() > end:
                break
            seen = replace(moment, noise=noise[row])
            for way, found in results.items():
                time.sleep(0.05)  # The other side's threads spin after their last call.
                found.append(_time(ours, seen) if way == 'ours' else peer.time(way, seen))
        others = (_others_cpu(peer.pid) - taken) / (time.monotonic() - begun) / threads
    timed = {way: list(zip(*found[_WARM_UPS:], strict=True)) for way, found in results.items()}
    times = {way: list(columns[0]) for way, columns in timed.items()}
    return times, {way: np.array(columns[1]) for way, columns in timed.items()}, others


def _others_cpu(peer: int) -> float:
    """Seconds that our cores have spent on neither this process nor the peer."""
    cores = {f'cpu{core}' for core in os.sched_getaffinity(0)}
    rows = map(str.split, Path('/proc/stat').read_text().splitlines())
    busy = sum(int(ticks) for row in rows if row[0] in cores for ticks in row[1:4])
    peers = sum(map(int, Path(f'/proc/{peer}/stat').read_text().rsplit(')')[-1].split()[11:13]))
    return (busy - peers) / os.sysconf('SC_CLK_TCK') - time.process_time()


def _worth_compiling(on_gpu: bool) -> str:
    """Compiling is slow, so it is done once: with amp, unless the CPU would have to emulate it."""
    has_halves = on_gpu or 'bf16' in Path('/proc/cpuinfo').read_text()
    return 'amp+compile' if has_halves else 'compile'


def _time(ours: Network, seen: Observation) -> tuple[float, Array]:
    started = time.perf_counter()
    chunk = ours.infer(seen)
    return time.perf_counter() - started, chunk
