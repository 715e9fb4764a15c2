"""Does each kind of harm to a live graph, and undoes what would not pass by itself."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping

from hivla_ros.evaluation.fault_drill import Drill
from hivla_ros.evaluation.soak.models import StandInServer
from hivla_ros.evaluation.soak.plan import Blow
from hivla_ros.evaluation.soak.shifted_clock import ShiftedClock

_FILE_LIMIT = 1 << 20
"""Less than a second of an episode, and more than a port of the middleware's shared memory."""
_HOG = 'import signal, sys\nsignal.alarm(int(sys.argv[1]))\nwhile True: pass'


class Injector:
    def __init__(
        self, drill: Drill, servers: Mapping[str, StandInServer], clock: ShiftedClock
    ) -> None:
        self._drill, self._servers, self._clock = drill, servers, clock

    @contextlib.contextmanager
    def inflicting(self, blow: Blow) -> Iterator[None]:
        drill, processes = self._drill, self._drill.graph.processes
        with contextlib.ExitStack() as undo:
            match blow.kind:
                case 'kill':
                    processes[blow.target].kill()
                    processes[blow.target].wait()
                case 'freeze' | 'hang':
                    process = processes[blow.target]
                    process.send_signal(signal.SIGSTOP)
                    undo.callback(process.send_signal, signal.SIGCONT)
                    if blow.kind == 'hang':
                        drill.client.wait_until(
                            process.poll, f'the end of the hung {blow.target} node', 60
                        )
                case 'camera':
                    drill.inject('camera_stall', blow.target)
                    undo.callback(drill.inject, 'clear')
                case 'server':
                    undo.enter_context(self._servers[blow.target].stalled())
                case 'disk':
                    drill.graph.check()  # If it has just been killed, its successor gets the limit.
                    undo.enter_context(_small_files(processes[blow.target]))
                case 'hogs':
                    # Each also ends by itself, in case we are killed.
                    command = [sys.executable, '-S', '-c', _HOG, str(int(blow.seconds) + 5)]
                    for _ in range(2 * len(os.sched_getaffinity(0))):
                        undo.callback(undo.enter_context(subprocess.Popen(command)).kill)
                case 'clock':
                    self._clock.step(blow.step)
            yield


@contextlib.contextmanager
def _small_files(process: subprocess.Popen[str]) -> Iterator[None]:
    """Its writes then fail as they would on a full disk."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit(size: int) -> None:
        if process.poll() is None:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, usual[1]))

    limit(_FILE_LIMIT)
    try:
        yield
    finally:
        limit(usual[0])
