"""The operator's sign to start the next episode: both leader grippers closed for a second."""

from hivla_ros.data.recording import cdr
from hivla_ros.rig.description import Rig

_CLOSED, _OPEN, _HOLD = 0.15, 0.4, cdr.GIGA


class StartGesture:
    def __init__(self, rig: Rig) -> None:
        self._stops = {
            f'{side}_gripper': arm.leader.gripper for side, arm in rig.arms.items() if arm.leader
        }
        self.reset()

    def reset(self) -> None:
        """A gripper must open first, so that an episode that ends with a grasp starts no other."""
        self._has_opened = False
        self._closed_at: int | None = None

    def is_made(self, leaders: cdr.Joints, at: int) -> bool:
        angles = dict(zip(leaders.names, leaders.positions.tolist(), strict=False))
        openings = [stops.opening(angles.get(n, float('nan'))) for n, stops in self._stops.items()]
        self._has_opened |= any(opening > _OPEN for opening in openings)
        if not (self._has_opened and all(opening < _CLOSED for opening in openings)):
            self._closed_at = None
        elif self._closed_at is None:
            self._closed_at = at
        elif at - self._closed_at >= _HOLD:
            self.reset()
            return True
        return False
