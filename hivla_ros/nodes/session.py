"""Starts the graph with a client beside it, and leaves nothing behind."""

import atexit
import contextlib
import logging
import math
import os
import random
import shlex
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hivla_ros.agent.loading import check_models, twin_tuned_roles
from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.nodes import middleware, second_host
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.graph import Graph, Job, node_names
from hivla_ros.nodes.watchdog import Watchdog
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.policies import known_commands

log = logging.getLogger(__name__)
_DEVICE_WAIT = 7.0
_PRIVATE_DOMAINS = range(20, 102)
"""Above 101, DDS ports meet those that the kernel hands out."""
atexit.register(middleware.remove_abandoned)


def check_inputs(settings: Settings, job: Job = 'autonomy') -> None:
    """Refuse, before anything starts, whatever the files alone show to be wrong."""
    rig = load_rig(settings.rig)
    needs = [lack for lack in rig.lacks if 'serial' in lack or not settings.shadow]
    if needs and job != 'arms':
        raise BadInputError(
            f'The rig {rig.name!r} lacks {", ".join(needs)}. '
            f'Run `hivla calibrate --rig {shlex.quote(settings.rig)} --out my_rig.yaml`.'
        )
    if job == 'record' and not rig.leaders:
        raise BadInputError(f'The rig {rig.name!r} has no leaders. Add a `leader` to each arm.')
    if 'recorder' in node_names(settings, job):
        from hivla_ros.data.recording.folder import check_folder

        check_folder(settings, rig)
    if job == 'autonomy':
        commands = known_commands(settings, rig)
        if roles := twin_tuned_roles(settings, rig, commands):
            raise BadInputError(
                f'The local {roles[0]} knows only the twin, so it may not direct real arms. Set '
                f'{roles[0]}.adapter to one tuned on real recordings, or set {roles[0]}.server, '
                'or watch it with --shadow.'
            )
        if 'planner' in node_names(settings, job):
            check_models(settings, rig, commands)


@contextlib.contextmanager
def private_graph(settings: Settings, job: Job = 'autonomy') -> Iterator[tuple[Graph, Client]]:
    """A graph in a ROS domain of its own. Its logs are kept only if something goes wrong."""
    if load_rig(settings.rig).hardware:
        raise BadInputError('This runs on the twin only. Name a rig without `hardware: true`.')
    check_inputs(settings := settings.for_measuring(), job)
    enter_free_domain()
    folder = Path(tempfile.mkdtemp(prefix='hivla-'))
    with running_graph(settings, folder, job) as running:
        yield running
    shutil.rmtree(folder)


@contextlib.contextmanager
def running_graph(
    settings: Settings, folder: Path, job: Job = 'autonomy'
) -> Iterator[tuple[Graph, Client]]:
    with _started_graph(settings, folder, job) as (graph, client):
        client.wait_until(lambda: client.gate, 'the gate', 60)
        _wait_for_devices(client, load_rig(settings.rig), job)
        if job == 'autonomy':
            client.wait_until_ready()
        yield graph, client


def keep_running(
    settings: Settings, folder: Path, job: Job, namespace: str, ros: Sequence[str]
) -> None:
    """Until it is interrupted, or a node cannot be started again."""
    with _started_graph(settings, folder, job, namespace, ros) as (_, client):
        log.info('The nodes are up. Their logs are in %s.', folder)
        client.pause(math.inf)


@contextlib.contextmanager
def _started_graph(
    settings: Settings,
    folder: Path,
    job: Job,
    namespace: str = topics.NAMESPACE,
    ros: Sequence[str] = (),
) -> Iterator[tuple[Graph, Client]]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(middleware.claim_domain())
        # Ctrl-Z would suspend only us, and leave the nodes moving the arms with nobody watching.
        suspending = signal.signal(signal.SIGTSTP, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTSTP, suspending)
        host = settings.network.planner_host if job == 'autonomy' else ''
        middleware.reach(host, folder)
        if host:
            log.info(
                'The graph is open to the network at %s. The planner and detector run on %s. '
                'Start both hosts with the same settings and ROS_DOMAIN_ID.',
                second_host.own_address(host), host,
            )  # fmt: skip
        graph = Graph(settings, folder, job, ros)
        stack.callback(_uninterrupted, graph.stop)
        graph.start()
        client = stack.enter_context(contextlib.closing(Client(namespace=namespace)))
        client.health = Watchdog(graph, client).check
        # Until our own nodes are up, those that answer might be another run's.
        client.wait_until(lambda: graph.is_up, 'the nodes', 600)
        stack.callback(_uninterrupted, lambda: hold(client))
        yield graph, client


def _wait_for_devices(client: Client, rig: Rig, job: Job) -> None:
    """Drivers that were there first take a few seconds to be found, and cameras to open."""
    cameras = [name for name, camera in rig.cameras.items() if camera.is_real and job != 'arms']
    has_leaders = bool(rig.leaders) and job in ('record', 'arms')
    wanted = [topics.JOINT_STATES, *[topics.LEADER_STATES] * has_leaders]
    mailboxes = [
        client.node.mailbox(t, raw=True) for t in (*wanted, *map(topics.CAMERA_INFO.of, cameras))
    ]
    silent, deadline = mailboxes, time.monotonic() + _DEVICE_WAIT
    # What is still absent then is named by the gate, when something is asked of it.
    while silent and time.monotonic() < deadline:
        client.pause(topics.TICK)
        silent = [mailbox for mailbox in silent if not mailbox.take()]
    for mailbox in mailboxes:
        client.node.destroy_subscription(mailbox.subscription)


def runs_already() -> bool:
    """Whether this ROS domain has a graph."""
    try:
        middleware.claim_domain().close()
    except middleware.DomainTakenError:
        return True
    return False


def enter_free_domain() -> None:
    """For this process and its children: a random ROS domain that has no graph."""
    for domain in random.SystemRandom().sample(_PRIVATE_DOMAINS, len(_PRIVATE_DOMAINS)):
        os.environ['ROS_DOMAIN_ID'] = str(domain)
        if not runs_already():
            return
    raise HivlaError('Every private ROS domain has a graph. Stop some of those runs.')


@contextlib.contextmanager
def joined_graph() -> Iterator[Client]:
    """A client beside another program's graph. If we are cut short, the arms hold."""
    with contextlib.closing(Client()) as client:
        client.wait_until(lambda: client.gate, 'the gate', 10)
        try:
            yield client
        except KeyboardInterrupt:
            _uninterrupted(lambda: hold(client))
            raise


def hold(client: Client) -> None:
    """Stop the gate, if it is still there to hear."""
    client.health = lambda: None
    with contextlib.suppress(HivlaError):
        client.call('stop', timeout=0.5)


def _uninterrupted(action: Callable[[], None]) -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP)
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in endings}
    try:
        action()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
