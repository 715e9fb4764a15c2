"""Finds a process that only some of its peers can reach through Fast DDS's shared memory.

When a process is held up for over a second, its port is made anew, and its peers race to do so.
One may remove the file of the port that the process has just taken. Peers that have the port open
go on using it, and all others send into the void for good.
"""

import contextlib
import re
from pathlib import Path

_LOCK = re.compile(r'/dev/shm/fast(?:dds|rtps)_port\d+(?=_el)')


def owned_ports(pid: int) -> list[str]:
    """A listener keeps its port's lock file open."""
    ports = []
    for handle in Path(f'/proc/{pid}/fd').iterdir():
        with contextlib.suppress(FileNotFoundError):
            ports += _LOCK.findall(str(handle.readlink()))
    return ports


def is_cut_off(pid: int) -> bool:
    try:
        ports, mapped = owned_ports(pid), Path(f'/proc/{pid}/maps').read_bytes()
    except OSError:
        return False  # It has ended, which the graph sees for itself.
    # A file that has been removed is listed with "(deleted)" after its name.
    return any(f'{port}\n'.encode() not in mapped for port in ports)
