"""One `xs_sdk` driver as the hardware code sees it, and calls to it that cannot hang."""

from collections.abc import Sequence
from typing import Any, Protocol

from hivla_ros.contract.errors import HivlaError
from hivla_ros.control.procedures import Procedure, wait_for

GRAVITY_COMPENSATION = 'gravity_compensation_enable'
DEADLINE = 3.0
"""The slowest call that we make, a reboot of one servo, takes a little over a second."""


class Pending(Protocol):
    def done(self) -> bool: ...

    def result(self) -> Any: ...

    def cancel(self) -> Any: ...


class Port(Protocol):
    namespace: str

    def take_state(self) -> tuple[float, Any] | None:
        """The newest unread `JointState`, and the local time of its stamp."""

    def command_arm(self, angles: Sequence[float]) -> None: ...

    def command_gripper(self, angle: float) -> None: ...

    def is_heard(self) -> bool:
        """Whether the driver has subscribed to our commands."""

    def offers(self, service: str) -> bool: ...

    def call(self, service: str, **fields: Any) -> Pending: ...

    def rival(self) -> str: ...

    def is_vendor_simulator(self) -> bool:
        """`xs_sdk_sim` has no registers to read back, except the two of the profile."""


class NoReplyError(HivlaError):
    pass


def ask(port: Port, service: str, **fields: Any) -> Procedure[Any]:
    """The reply. It says nothing about success: the driver reports no failures."""
    if not (yield from wait_for(lambda: port.offers(service), DEADLINE)):
        raise NoReplyError(
            f'{port.namespace}/{service} is not there. Start the arm drivers, in this ROS domain.'
        )
    pending = port.call(service, **fields)
    try:
        if not (yield from wait_for(pending.done, DEADLINE)):
            raise NoReplyError(
                f'{port.namespace}/{service} did not answer in {DEADLINE:g} s. Check that driver.'
            )
    finally:
        pending.cancel()
    return pending.result()


def address(name: str) -> dict[str, str]:
    """`arm` and `all` are groups, and every other name is one servo's."""
    return {'cmd_type': 'group' if name in ('arm', 'all') else 'single', 'name': name}


def read_register(port: Port, name: str, register: str) -> Procedure[list[int]]:
    """One value for each servo, cut short at the first that cannot be read."""
    reply = yield from ask(port, 'get_motor_registers', **address(name), reg=register)
    return list(reply.values)


def robot_info(port: Port, name: str) -> Procedure[Any]:
    return (yield from ask(port, 'get_robot_info', **address(name)))
