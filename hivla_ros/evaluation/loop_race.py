"""Our loop and the labs' usual one, each alone with the twin, on one command."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import Subgoal
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.reaction import Command, CpuMeter, reaction_figures
from hivla_ros.evaluation.reaction_log import ReactionLog
from hivla_ros.nodes import middleware
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.graph import node_command, node_environment, write_parameters
from hivla_ros.nodes.session import enter_free_domain, private_graph
from hivla_ros.rig.files import load_rig

_PATH = ('inference', 'controller', 'arms')
_LAB_SCRIPT = 'hivla_ros.evaluation.lab_script'
_WARM_UP, _START_WAIT = 1.5, 600.0


def time_ours(settings: Settings, command: str, seconds: float) -> dict[str, Any]:
    """This process holds the lease in the planner's place, as the baselines have no planner."""
    with private_graph(settings, 'arms') as (graph, client):
        for name in set(_PATH) - set(graph.names):
            graph.names.append(name)
            graph.start_node(name)
        log, lessee = ReactionLog(client.node, load_rig(settings.rig).cameras), _Lessee(client)
        client.wait_until(lambda: graph.is_up, 'the nodes', _START_WAIT)
        client.pause(_WARM_UP)
        lessee.pursue(command, _WARM_UP)
        log.clear()
        cpu = CpuMeter({name: graph.processes[name].pid for name in _PATH})
        lessee.pursue(command, seconds)
        figures = _figures(client, cpu.percent(), log.commands(), log.frames())
    return figures | {'faults': lessee.faults}


def time_lab_loop(settings: Settings, command: str, seconds: float) -> dict[str, Any]:
    """The twin has the default transport too, since it is the sender's that limits a picture."""
    enter_free_domain()
    with contextlib.ExitStack() as stack:
        stack.enter_context(middleware.claim_domain())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix='hivla-')))
        write_parameters(settings, folder / 'parameters.yaml')
        script = [sys.executable, '-m', _LAB_SCRIPT, settings.model_dump_json()]
        lines = {
            'twin': node_command('twin', folder / 'parameters.yaml'),
            'lab_loop': [*script, command],
        }
        processes = {
            name: stack.enter_context(_stock_process(line, folder / name))
            for name, line in lines.items()
        }

        def check() -> None:
            for name, process in processes.items():
                if process.poll() is not None:
                    said = (folder / name).with_suffix('.log').read_text(errors='replace')
                    raise HivlaError(f"The baseline's {name} has ended: {said[-400:]}")

        client = stack.enter_context(contextlib.closing(Client(check)))
        log = ReactionLog(client.node, load_rig(settings.rig).cameras)
        printed = folder / 'lab_loop'
        client.wait_until(lambda: printed.stat().st_size, 'the baseline', _START_WAIT)
        client.pause(_WARM_UP)
        began, cpu = time.monotonic(), CpuMeter({'lab_loop': processes['lab_loop'].pid})
        client.pause(seconds)
        percent, whole_lines = cpu.percent(), printed.read_text().split('\n')[:-1]
        client.pause(topics.CAMERA_INFO.max_age)
        commands = [Command(*json.loads(line)) for line in whole_lines if line.startswith('[')]
        timed = [each for each in commands if each.sent_at >= began]
        return _figures(client, percent, timed, log.frames())


def _figures(
    client: Client, cpu: dict[str, float], commands: list[Command], frames: dict[str, list[float]]
) -> dict[str, Any]:
    """`placed` shows that the loop did its work."""
    return reaction_figures(commands, frames) | {
        'commands': len(commands),
        'cpu_percent': cpu,
        'placed': client.twin and client.twin.placed,
    }


@contextlib.contextmanager
def _stock_process(line: list[str], output: Path) -> Iterator['subprocess.Popen[bytes]']:
    # It is killed, so its temporary files go where they will be removed for it.
    scratch = {'TMPDIR': str(output.parent)}
    environment = middleware.stock_environment() | node_environment('twin') | scratch
    with (
        output.open('w') as out,
        output.with_suffix('.log').open('w') as log,
        subprocess.Popen(line, env=environment, stdout=out, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


class _Lessee:
    """Keeps the policy at one command. After a fault it starts again on a fresh scene."""

    def __init__(self, client: Client) -> None:
        self.faults: list[str] = []
        self._client, self._epoch = client, ''
        self._renew = client.node.event_publisher(topics.SUBGOAL)

    def pursue(self, command: str, seconds: float) -> None:
        client, end = self._client, time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if client.gate and client.gate.latched:
                self.faults.append(client.gate.reason)
                client.require('resume')
                client.reset_twin(len(self.faults))
                self._epoch = ''
            self._epoch = self._epoch or client.require('acquire', 30)
            self._renew(Subgoal(epoch=self._epoch, id=1, command=command))
            client.pause(min(left, topics.SUBGOAL.period))
