"""What a URDF says about one arm."""

import functools
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

URDF_FOLDER = Path(__file__).with_name('urdf')
_SLEEP = {
    'aloha_vx300s': (0.0, -2.05, 1.7, 0.0, -2.0, 0.0),
    'aloha_wx250s': (0.0, -1.88, 1.6, 0.0, -1.6, 0.0),
}


@dataclass(frozen=True)
class Joint:
    link: str
    origin: tuple[float, ...]
    axis: tuple[float, ...]
    lower: float
    upper: float
    effort: float


@dataclass(frozen=True)
class ArmModel:
    path: Path
    joints: dict[str, Joint]
    """The rotary joints, from the base to the wrist."""
    finger: Joint
    finger_root: float
    """From the gripper link to where the fingers begin."""
    sleep_pose: tuple[float, ...]


def _numbers(element: ElementTree.Element, path: str, key: str) -> tuple[float, ...]:
    return tuple(map(float, element.findall(path)[0].attrib[key].split()))


@functools.cache
def arm_model(name: str) -> ArmModel:
    path = URDF_FOLDER / f'{name}.urdf'
    robot = ElementTree.parse(path).getroot()

    def joints(kind: str) -> dict[str, Joint]:
        return {
            joint.attrib['name']: Joint(
                joint.findall('child')[0].attrib['link'],
                _numbers(joint, 'origin', 'xyz'),
                _numbers(joint, 'axis', 'xyz'),
                *(
                    float(joint.findall('limit')[0].attrib[key])
                    for key in ('lower', 'upper', 'effort')
                ),
            )
            for joint in robot.findall(f'joint[@type="{kind}"]')
        }

    to_fingers = ('ee_arm', 'gripper_bar', 'ee_bar', 'left_finger')
    finger_root = sum(
        _numbers(joint, 'origin', 'xyz')[0]
        for joint in robot.findall('joint')
        if joint.attrib['name'] in to_fingers
    )
    finger = joints('prismatic')['left_finger']
    return ArmModel(path, joints('revolute'), finger, finger_root, _SLEEP[name])
