"""What the gate's checks cost, on a tick and on a chunk."""

import time
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.topics import TICK
from hivla_ros.control.controller import Target
from hivla_ros.control.gate import Gate
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig
from hivla_ros.rig.kinematics import PlanarKinematics

TICK_BUDGET, CHUNK_BUDGET = 0.05, 0.15
_TICKS, _CHUNKS, _CHUNK_ROWS = 5000, 500, (16, 100)


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    rig = load_rig(settings.rig)
    # Pressed on the table is the costly case, as the guard must then find a way along it.
    paths = {
        'free': _circles(rig, 0.2, settings.seed),
        'pressed': _circles(rig, -0.01, settings.seed),
    }
    ticks = {name: percentiles_ms(_time_ticks(rig, settings, path)) for name, path in paths.items()}
    checker, chunks = Gate(rig, settings.gate).checker, {}
    for rows in _CHUNK_ROWS:
        times = []
        for start in range(_CHUNKS):
            began = time.perf_counter()
            checker.problem(paths['free'][start : start + rows])
            times.append(time.perf_counter() - began)
        chunks[f'{rows} rows'] = percentiles_ms(times)
    tick_share, chunk_share = (
        max(times['p99'] for times in kind.values()) / 1000 / TICK for kind in (ticks, chunks)
    )
    return {
        # This benchmark is held to budgets; it has no baseline to race.
        'speedup': None,
        'baseline': None,
        'tick_ms': ticks,
        'chunk_ms': chunks,
        'tick_share_p99': tick_share,
        'chunk_share_p99': chunk_share,
        'passed': tick_share < TICK_BUDGET and chunk_share < CHUNK_BUDGET,
    }


def _circles(rig: Rig, height: float, seed: int) -> Array:
    """Each gripper comes down to a height, and circles there in front of its base."""
    angles = np.arange(_TICKS) * TICK * 2 + np.random.default_rng(seed).uniform(0, 6)
    heights = rig.table_height + height + np.maximum(0, 0.2 - np.arange(_TICKS) * 0.002)
    columns = []
    for arm in rig.arms.values():
        place = complex(*arm.position[:2]) + np.exp(1j * arm.yaw) * (
            0.28 + 0.05 * np.exp(1j * angles)
        )
        poses = np.stack([place.real, place.imag, heights, np.full(_TICKS, 1.35)], 1)
        grip = arm.gripper.angle(0.5) + 0.3 * np.sin(angles)
        columns += [PlanarKinematics(arm).inverse(poses), grip[:, None]]
    return np.hstack(columns)


def _time_ticks(rig: Rig, settings: Settings, path: Array) -> list[float]:
    gate, pose, times = Gate(rig, settings.gate), path[0], []
    gate.measure(pose, 0.0)
    _, epoch = gate.acquire(0.0)
    for tick, target in enumerate(path, 1):
        now, began = tick * TICK, time.perf_counter()
        gate.measure(pose, now, target)
        sent = gate.submit(Target(epoch, now, target), now)
        gate.watch(now)
        times.append(time.perf_counter() - began)
        if sent is None:
            raise BadInputError(f'The benchmark cannot move this rig. {gate.reason}')
        pose = sent
    return times
