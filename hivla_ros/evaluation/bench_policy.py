"""Observation to chunk on the tuned engine, beside torch eager with the same weights."""

import itertools
import os
import time
from collections import defaultdict
from typing import Any

import numpy as np
import torch

from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.policy.engines import TOLERANCE, load_policy
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.learned import LearnedPolicy
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.layouts import layout
from hivla_ros.sim.practice import practise
from hivla_ros.sim.twin import Twin

_FRAMES, _ROUNDS = 100, 10


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    """Each side runs on the set number of threads and on every core, and its better time counts."""
    options, folder = settings.controller, settings.policy_folder
    counts = sorted({options.threads, len(os.sched_getaffinity(0))})
    tuned = {count: load_policy(folder, options.engine, count) for count in counts}
    ours, reference = tuned[options.threads], load_policy(folder, 'torch')
    observations = _observations(ours, settings)
    our_times: dict[int, list[float]] = defaultdict(list)
    torch_times: dict[int, list[float]] = defaultdict(list)
    # Taking turns spreads the machine's own drift over all of them.
    for _, count in itertools.product(range(_ROUNDS), counts):
        our_times[count] += _times(tuned[count], observations)
        torch.set_num_threads(count)
        torch_times[count] += _times(reference, observations)
    our_best, torch_best = (
        min(map(np.median, times.values())) for times in (our_times, torch_times)
    )
    error = max(
        float(np.abs(ours.infer(seen) - reference.infer(seen)).max()) for seen in observations
    )
    return {
        'speedup': round(float(torch_best / our_best), 2),
        'baseline': 'torch eager',
        'engine': ours.engine_name,
        'ours_ms': {f'threads={count}': percentiles_ms(our_times[count]) for count in counts},
        'baseline_ms': {f'threads={count}': percentiles_ms(torch_times[count]) for count in counts},
        'calls': _ROUNDS * _FRAMES,
        'max_error_rad': error,
        'passed': error <= TOLERANCE,
    }


def _observations(policy: LearnedPolicy, settings: Settings) -> list[Observation]:
    """Full-size frames from along the expert's way, so that every call sees new ones."""
    twin, rng = Twin(load_rig(settings.rig)), np.random.default_rng(settings.seed)
    policy.manifest.check_against(twin.rig)
    cameras, order = TwinCameras(twin), [twin.rig.joints.index(name) for name in policy.joints]
    moments = (
        moment for _ in itertools.count() for moment in practise(twin, layout(twin.scene, rng), rng)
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
    time.sleep(0.02)  # The other side's threads spin for a while after their last call.
    times = []
    for observation in observations:
        started = time.perf_counter()
        policy.infer(observation)
        times.append(time.perf_counter() - started)
    return times
