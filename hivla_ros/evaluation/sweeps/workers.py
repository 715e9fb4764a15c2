"""Where players live: in this process, in processes of their own, or on a Ray cluster."""

import contextlib
import functools
import multiprocessing
import os
import re
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.data.workers import cores
from hivla_ros.evaluation.sweeps.player import Player

Worker = Callable[..., Future[Any]]
"""Takes the arguments of `Player.call`."""
_RESTARTS, _CONNECT_TIME = 3, 5.0
_LOST = 'A worker has died, perhaps for lack of memory. Try fewer --workers.'


@contextlib.contextmanager
def in_this_process(player: Player) -> Iterator[list[Worker]]:
    def call(*arguments: Any) -> Future[Any]:
        future = Future[Any]()
        future.set_result(player.call(*arguments))
        return future

    with contextlib.closing(player):
        yield [call]


@contextlib.contextmanager
def in_processes(count: int) -> Iterator[list[Worker]]:
    context = multiprocessing.get_context('spawn')
    lifeline, ours = context.Pipe(duplex=False)
    start = (lifeline, max(1, cores() // count))
    pools = [ProcessPoolExecutor(1, context, _begin, start) for _ in range(count)]
    try:
        yield [functools.partial(pool.submit, _call) for pool in pools]
    except BrokenExecutor:
        raise HivlaError(_LOST) from None
    finally:
        ours.close()
        for pool in pools:
            pool.shutdown()


@contextlib.contextmanager
def on_ray(address: str, count: int | None, most: int) -> Iterator[list[Worker]]:
    """Joins a running cluster, and never starts one. With no `count`, a worker for each CPU."""
    if not re.fullmatch(r'([\w.-]+|\[[\da-f:]+\]):\d{1,5}', address):
        raise BadInputError(f"--ray is {address!r:.60}. Give the head's HOST:PORT.")
    host, _, port = address.rpartition(':')
    try:  # Ray itself would go on trying for many minutes.
        socket.create_connection((host.strip('[]'), int(port)), _CONNECT_TIME).close()
    except (OSError, ValueError) as error:
        raise BadInputError(
            f'Nothing answers at {address} ({error}). Give the address of a running cluster, or '
            'use --workers alone.'
        ) from None
    # With auto-connect, any call that finds Ray disconnected starts a head on this machine.
    os.environ.update(RAY_USAGE_STATS_ENABLED='0', RAY_ENABLE_AUTO_CONNECT='0')
    if re.match(r'(localhost|127(\.\d+){3}|\[::1\]):', address):
        # Otherwise Ray swaps loopback for this machine's address on the network, and listens there.
        os.environ['RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER'] = '0'
    try:
        import ray  # type: ignore[import-not-found, unused-ignore]
    except ModuleNotFoundError:
        raise BadInputError('--ray needs Ray. Run `pip install ray`.') from None
    try:
        ray.init(address, logging_level='error')
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise BadInputError(f'Cannot join the Ray cluster at {address}. {error}') from None
    try:
        count = min(most, count or max(1, int(ray.cluster_resources().get('CPU', 0))))
        hire = ray.remote(num_cpus=1, max_restarts=_RESTARTS, max_task_retries=_RESTARTS)(_Visitor)
        yield [functools.partial(_call_actor, hire.remote(Path.cwd())) for _ in range(count)]
    except ray.exceptions.RayError as error:
        raise HivlaError(f'Ray has lost a worker. {error}') from None
    finally:
        ray.shutdown()


class _Visitor(Player):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        if folder.is_dir():  # So that relative paths mean the same on a shared disk.
            os.chdir(folder)


def _call_actor(actor: Any, *arguments: Any) -> Future[Any]:
    return actor.call.remote(*arguments).future()


def _begin(lifeline: Connection, threads: int) -> None:
    """A worker ends as soon as the command does, even if that was killed."""

    def end_with_the_command() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.setdefault('OMP_NUM_THREADS', str(threads))
    threading.Thread(target=end_with_the_command, daemon=True).start()


_player = functools.cache(Player)


def _call(*arguments: Any) -> Any:
    return _player().call(*arguments)
