"""What `hivla serve` adds to a policy's call, for one client and for as many as it allows."""

import contextlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np
import psutil  # type: ignore[import-untyped]
import yaml

from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.contract.topics import TICK
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.nodes.restarts import end_with_parent
from hivla_ros.policy.interface import Observation, Policy
from hivla_ros.policy.opening import describe_policy, open_policy
from hivla_ros.policy.openpi.server import MAX_CLIENTS
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig

MAX_MEMORY_GROWTH = 2.0
_MOMENTS, _SAMPLING, _PATIENCE = 8, 0.1, 600


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    """It passes if the way there and back usually takes under a tick, and memory stays modest."""
    settings, rig = settings.model_copy(update={'shadow': True}), load_rig(settings.rig)
    policy, commands = open_policy(settings, rig), describe_policy(settings, rig).commands
    moments = _moments(policy, rig, [*commands, 'hold still'][0], settings.seed)
    direct, runs = percentiles_ms(_time_calls(policy, moments, seconds)), []
    with _served(settings) as (url, server), ThreadPoolExecutor(MAX_CLIENTS) as pool:
        # The server has renamed the cameras already, and each client waits for all the others.
        waiting = {'policy': url, 'foreign.cameras': '', 'foreign.reply_timeout': _PATIENCE}
        remote, clients = make_settings(settings.model_dump(), waiting), list[Policy]()
        for count in (1, MAX_CLIENTS):
            clients += [open_policy(remote, rig) for _ in range(count - len(clients))]
            began, sizes = time.perf_counter(), [server.memory_info().rss]
            timed = [pool.submit(_time_calls, client, moments, seconds) for client in clients]
            while wait(timed, _SAMPLING).not_done:
                sizes.append(server.memory_info().rss)
            times = [taken for one_clients in timed for taken in one_clients.result()]
            runs.append(
                {
                    'clients': count,
                    'ms': percentiles_ms(times),
                    'calls_a_second': round(len(times) / (time.perf_counter() - began), 1),
                    'server_mib': max(sizes) >> 20,
                }
            )
    one, many = runs
    added = one['ms']['p50'] - direct['p50']
    is_modest = many['server_mib'] <= MAX_MEMORY_GROWTH * one['server_mib']
    return {
        # This benchmark is held to budgets; it has no baseline to race.
        'speedup': None,
        'baseline': None,
        'direct_ms': direct,
        'served': runs,
        'added_ms': round(added, 2),
        'passed': added < 1000 * TICK and is_modest,
    }


def _moments(policy: Policy, rig: Rig, command: str, seed: int) -> list[Observation]:
    rng = np.random.default_rng(seed)
    pose = rig.start_pose[[rig.joints.index(name) for name in policy.joints]]
    shapes = {name: (one.height, one.width, 3) for name, one in rig.cameras.items()}
    return [
        Observation(
            {name: rng.integers(0, 256, shapes[name], np.uint8) for name in policy.cameras},
            pose,
            command,
        )
        for _ in range(_MOMENTS)
    ]


def _time_calls(policy: Policy, moments: list[Observation], seconds: float) -> list[float]:
    times, end = list[float](), time.perf_counter() + seconds
    while (started := time.perf_counter()) < end:
        policy.infer(moments[len(times) % len(moments)])
        times.append(time.perf_counter() - started)
    return times


@contextlib.contextmanager
def _served(settings: Settings) -> Iterator[tuple[str, Any]]:
    """Its address on loopback, and its process."""
    with tempfile.TemporaryDirectory(prefix='hivla-') as scratch:
        path = Path(scratch, 'settings.yaml')
        path.write_text(yaml.safe_dump(settings.model_dump(mode='json')), encoding='utf-8')
        words = [sys.executable, '-m', 'hivla_ros.cli', 'serve', '--port', '0', '--settings', path]
        with subprocess.Popen(
            list(map(str, words)), stdout=subprocess.PIPE, text=True, preexec_fn=end_with_parent
        ) as process:
            try:
                assert process.stdout
                if not (url := re.search(r'ws://[\d.:]+', process.stdout.readline())):
                    raise HivlaError('`hivla serve` did not start. Its reason is above.')
                yield url[0], psutil.Process(process.pid)
            finally:
                process.kill()
