"""Sets Fast DDS up for pictures on one machine, and clears what killed processes leave behind."""

import contextlib
import fcntl
import os
import re
import socket
from pathlib import Path

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.findings import Finding
from hivla_ros.nodes import second_host, surroundings

SHARED_MEMORY = Path('/dev/shm')
PROFILE = Path(__file__).with_name('fastdds.xml')
_THERE_BEFORE = set(SHARED_MEMORY.glob('*'))
_USERS_SHELL = {key: os.environ[key] for key in surroundings.VARIABLES if key in os.environ}
_OVERRULED = (
    *surroundings.PROFILE_VARIABLES,
    *surroundings.SERVER_VARIABLES,
    'RMW_FASTRTPS_USE_QOS_FROM_XML',
)
_profile = PROFILE


def configure() -> None:
    """Applies to this process and its children. Call it before `rclpy.init`."""
    for key in _OVERRULED:
        os.environ.pop(key, None)
    product = (
        'FASTRTPS' if os.environ.get('ROS_DISTRO') in ('humble', 'iron', 'jazzy') else 'FASTDDS'
    )
    os.environ[f'{product}_DEFAULT_PROFILES_FILE'] = str(_profile)
    os.environ.update(
        RMW_IMPLEMENTATION=surroundings.RMW,
        # The profile says where traffic may go. ROS's own switches would add transports to it.
        ROS_AUTOMATIC_DISCOVERY_RANGE='SYSTEM_DEFAULT',
        ROS_LOCALHOST_ONLY='0',
    )


def stock_environment() -> dict[str, str]:
    """For a process with no profile, which ROS's own switches keep on this machine."""
    unwanted = (*_OVERRULED, 'ROS_STATIC_PEERS', 'FASTDDS_BUILTIN_TRANSPORTS')
    return {key: value for key, value in os.environ.items() if key not in unwanted} | {
        'RMW_IMPLEMENTATION': surroundings.RMW,
        'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST',
        'ROS_LOCALHOST_ONLY': '1',
    }


def reach(planner_host: str, folder: Path) -> None:
    """`configure` for a second host, or with none for this machine alone. The choice stays."""
    global _profile
    _profile = folder.absolute() / PROFILE.name if planner_host else PROFILE
    if planner_host:
        second_host.write_profile(PROFILE, planner_host, _profile)
    configure()


class DomainTakenError(BadInputError):
    pass


def claim_domain() -> socket.socket:
    """A second graph's nodes would feed the first one's gate, so none of them may even start."""
    if (domain := surroundings.domain_of(os.environ)) is None:
        raise BadInputError(
            f'ROS_DOMAIN_ID is {os.environ["ROS_DOMAIN_ID"]!r}. Set it to a number from 0 to 232.'
        )
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f'\0hivla-{domain}')  # An abstract name goes with its process.
    except OSError:
        claim.close()
        raise DomainTakenError(
            f'A graph already runs in ROS domain {domain}. Stop it, or change ROS_DOMAIN_ID.'
        ) from None
    return claim


def findings() -> list[Finding]:
    drivers = sorted(surroundings.running_drivers().items())
    return [
        *surroundings.judge_shell(_USERS_SHELL),
        surroundings.judge_shared_memory(SHARED_MEMORY),
        *(surroundings.judge_driver(name, driver, _USERS_SHELL) for name, driver in drivers),
    ]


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
