"""The arm drivers alone, in a terminal of their own: a driver that stops drops its arm."""

from typing import Any

from interbotix_xs_modules.xs_launch import (
    declare_interbotix_xsarm_robot_description_launch_arguments,
)
from launch.actions import GroupAction, IncludeLaunchDescription, LogInfo
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from hivla_ros.nodes.launching import describe
from launch import LaunchContext, LaunchDescription

_GRAVITY = 'interbotix_gravity_compensation'


def generate_launch_description() -> LaunchDescription:
    return describe('bringup', _start_drivers)


def _start_drivers(context: LaunchContext, plan: dict[str, Any]) -> list[Any]:
    def shared(package: str, *path: str) -> str:
        # Looked up now, so that a missing package is found before any driver starts.
        return PathJoinSubstitution([FindPackageShare(package), *path]).perform(context)

    control = shared('interbotix_xsarm_control', 'launch', 'xsarm_control.launch.py')
    actions = [LogInfo(msg='Park the arms before you end this launch: they fall as it ends.')]
    for arm in plan['arms']:
        arguments = declare_interbotix_xsarm_robot_description_launch_arguments(
            use_world_frame='false'
        )
        include = IncludeLaunchDescription(
            PythonLaunchDescriptionSource(control), launch_arguments=arm['control'].items()
        )
        # A scope of its own, or the next arm would get this one's motor configuration.
        actions.append(
            GroupAction(
                [*arguments, include], forwarding=False, launch_configurations=arm['control']
            )
        )
        if arm['compensate']:
            specs = plan['motor_specs'] or shared(_GRAVITY, 'config', 'motor_specs_example.yaml')
            actions.append(
                Node(
                    package=_GRAVITY,
                    executable=_GRAVITY,
                    name='gravity_compensation',
                    namespace=arm['control']['robot_name'],
                    parameters=[{'motor_specs': specs}],
                    output='screen',
                )
            )
    return actions
