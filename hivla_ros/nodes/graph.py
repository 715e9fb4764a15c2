"""The one description of the graph, and a way to run it with no ROS installation."""

import logging
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings, flatten
from hivla_ros.nodes import second_host
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)
_EXIT_WAIT = 3.0
_RESTARTED, _MAX_RESTARTS = ('camera', 'recorder', 'dashboard'), 20
_SINGLE_THREADED = ('OPENBLAS_NUM_THREADS', 'OPENCV_FOR_THREADS_NUM')


@dataclass(frozen=True)
class Budget:
    real_time_priority: int = 0
    niceness: int = 0
    threads: int = 1


_VLM = Budget(niceness=10, threads=max(1, len(os.sched_getaffinity(0)) // 4))
NODES = {
    'arms': Budget(real_time_priority=50),
    'controller': Budget(real_time_priority=49),
    'inference': Budget(),
    'planner': _VLM,
    'detector': _VLM,
    'twin': Budget(),
    'camera': Budget(),
    'teleop': Budget(real_time_priority=49),
    'recorder': Budget(),
    'dashboard': Budget(niceness=5),
}
Job = Literal['autonomy', 'record', 'replay', 'arms']


def kind_of(name: str) -> str:
    """`camera_cam_high` is a `camera`."""
    return name.partition('_')[0]


def node_names(settings: Settings, job: Job) -> list[str]:
    rig = load_rig(settings.rig)
    names = ['arms'] if rig.hardware else ['arms', 'twin']
    if job != 'arms':
        names += [f'camera_{name}' for name, camera in rig.cameras.items() if camera.is_real]
    if job in ('autonomy', 'record'):
        names += (
            ['dashboard']
            + ['teleop'] * bool(rig.leaders)
            + ['recorder'] * bool(settings.recorder.folder)
        )
    if job == 'autonomy':
        names += ['controller', 'inference', 'planner', 'detector']
    return second_host.share(names, settings.network.planner_host)


def node_environment(name: str) -> dict[str, str]:
    threads = NODES[kind_of(name)].threads
    return {'OMP_NUM_THREADS': str(threads)} | dict.fromkeys(_SINGLE_THREADED, '1')


def node_command(name: str, parameters: Path) -> list[str]:
    ros = ['--ros-args', '--disable-external-lib-logs', '--params-file', str(parameters)]
    return [sys.executable, '-m', 'hivla_ros.nodes', name, *ros]


def write_parameters(settings: Settings, path: Path) -> None:
    values = {
        key: _Quoted(value) if isinstance(value, str) else value
        for key, value, _ in flatten(settings)
    }
    text = yaml.dump({'/**': {'ros__parameters': values}}, allow_unicode=True)
    path.write_text(text, encoding='utf-8')


class Graph:
    """One process for each node. Their output goes to `NODE.log` in `folder`."""

    def __init__(self, settings: Settings, folder: Path, job: Job = 'autonomy') -> None:
        self.names = node_names(settings, job)
        self.processes: dict[str, subprocess.Popen[str]] = {}
        self._settings, self._folder = settings, folder
        self._relays: dict[str, threading.Thread] = {}
        self._errors: dict[str, str] = {}
        self._shown: set[str] = set()
        self._up: set[str] = set()
        self._restarts = 0

    def start(self) -> None:
        write_parameters(self._settings, self._folder / 'parameters.yaml')
        for name in self.names:
            self.start_node(name)

    def start_node(self, name: str) -> None:
        self._up.discard(name)
        self.processes[name] = subprocess.Popen(
            node_command(name, self._folder / 'parameters.yaml'),
            env=os.environ | node_environment(name),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors='replace',
            # Ctrl-C reaches only us, so the gate is stopped before anything else. Not a new
            # session, which Linux would give a share of the CPU whatever its niceness.
            preexec_fn=os.setpgrp,
        )
        self._relays[name] = threading.Thread(target=self._relay, args=(name,), daemon=True)
        self._relays[name].start()

    @property
    def is_up(self) -> bool:
        return self._up == set(self.names)

    def check(self) -> None:
        """Raise if a node has ended, unless it moves nothing and can be started again."""
        for name, process in self.processes.items():
            if (status := process.poll()) is not None:
                self._relays[name].join(_EXIT_WAIT)
                if (
                    name in self._up
                    and kind_of(name) in _RESTARTED
                    and self._restarts < _MAX_RESTARTS
                ):
                    log.warning(
                        'The %s node ended with status %d, and is started again.', name, status
                    )
                    self._restarts += 1
                    self.start_node(name)
                    continue
                kind = BadInputError if status == BadInputError.exit_status else HivlaError
                unexplained = (
                    f'The {name} node ended with status {status}. See {self._folder / name}.log.'
                )
                raise kind(self._errors.get(name, unexplained))

    def stop(self) -> None:
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            try:
                process.wait(_EXIT_WAIT)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _relay(self, name: str) -> None:
        output = self.processes[name].stdout
        assert output is not None
        with (
            output,
            (self._folder / f'{name}.log').open('a', buffering=1, encoding='utf-8') as file,
        ):
            for line in output:
                file.write(line)
                level, _, text = line.strip().partition(' ')
                if level == 'READY':
                    self._up.add(name)
                elif level == 'ERROR':
                    self._errors[name] = text
                elif level in ('INFO', 'WARNING') and text not in self._shown:
                    self._shown.add(text)
                    log.info('%s', text)


class _Quoted(str):
    """ROS reads an unquoted `y` or `1e3` as a boolean or a number."""


yaml.add_representer(
    _Quoted, lambda dumper, text: dumper.represent_scalar('tag:yaml.org,2002:str', str(text), '"')
)
