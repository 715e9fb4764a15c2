"""For commands that need only the arms: reaches `arms`, and sees its slow moves through."""

import contextlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import GateStatus
from hivla_ros.contract.settings import Settings
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.graph import Job
from hivla_ros.nodes.session import check_inputs, running_graph

MOVE_TIME = 120.0


@contextlib.contextmanager
def arms_alone(settings: Settings, job: Job = 'arms') -> Iterator[Client]:
    """A graph with no policy. Its logs are kept only if something goes wrong."""
    check_inputs(settings, job)
    folder = Path(tempfile.mkdtemp(prefix='hivla-'))
    with running_graph(settings, folder, job) as (_, client):
        yield client
    shutil.rmtree(folder)


def wait_for_gate(
    client: Client, condition: Callable[[GateStatus], object], what: str, timeout: float = MOVE_TIME
) -> None:
    """A stop or a fault on the way is an error."""

    def reached() -> object:
        assert client.gate is not None
        if client.gate.latched:
            raise HivlaError(f'{client.gate.reason} The arms hold.')
        return condition(client.gate)

    client.wait_until(reached, what, timeout)


def carry_out(client: Client, service: str) -> None:
    """Calls `home`, `park` or `relax`, and waits for its end."""
    assert client.gate is not None
    before = client.gate.epoch
    client.require(service)
    wait_for_gate(client, lambda gate: gate.epoch != before and not gate.operator_move, service)
