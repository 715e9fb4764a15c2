"""What `arms` needs from the motors, whether they are Interbotix's or the twin's."""

from dataclasses import dataclass
from typing import Protocol

from hivla_ros.contract.arrays import Array
from hivla_ros.control.procedures import Procedure


@dataclass(frozen=True)
class Reading:
    """In the rig's joint order. Efforts are motor currents in mA."""

    at: float
    positions: Array
    velocities: Array | None = None
    efforts: Array | None = None


class Motors(Protocol):
    """All of a rig's followers, or all its leaders. A procedure that fails raises `HivlaError`."""

    def read(self) -> Reading | None:
        """The newest reading, if there is one that has not been returned yet."""

    def why_silent(self, now: float) -> str: ...

    def rival(self) -> str:
        """The command topic that another program also publishes on, if any."""

    def send(self, goal: Array, now: float) -> None: ...

    def goal_in_force(self) -> Procedure[Array | None]:
        """What the servos are holding, found without a write. None if they hold nothing."""

    def stiffen(self, may_slacken: Array) -> Procedure[None]:
        """Make every joint hold and follow angles. Only an arm that `may_slacken` goes limp."""

    def relax(self, grippers_only: bool = False) -> Procedure[None]:
        """Turn torque off."""

    def hand_over(self) -> Procedure[None]:
        """Let a person move the arms, with their weight carried if that is on offer."""

    def watch_for_errors(self) -> Procedure[None]:
        """Never returns; raises when a servo has an error."""

    def reboot_failed(self) -> Procedure[None]: ...
