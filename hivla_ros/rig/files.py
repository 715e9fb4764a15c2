"""Reads and writes rig files, and reads the robot files of Interbotix's ALOHA package."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import read_file, validate
from hivla_ros.rig.description import MAX_CAMERAS, Rig

CONFIG_FOLDER = Path(__file__).with_name('config')
CAMERA_NAMES = {
    'camera_high': 'cam_high',
    'camera_low': 'cam_low',
    'camera_wrist_left': 'cam_left_wrist',
    'camera_wrist_right': 'cam_right_wrist',
}
"""Interbotix's 2.0 names, and those that datasets and policies use."""


def load_rig(name_or_path: str = 'twin') -> Rig:
    shipped = {path.stem: path for path in sorted(CONFIG_FOLDER.glob('*.yaml'))}
    path = shipped.get(name_or_path, Path(name_or_path).expanduser())
    if not path.is_file():
        raise BadInputError(
            f'There is no rig {name_or_path!r}. Give a rig file, or one of: {", ".join(shipped)}.'
        )
    content = read_file(path)
    if isinstance(content, dict) and 'robot' in content:
        content = _from_vendor(validate(_VendorFile, content, str(path)).robot, path)
    return validate(Rig, content, str(path))


def rig_text(rig: Rig) -> str:
    content = rig.model_dump(mode='json', exclude_defaults=True)
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)


class _Vendor(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _VendorArm(_Vendor):
    name: str
    model: str
    orientation: Literal['left', 'right']


class _VendorCamera(_Vendor):
    name: str = Field(max_length=200)
    serial_no: str | None = None


class _VendorCommon(_Vendor):
    color_image_topic_name: str = Field('{}/camera/color/image_rect_raw', max_length=200)


class _VendorCameras(_Vendor):
    common_parameters: _VendorCommon = _VendorCommon()
    camera_instances: list[_VendorCamera] = Field(min_length=1, max_length=MAX_CAMERAS)


class _VendorRobot(_Vendor):
    name: str
    leader_arms: list[_VendorArm] = []
    follower_arms: list[_VendorArm] = Field(min_length=1)
    cameras: _VendorCameras
    base: bool = False


class _VendorFile(_Vendor):
    robot: _VendorRobot


def _from_vendor(robot: _VendorRobot, path: Path) -> dict[str, Any]:
    """The file's `transform` entries are placeholders for rviz, so poses come from our own kits."""
    kit = load_rig('mobile' if robot.base else 'stationary').model_dump()
    followers = _unique(robot.follower_arms, 'orientation', path)
    leaders = _unique(robot.leader_arms, 'orientation', path)
    arms = {}
    for side in sorted(followers):
        leader = leaders.get(side)
        arms[side] = kit['arms'][side] | {
            'model': followers[side].model,
            'driver': followers[side].name,
            'leader': leader and {'model': leader.model, 'driver': leader.name},
        }
    cameras = {}
    for camera in _unique(robot.cameras.camera_instances, 'name', path).values():
        name = CAMERA_NAMES.get(camera.name, camera.name)
        topic = robot.cameras.common_parameters.color_image_topic_name.replace('{}', camera.name)
        # With no serial, the vendor's bring-up puts any camera under this name.
        cameras[name] = {
            'topic': '/' + topic.lstrip('/') if camera.serial_no else '',
            'arm': next((side for side in arms if name == f'cam_{side}_wrist'), None),
        }
    return kit | {'name': robot.name, 'arms': arms, 'cameras': cameras}


def _unique(entries: list[Any], key: str, path: Path) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for entry in entries:
        if found.setdefault(getattr(entry, key), entry) is not entry:
            raise BadInputError(f'{path}: {key} {getattr(entry, key)!r} is repeated. Change one.')
    return found
