"""Observation to chunk on the tuned engine, beside torch eager with the same weights."""

import itertools
import os
import time
from typing import Any

import numpy as np

from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.policy.engines import TOLERANCE, load_policy
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.learned import LearnedPolicy
from hivla_ros.rig.description import load_rig
from hivla_ros.sim import cups
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.practice import practise
from hivla_ros.sim.twin import Twin

_FRAMES, _ROUNDS = 100, 10


def bench_policy(settings: Settings) -> dict[str, Any]:
    """The baseline is torch at its better thread count: the same as ours, or every core."""
    options, folder = settings.controller, settings.policy_folder
    ours = load_policy(folder, options.engine, options.threads)
    reference = load_policy(folder, 'torch', options.threads)
    observations = _observations(ours, settings)
    import torch

    counts = sorted({options.threads, len(os.sched_getaffinity(0))})
    our_times: list[float] = []
    torch_times: dict[int, list[float]] = {count: [] for count in counts}
    # Taking turns spreads the machine's own drift over both.
    for _ in range(_ROUNDS):
        our_times += _times(ours, observations)
        for count in counts:
            torch.set_num_threads(count)
            torch_times[count] += _times(reference, observations)
    threads = min(counts, key=lambda count: np.median(torch_times[count]))
    error = max(
        float(np.abs(ours.infer(seen) - reference.infer(seen)).max()) for seen in observations
    )
    return {
        'speedup': round(float(np.median(torch_times[threads]) / np.median(our_times)), 2),
        'baseline': f'torch eager, {threads} thread(s)',
        'engine': f'{ours.engine_name}, {options.threads} thread(s)',
        'ours_ms': percentiles_ms(our_times),
        'baseline_ms': percentiles_ms(torch_times[threads]),
        'calls': len(our_times),
        'max_error_rad': error,
        'within_tolerance': error <= TOLERANCE,
    }


def _observations(policy: LearnedPolicy, settings: Settings) -> list[Observation]:
    """Full-size frames from along the expert's way, so that every call sees new ones."""
    twin, rng = Twin(load_rig(settings.rig)), np.random.default_rng(settings.seed)
    policy.manifest.check_against(twin.rig)
    cameras, order = TwinCameras(twin), [twin.rig.joints.index(name) for name in policy.joints]
    moments = (
        moment for _ in itertools.count() for moment in practise(twin, cups.layout(rng), rng)
    )
    return [
        Observation(
            {name: cameras.render(name) for name in policy.cameras},
            twin.joints[order],
            moment.placement.command,
        )
        for moment in itertools.islice(moments, _FRAMES)
    ]


def _times(policy: LearnedPolicy, observations: list[Observation]) -> list[float]:
    times = []
    for observation in observations:
        started = time.perf_counter()
        policy.infer(observation)
        times.append(time.perf_counter() - started)
    return times
