"""An arm's collision shapes, from its URDF, as points and spheres on its moving links."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.chain import rotation_about
from hivla_ros.rig.description import Arm

_SPACING = 0.02
"""The least distance between the spheres that cover one shape."""


@dataclass(frozen=True)
class Point:
    link: int
    """Which moving link carries it, counted from the waist."""
    position: Array
    finger: int = 0
    """+1 or -1 if it slides along y with a finger."""
    radius: float = 0.0


def corners(arm: Arm) -> list[Point]:
    """Wherever a box is lowest, it is at one of these. The turret never nears the table."""
    signs = np.array(list(itertools.product((-1, 1), repeat=3)))
    return [
        Point(link, centre + axes @ (sign * half), finger)
        for link, finger, centre, axes, half in _boxes(arm)
        for sign in signs
        if link
    ]


def spheres(arm: Arm) -> list[Point]:
    """Spheres that together contain every shape."""
    found = []
    for link, finger, centre, axes, half in _boxes(arm):
        counts = np.ceil(2 * half / max(_SPACING, 2 * np.median(half)) - 1e-9).astype(int)
        cell = half / counts
        for index in np.ndindex(*counts):
            offset = (2 * np.array(index) + 1) * cell - half
            found.append(Point(link, centre + axes @ offset, finger, float(np.linalg.norm(cell))))
    return found


def _boxes(arm: Arm) -> Iterator[tuple[int, int, Array, Array, Array]]:
    """Each shape's link, finger side, centre, axes and half sizes. A cylinder counts as its box."""
    robot = ElementTree.parse(arm.urdf.path).getroot()
    joints = list(arm.urdf.joints.values())
    hand = len(joints) - 1
    mounts = {joint.link: (index, 0, np.zeros(3)) for index, joint in enumerate(joints)}
    # The base is round, so it may as well turn with the waist.
    mounts['base_link'] = 0, 0, -np.array(joints[0].origin)
    mounts |= {
        'left_finger_link': (hand, 1, np.zeros(3)),
        'right_finger_link': (hand, -1, np.zeros(3)),
    }
    for name, (link, finger, mount) in mounts.items():
        for shape in robot.findall(f'link[@name="{name}"]/collision'):
            origin, size = shape.findall('origin')[0].attrib, shape.findall('geometry/*')[0].attrib
            if 'size' in size:
                half = _vector(size['size']) / 2
            else:
                half = np.array([float(size['radius'])] * 2 + [float(size['length']) / 2])
            centre = _vector(origin['xyz']) + mount
            if finger:
                # The rig file says where this arm's fingers end.
                root = arm.urdf.finger_root
                half[0] = (arm.fingertip - root) / 2
                centre[0] = root + half[0]
            yield link, finger, centre, rotation_of(_vector(origin.get('rpy', '0 0 0'))), half


def _vector(text: str) -> Array:
    return np.array(text.split(), float)


def rotation_of(rpy: Array) -> Array:
    rotation = np.eye(3)
    for axis, angle in zip(np.eye(3), rpy, strict=True):
        rotation = rotation_about(axis, angle) @ rotation
    return rotation
