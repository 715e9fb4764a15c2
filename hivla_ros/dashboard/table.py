"""Where the table is drawn. A rig file gives only its height, so it is sized to the arms."""

import math
from typing import NamedTuple

from hivla_ros.rig.description import Rig

_REACH, _BEHIND, _ASIDE = 0.6, 0.18, 0.38


class Table(NamedTuple):
    x: float
    y: float
    top: float
    width: float
    depth: float

    @classmethod
    def under(cls, rig: Rig) -> 'Table':
        corners = [
            (
                arm.position[0] + ahead * math.cos(arm.yaw) - aside * math.sin(arm.yaw),
                arm.position[1] + ahead * math.sin(arm.yaw) + aside * math.cos(arm.yaw),
            )
            for arm in rig.arms.values()
            for ahead in (-_BEHIND, _REACH)
            for aside in (-_ASIDE, _ASIDE)
        ]
        (left, right), (near, far) = ((min(at), max(at)) for at in zip(*corners, strict=True))
        return cls((left + right) / 2, (near + far) / 2, rig.table_height, right - left, far - near)

    @property
    def near_edge(self) -> float:
        return self.y - self.depth / 2
