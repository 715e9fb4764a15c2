"""Turns plain shapes into rviz's markers."""

from collections import Counter

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker, MarkerArray

from hivla_ros.contract import topics
from hivla_ros.dashboard.frames import WORLD
from hivla_ros.dashboard.scene import Shape

_KINDS = {
    'cube': Marker.CUBE,
    'sphere': Marker.SPHERE,
    'cylinder': Marker.CYLINDER,
    'line_strip': Marker.LINE_STRIP,
    'text': Marker.TEXT_VIEW_FACING,
}


def to_marker(shape: Shape) -> Marker:
    marker = Marker(ns=shape.group, type=_KINDS[shape.kind], text=shape.text)
    at, scale, colour = marker.pose.position, marker.scale, marker.color
    at.x, at.y, at.z = map(float, shape.position)
    scale.x, scale.y, scale.z = map(float, shape.size)
    colour.r, colour.g, colour.b = (value / 255 for value in shape.colour)
    colour.a = shape.opacity
    marker.points = [Point(x=x, y=y, z=z) for x, y, z in shape.points]
    return marker


class MarkerSet:
    """Numbers the shapes in each group, and deletes those that have gone."""

    def __init__(self) -> None:
        self._shown: set[tuple[str, int]] = set()

    def update(self, shapes: list[Shape]) -> MarkerArray:
        markers, counts = [], Counter[str]()
        for shape in shapes:
            marker = to_marker(shape)
            marker.header.frame_id, marker.id = WORLD, counts[shape.group]
            if not shape.lasting:
                marker.lifetime = Duration(nanosec=round(topics.MARKERS.max_age * 1e9))
            counts[shape.group] += 1
            markers.append(marker)
        before, self._shown = self._shown, {(marker.ns, marker.id) for marker in markers}
        for group, number in before - self._shown:
            markers.append(Marker(ns=group, id=number, action=Marker.DELETE))
            markers[-1].header.frame_id = WORLD
        return MarkerArray(markers=markers)
