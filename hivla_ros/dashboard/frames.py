"""The whole rig as one URDF, and its TF frames."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from hivla_ros.contract.arrays import Array
from hivla_ros.rig.description import Camera, Rig

WORLD = 'hivla/world'
Quaternion = tuple[float, float, float, float]
"""x, y, z, w."""
_Y, _Z = (0, 1, 0), (0, 0, 1)
_OPTICAL = (-0.5, 0.5, -0.5, 0.5)
"""From x ahead and z up, to z ahead and y down."""


class Transform(NamedTuple):
    parent: str
    child: str
    translation: Sequence[float]
    rotation: Quaternion


class _Hinge(NamedTuple):
    rest: Transform
    axis: Sequence[float]
    slides: bool
    source: int
    """The rig's joint that moves it, by `offset + slope * angle`."""
    offset: float
    slope: float


def rig_urdf(rig: Rig) -> str:
    """Links are named as their TF frames, and joints as in `joint_states`."""
    return ElementTree.tostring(_robot(rig), encoding='unicode')


class Frames:
    def __init__(self, rig: Rig) -> None:
        self.fixed = [
            _optical(name, camera) for name, camera in rig.cameras.items() if camera.position
        ]
        self._hinges: list[_Hinge] = []
        drives = {name: (index, 0.0, 1.0) for index, name in enumerate(rig.joints)}
        for side, arm in rig.arms.items():
            finger, stops = arm.urdf.finger, arm.gripper
            slope = (finger.upper - finger.lower) / (stops.open - stops.closed)
            source, offset = drives[f'{side}_gripper'][0], finger.lower - slope * stops.closed
            drives[f'{side}_left_finger'] = source, offset, slope
            drives[f'{side}_right_finger'] = source, -offset, -slope
        for joint in _robot(rig).findall('joint'):
            parent, child = (joint.findall(end)[0].attrib['link'] for end in ('parent', 'child'))
            yaw = _numbers(joint, 'origin', 'rpy')[2]  # Only the bases are turned.
            rest = Transform(parent, child, _numbers(joint, 'origin', 'xyz'), _turn(_Z, yaw))
            if (kind := joint.attrib['type']) == 'fixed':
                self.fixed.append(rest)
            else:
                axis, drive = _numbers(joint, 'axis', 'xyz'), drives[joint.attrib['name']]
                self._hinges.append(_Hinge(rest, axis, kind == 'prismatic', *drive))

    def moving(self, pose: Array) -> Iterator[Transform]:
        """A joint with no reading has no transform."""
        angles = pose.tolist()
        for rest, axis, slides, source, offset, slope in self._hinges:
            if not math.isfinite(value := offset + slope * angles[source]):
                continue
            if slides:
                moved = [at + value * way for at, way in zip(rest.translation, axis, strict=True)]
                yield rest._replace(translation=moved)
            else:
                yield rest._replace(rotation=_turn(axis, value))


def _robot(rig: Rig) -> Element:
    robot, materials = Element('robot', name='hivla'), dict[str, Element]()
    SubElement(robot, 'link', name=WORLD)
    for side, arm in rig.arms.items():
        model = ElementTree.parse(arm.urdf.path).getroot()
        materials |= {part.attrib['name']: part for part in model.findall('material')}
        for part in copy.deepcopy([*model.findall('link'), *model.findall('joint')]):
            prefix = f'hivla/{side}_' if part.tag == 'link' else f'{side}_'
            part.set('name', prefix + part.attrib['name'])
            for end in (*part.findall('parent'), *part.findall('child')):
                end.set('link', f'hivla/{side}_{end.attrib["link"]}')
            for mimic in part.findall('mimic'):
                mimic.set('joint', f'{side}_{mimic.attrib["joint"]}')
            robot.append(part)
        mount = SubElement(robot, 'joint', name=f'{side}_mount', type='fixed')
        SubElement(mount, 'parent', link=WORLD)
        SubElement(mount, 'child', link=f'hivla/{side}_base_link')
        SubElement(mount, 'origin', xyz=' '.join(map(str, arm.position)), rpy=f'0 0 {arm.yaw}')
    robot[:0] = list(materials.values())
    return robot


def _numbers(joint: Element, tag: str, key: str) -> list[float]:
    return [float(word) for word in joint.findall(tag)[0].get(key, '0 0 0').split()]


def _optical(name: str, camera: Camera) -> Transform:
    assert camera.position is not None
    parent = WORLD if camera.arm is None else f'hivla/{camera.arm}_gripper_link'
    aim = _product(_turn(_Z, camera.yaw), _turn(_Y, camera.tilt))
    rotation = _product(_product(aim, _turn((1, 0, 0), camera.roll)), _OPTICAL)
    return Transform(parent, f'hivla/{name}_optical', camera.position, rotation)


def _turn(axis: Sequence[float], angle: float) -> Quaternion:
    sine = math.sin(angle / 2)
    return axis[0] * sine, axis[1] * sine, axis[2] * sine, math.cos(angle / 2)


def _product(first: Quaternion, second: Quaternion) -> Quaternion:
    (a, b, c, d), (x, y, z, w) = first, second
    return (
        d * x + a * w + b * z - c * y,
        d * y - a * z + b * w + c * x,
        d * z + a * y - b * x + c * w,
        d * w - a * x - b * y - c * z,
    )
