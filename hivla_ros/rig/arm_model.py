"""What a URDF says about one arm."""

import functools
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

URDF_FOLDER = Path(__file__).with_name('urdf')


@dataclass(frozen=True)
class Joint:
    origin: tuple[float, ...]
    lower: float
    upper: float
    effort: float


@dataclass(frozen=True)
class ArmModel:
    path: Path
    joints: dict[str, Joint]
    """The rotary joints, from the base to the wrist."""
    finger: Joint


def model_names() -> list[str]:
    return sorted(path.stem for path in URDF_FOLDER.glob('*.urdf'))


@functools.cache
def arm_model(name: str) -> ArmModel:
    path = URDF_FOLDER / f'{name}.urdf'
    robot = ElementTree.parse(path).getroot()

    def joints(kind: str) -> dict[str, Joint]:
        return {
            joint.attrib['name']: Joint(
                tuple(map(float, joint.findall('origin')[0].attrib['xyz'].split())),
                *(
                    float(joint.findall('limit')[0].attrib[key])
                    for key in ('lower', 'upper', 'effort')
                ),
            )
            for joint in robot.findall(f'joint[@type="{kind}"]')
        }

    return ArmModel(path, joints('revolute'), joints('prismatic')['left_finger'])
