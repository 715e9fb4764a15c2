"""Judges whether the user's ROS tools and the running arm drivers can talk to our graph."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from hivla_ros.contract.findings import Finding, judged

RMW = 'rmw_fastrtps_cpp'
PROFILE_VARIABLES = ('FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE')
SERVER_VARIABLES = ('ROS_DISCOVERY_SERVER', 'ROS2_EASY_MODE', 'FASTDDS_ENVIRONMENT_FILE')
_RANGE = 'ROS_AUTOMATIC_DISCOVERY_RANGE'
_DISCOVERY_VARIABLES = ('ROS_LOCALHOST_ONLY', _RANGE, *SERVER_VARIABLES, *PROFILE_VARIABLES)
VARIABLES = ('RMW_IMPLEMENTATION', 'ROS_DOMAIN_ID', *_DISCOVERY_VARIABLES)
_SHARED_MEMORY_MIB = 512
_RESTART = 'Rest the arms first: a driver that restarts drops its arm.'
Environment = Mapping[str, str]


def domain_of(environment: Environment) -> int | None:
    text = environment.get('ROS_DOMAIN_ID') or '0'
    return int(text) if text.isdecimal() and len(text) < 9 and int(text) <= 232 else None


def running_drivers(processes: Path = Path('/proc')) -> dict[str, Environment | None]:
    """Each `xs_sdk` by its namespace, with its ROS variables, or None if they cannot be read."""
    drivers: dict[str, Environment | None] = {}
    for folder in processes.glob('[0-9]*'):
        with contextlib.suppress(OSError):
            words = _words(folder / 'cmdline')
            programs = [Path(word).name for word in words]
            if programs[0] == 'xs_sdk' or 'xs_sdk_sim.py' in programs[:2]:
                spaces = [word.partition(':=')[2] for word in words if word.startswith('__ns:=')]
                name = spaces[-1] if spaces else f'process {folder.name}'
                drivers[name] = None
                pairs = (word.partition('=') for word in _words(folder / 'environ'))
                drivers[name] = {key: value for key, _, value in pairs if key in VARIABLES}
    return drivers


def judge_shell(shell: Environment) -> list[Finding]:
    return [_middleware(shell), _discovery(shell)]


def judge_driver(name: str, driver: Environment | None, shell: Environment) -> Finding:
    subject = f'driver {name}'
    if driver is None:
        found = 'It runs as another user, so its settings cannot be read.'
        return Finding(
            'problem', subject, found, f'Run both as one user, to share memory. {_RESTART}'
        )
    for finding in judge_shell(driver):
        if finding.level == 'problem':
            return Finding('problem', subject, finding.found, f'{finding.remedy} {_RESTART}')
    if (domain := domain_of(driver)) != domain_of(shell):
        found = f'It is in domain {domain}, and this shell is not.'
        return Finding('problem', subject, found, f'Set ROS_DOMAIN_ID={domain} in this shell.')
    differences = [
        f'{key} is {driver.get(key) or "unset"} there and {shell.get(key) or "unset"} here'
        for key in _DISCOVERY_VARIABLES
        if driver.get(key, '') != shell.get(key, '')
    ]
    return Finding('ok', subject, f'{"; ".join(differences) or "Set up as this shell is"}.')


def judge_shared_memory(folder: Path) -> Finding:
    free = shutil.disk_usage(folder).free >> 20 if folder.is_dir() else 0
    remedy = f'Pictures need {_SHARED_MEMORY_MIB} MiB. Give a container `--ipc=host`.'
    return judged(
        free >= _SHARED_MEMORY_MIB, 'shared memory', f'{folder} has {free} MiB free.', remedy
    )


def _middleware(environment: Environment) -> Finding:
    chosen = environment.get('RMW_IMPLEMENTATION') or RMW
    if chosen.startswith('rmw_fastrtps'):
        return Finding('ok', 'middleware', f'Fast DDS ({chosen}).')
    found = f'RMW_IMPLEMENTATION is {chosen}, whose services do not work with our Fast DDS.'
    return Finding(
        'problem', 'middleware', found, f'Set it to {RMW} for the drivers and ROS tools.'
    )


def _discovery(environment: Environment) -> Finding:
    if (domain := domain_of(environment)) is None:
        found = f'ROS_DOMAIN_ID is {environment["ROS_DOMAIN_ID"]!r:.40}.'
        return Finding('problem', 'discovery', found, 'Set it to a number from 0 to 232.')
    given = {key: environment[key] for key in _DISCOVERY_VARIABLES if environment.get(key)}
    for key, value in given.items():
        if key in SERVER_VARIABLES or (key, value) == (_RANGE, 'OFF'):
            found = f'{key} is {value}, which turns off the discovery that our nodes use.'
            return Finding('problem', 'discovery', found, 'Unset it for the drivers and ROS tools.')
    found = ', '.join([f'Domain {domain}', *(f'{key}={value}' for key, value in given.items())])
    if given.keys() & PROFILE_VARIABLES:
        found += '. Our nodes ignore that profile; it must allow UDP on 127.0.0.1'
    return Finding('ok', 'discovery', f'{found}.')


def _words(path: Path) -> list[str]:
    return os.fsdecode(path.read_bytes()).split('\0')
