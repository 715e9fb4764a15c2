"""Which Interbotix drivers a rig needs, and whether it is safe to start them."""

import contextlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from hivla_ros.contract.errors import BadInputError
from hivla_ros.nodes import surroundings
from hivla_ros.rig.description import Rig

DEVICES = Path('/dev')
_NO_PROFILE = {'profile_type': 'velocity', 'profile_velocity': 0, 'profile_acceleration': 0}


class Driver(NamedTuple):
    name: str
    model: str
    is_leader: bool
    port: Path

    @property
    def mode_file(self) -> str:
        """As ALOHA's own bring-up has them: followers hold, and leaders are limp."""

        def mode(name: str) -> dict[str, Any]:
            holding = {'operating_mode': name, **_NO_PROFILE, 'torque_enable': True}
            return {'torque_enable': False} if self.is_leader else holding

        modes = {
            'groups': {'arm': mode('position')},
            'singles': {'gripper': mode('linear_position')},
        }
        return yaml.safe_dump({'port': str(self.port), **modes})


def drivers_of(rig: Rig, leaders: bool) -> list[Driver]:
    if not rig.hardware:
        raise BadInputError(
            f'The rig {rig.name!r} is a twin, which needs no drivers: use hivla.launch.py alone. '
            'For real arms, give a rig such as `stationary`.'
        )
    drivers = []
    for side, arm in rig.arms.items():
        port = DEVICES / f'ttyDXL_follower_{side}'
        drivers.append(Driver(rig.followers[side][1:], arm.model, False, port))
        if leaders and arm.leader:
            port = DEVICES / f'ttyDXL_leader_{side}'
            drivers.append(Driver(rig.leaders[side][1:], arm.leader.model, True, port))
    return drivers


def to_start(drivers: list[Driver], simulated: bool) -> list[Driver]:
    """Those that do not run yet. A second driver would turn off the servos that the first holds."""
    running, domain = surroundings.running_drivers(), surroundings.domain_of(os.environ)
    here = {
        name[1:]
        for name, theirs in running.items()
        if theirs is None or surroundings.domain_of(theirs) == domain
    }
    missing = [driver for driver in drivers if driver.name not in here]
    if not missing:
        raise BadInputError(f'A driver for /{drivers[0].name} already runs, as do all the others.')
    for driver in missing if not simulated else ():
        _check_port(driver.port)
    return missing


def _check_port(port: Path) -> None:
    if not os.access(port, os.R_OK | os.W_OK):
        raise BadInputError(
            f"{port} is missing or not writable. Check the arm's USB cable and its udev rule."
        )
    device = str(port.resolve())
    for process in Path('/proc').glob('[0-9]*'):
        with contextlib.suppress(OSError):
            for descriptor in (process / 'fd').iterdir():
                with contextlib.suppress(OSError):
                    if str(descriptor.readlink()) == device:
                        raise BadInputError(
                            f'Process {process.name} has {port} open. Rest the arm, then end it.'
                        )
