"""The one description of the graph, and its processes."""

import contextlib
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings, flatten
from hivla_ros.dashboard.controls import Job as Job
from hivla_ros.nodes import second_host
from hivla_ros.nodes.restarts import HANDOVER, PATIENCE, Attendance, Deaths
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)
_EXIT_WAIT = 3.0
_REPEAT_AFTER = 30.0
"""Several nodes may say the same thing, so a line is shown only once in so many seconds."""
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

    def __init__(
        self, settings: Settings, folder: Path, job: Job = 'autonomy', ros: Sequence[str] = ()
    ) -> None:
        """`ros` is added to each node's ROS arguments."""
        self.names, self.folder = node_names(settings, job), folder
        self.processes: dict[str, subprocess.Popen[str]] = {}
        self.start_up: dict[str, float] = {}
        """How many seconds each node last took to come up."""
        # The detector waits for its model on its only thread.
        slow = {'detector': settings.detector.reply_timeout}
        self.attendance = Attendance({name: PATIENCE + slow.get(name, 0) for name in self.names})
        self._settings, self._ros, self._deaths = settings, ros, Deaths()
        self._relays: dict[str, threading.Thread] = {}
        self._errors: dict[str, str] = {}
        self._handovers: dict[str, str] = {}
        self._ready: dict[str, subprocess.Popen[str]] = {}
        """The last process of each node that came up."""
        self._restart_at: dict[str, float] = {}
        self._restarted: set[str] = set()
        self._shown_at: dict[str, float] = {}
        self._showing = threading.Lock()

    def start(self) -> None:
        write_parameters(self._settings, self.folder / 'parameters.yaml')
        for name in self.names:
            self.start_node(name)

    def start_node(self, name: str) -> None:
        command = [*node_command(name, self.folder / 'parameters.yaml'), *self._ros]
        if name in self.processes:
            self._relays[name].join(_EXIT_WAIT)
            self._restarted.add(name)
            # A stop or a fault must outlast the gate that latched it.
            command += ['-p', 'gate.start_latched:=true'] * (name == 'arms')
        self._restart_at.pop(name, None)
        self._errors.pop(name, None)
        process = self.processes[name] = subprocess.Popen(
            command,
            env=os.environ | node_environment(name) | {HANDOVER: self._handovers.get(name, '{}')},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors='replace',
            # Ctrl-C reaches only us, so the gate is stopped before anything else. Not a new
            # session, which Linux would give a share of the CPU whatever its niceness.
            preexec_fn=os.setpgrp,
        )
        self._relays[name] = threading.Thread(target=self._relay, args=(name, process), daemon=True)
        self._relays[name].start()

    @property
    def up(self) -> list[str]:
        return [
            name
            for name, process in self.processes.items()
            if self._ready.get(name) is process and process.returncode is None
        ]

    @property
    def is_up(self) -> bool:
        return len(self.up) == len(self.names)

    def check(self) -> None:
        """Starts a node again if it has ended. Raises if it never came up, or keeps ending."""
        for name, process in self.processes.items():
            if process.poll() is None:
                continue
            if name not in self._restart_at:
                self._restart_at[name] = self._plan_restart(name, process.returncode)
            if time.monotonic() >= self._restart_at[name]:
                self.start_node(name)

    def hear(self, name: str) -> None:
        """The node has answered through the middleware."""
        if self.attendance.hear(name) and name in self._restarted:
            log.warning('The %s node is back. If the gate is latched, call `resume`.', name)

    def end_hung(self, name: str) -> None:
        self._errors[name] = f'The {name} node stopped answering.'
        self.processes[name].kill()

    def stop(self) -> None:
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            try:
                process.wait(_EXIT_WAIT)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _plan_restart(self, name: str, status: int) -> float:
        self._relays[name].join(_EXIT_WAIT)
        self.attendance.expect(name)
        kind = BadInputError if status == BadInputError.exit_status else HivlaError
        unexplained = f'The {name} node ended with status {status}. See {self.folder / name}.log.'
        cause, now = self._errors.get(name, unexplained), time.monotonic()
        if name not in self._ready:
            raise kind(cause)
        if (pause := self._deaths.pause_after(name, now)) is None:
            raise kind(f'{cause} The {name} node keeps ending, so it is not started again.')
        log.warning('%s The %s node is started again.', cause, name)
        return now + pause

    def _relay(self, name: str, process: subprocess.Popen[str]) -> None:
        assert process.stdout is not None
        started = time.monotonic()
        with process.stdout as output:
            for line in output:
                # With a full disk the line is lost. If we stopped reading, the node would be too.
                with (
                    contextlib.suppress(OSError),
                    (self.folder / f'{name}.log').open('a', encoding='utf-8') as file,
                ):
                    file.write(line)
                level, _, text = line.strip().partition(' ')
                if level == 'READY':
                    self.start_up[name], self._ready[name] = time.monotonic() - started, process
                elif level == 'ERROR':
                    self._errors[name] = text
                elif level == HANDOVER:
                    self._handovers[name] = text
                elif level in ('INFO', 'WARNING'):
                    self._show(text, time.monotonic())

    def _show(self, text: str, now: float) -> None:
        with self._showing:
            recent = {said: at for said, at in self._shown_at.items() if now - at < _REPEAT_AFTER}
            self._shown_at = {text: now} | recent
        if text not in recent:
            log.info('%s', text)


class _Quoted(str):
    """ROS reads an unquoted `y` or `1e3` as a boolean or a number."""


yaml.add_representer(
    _Quoted, lambda dumper, text: dumper.represent_scalar('tag:yaml.org,2002:str', str(text), '"')
)
