"""How each ALOHA software stack turns a gripper's servo angle into a number, and back."""

from dataclasses import dataclass

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.description import Gripper

_PAST_THE_STOP = 0.02


@dataclass(frozen=True)
class GripperScale:
    """An action is the angle between two stops. A state is finger travel between two others."""

    stops: Gripper
    travel: tuple[float, float]
    linkage: tuple[float, float] | None
    """Horn radius and arm length. None where the stack takes the angle itself for the travel."""

    def action(self, angle: Array) -> Array:
        return (angle - self.stops.closed) / (self.stops.open - self.stops.closed)

    def action_angle(self, action: Array) -> Array:
        return self.stops.closed + action * (self.stops.open - self.stops.closed)

    @property
    def span(self) -> float:
        return self.travel[1] - self.travel[0]

    def state(self, angle: Array) -> Array:
        finger = angle
        if self.linkage:
            horn, arm = self.linkage
            finger = horn * np.sin(angle) + np.sqrt(arm**2 - (horn * np.cos(angle)) ** 2)
        return (finger - self.travel[0]) / self.span

    def state_angle(self, state: Array, commanded: Array) -> Array:
        """Travel peaks at a right angle, so the command tells on which side of it the servo is."""
        finger = self.travel[0] + state * self.span
        if not self.linkage:
            return finger
        horn, arm = self.linkage
        finger = np.maximum(finger, arm - horn)
        angle = np.arcsin(np.clip((horn**2 + finger**2 - arm**2) / (2 * horn * finger), -1, 1))
        beyond = np.pi - angle
        is_beyond = (commanded > np.pi / 2) & (beyond <= self.stops.open + _PAST_THE_STOP)
        return np.where(is_beyond, beyond, angle)


_ROS2_STOPS, _ROS2_TRAVEL = Gripper(closed=0.6197, open=1.6214), (0.0440, 0.0579)
SCALES = {
    # Also that of ACT on a real robot, and of openpi's ALOHA recipe.
    'ros1': GripperScale(Gripper(closed=-0.6213, open=1.4910), (0.01844, 0.058), (0.022, 0.036)),
    'main': GripperScale(_ROS2_STOPS, _ROS2_TRAVEL, (0.0275, 0.035)),
    '2.0': GripperScale(_ROS2_STOPS, _ROS2_TRAVEL, None),
}
