"""Finds and reboots servos that have shut themselves down. No topic shows that."""

from hivla_ros.contract.errors import HivlaError
from hivla_ros.control.procedures import Procedure, pause
from hivla_ros.hardware.xs_arm import SHADOWS, XsArm
from hivla_ros.hardware.xs_port import NoReplyError, address, ask, read_register

_CAUSES = {
    0: 'supply voltage',
    2: 'overheating',
    3: 'encoder',
    4: 'electrical fault',
    5: 'overload',
}


def servo_error(arm: XsArm, servo: str) -> Procedure[str]:
    """What is wrong with a servo, if anything."""
    for _ in range(3):
        values = yield from read_register(arm.port, servo, 'Hardware_Error_Status')
        if values:
            causes = [cause for bit, cause in _CAUSES.items() if values[0] >> bit & 1]
            return ', '.join(causes) or ('hardware error' if values[0] else '')
    # A servo in error sets the alert bit of its replies, and the driver drops those as failures.
    return '' if arm.port.is_vendor_simulator() else 'overload, heat, supply voltage or a cable'


def watch(side: str, arm: XsArm) -> Procedure[None]:
    """One servo at a time, so that the driver's commands and states never wait for long."""
    while True:
        for servo in (*arm.names, *SHADOWS):
            yield from pause(0.01)
            try:
                error = yield from servo_error(arm, servo)
            except NoReplyError:
                continue  # The absence of its joint states says so already.
            # When the whole bus fails, no one servo is to blame.
            if error and not arm.complaint:
                raise HivlaError(
                    f'The servo {side}_{servo} has an error ({error}). Call `park` if it still '
                    'holds. Then call `reboot`, holding the arm up if it is raised: it will fall.'
                )


def reboot_failed(arm: XsArm) -> Procedure[None]:
    """Torque comes back with the next move, from the pose that the joint is then in."""
    for servo in (*arm.names, *SHADOWS):
        if (yield from servo_error(arm, servo)):
            yield from ask(arm.port, 'reboot_motors', **address(servo), enable=False)
            if error := (yield from servo_error(arm, servo)):
                raise HivlaError(
                    f'{servo} of {arm.port.namespace} still fails after a reboot ({error}). '
                    'Let it cool, and check its cables.'
                )
