"""Starts the graph with a client beside it, and leaves nothing behind."""

import atexit
import contextlib
import os
import random
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from hivla_ros.agent.loading import check_models
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.nodes import middleware
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.graph import Graph, Job, node_names
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.policies import known_commands

atexit.register(middleware.remove_abandoned)


def check_inputs(settings: Settings) -> None:
    rig = load_rig(settings.rig)
    known_commands(settings, rig)
    if 'planner' in node_names(settings, 'autonomy'):
        check_models(settings, rig)


@contextlib.contextmanager
def private_graph(settings: Settings) -> Iterator[tuple[Graph, Client]]:
    """A graph in a ROS domain of its own. Its logs are kept only if something goes wrong."""
    check_inputs(settings)
    # Above 101, DDS ports meet those that the kernel hands out.
    os.environ['ROS_DOMAIN_ID'] = str(random.SystemRandom().randint(20, 101))
    folder = Path(tempfile.mkdtemp(prefix='hivla-'))
    with running_graph(settings, folder) as running:
        yield running
    shutil.rmtree(folder)


@contextlib.contextmanager
def running_graph(
    settings: Settings, folder: Path, job: Job = 'autonomy'
) -> Iterator[tuple[Graph, Client]]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(middleware.claim_domain())
        middleware.reach(settings.network.planner_host if job == 'autonomy' else '', folder)
        graph = Graph(settings, folder, job)
        stack.callback(_uninterrupted, graph.stop)
        graph.start()
        client = stack.enter_context(contextlib.closing(Client(graph.check)))
        # Until our own nodes are up, those that answer might be another run's.
        client.wait_until(lambda: graph.is_up, 'the nodes', 600)
        client.wait_until(lambda: client.gate, 'the gate', 60)
        if job == 'autonomy':
            client.wait_until_ready()
        stack.callback(_uninterrupted, lambda: hold(client))
        yield graph, client


def hold(client: Client) -> None:
    """Stop the gate, if it is still there to hear."""
    client.health = lambda: None
    with contextlib.suppress(HivlaError):
        client.call('stop', timeout=0.5)


def _uninterrupted(action: Callable[[], None]) -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in endings}
    try:
        action()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
