"""Sets Fast DDS up for pictures on one machine, and clears what killed processes leave behind."""

import contextlib
import fcntl
import os
import re
from pathlib import Path

SHARED_MEMORY = Path('/dev/shm')
PROFILE = str(Path(__file__).with_name('fastdds.xml'))
_THERE_BEFORE = set(SHARED_MEMORY.glob('*'))


def configure() -> None:
    """Applies to this process and its children. Call it before `rclpy.init`."""
    has_fast_dds_2 = os.environ.get('ROS_DISTRO') in ('humble', 'iron', 'jazzy')
    os.environ[f'{"FASTRTPS" if has_fast_dds_2 else "FASTDDS"}_DEFAULT_PROFILES_FILE'] = PROFILE
    os.environ.update(
        RMW_IMPLEMENTATION='rmw_fastrtps_cpp',
        # The profile keeps traffic on loopback. ROS's own switches would add transports to it.
        ROS_AUTOMATIC_DISCOVERY_RANGE='SYSTEM_DEFAULT',
        ROS_LOCALHOST_ONLY='0',
    )


def remove_abandoned() -> None:
    """Remove the shared-memory files that have appeared since we started and are not in use."""
    for path in set(SHARED_MEMORY.glob('*')) - _THERE_BEFORE:
        fast_dds = re.fullmatch(r'(?:sem\.)?(fast(?:dds|rtps)_\w+?)(?:_mutex|_el|_sl)?', path.name)
        # ROS's tracing makes the second kind as rclpy is imported.
        if (fast_dds and not _in_use(fast_dds[1])) or path.match('lttng-ust-wait-*'):
            with contextlib.suppress(OSError):
                path.unlink()


def _in_use(name: str) -> bool:
    """Fast DDS holds a lock on `NAME_el` or `NAME_sl` for as long as a process owns NAME."""
    try:
        for lock in SHARED_MEMORY.glob(f'{name}_[es]l'):
            with lock.open('rb') as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return True
    return False
