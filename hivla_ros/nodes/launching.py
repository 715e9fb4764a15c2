"""Turns a plan into launch actions. Only the launch files import this.

`ros2 launch` runs on the system's Python, which lacks our requirements. So the plan comes from the
`launch_plan` program, whose interpreter is the one that built the package.
"""

import functools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, EmitEvent, ExecuteProcess, OpaqueFunction
from launch.events.process import ShutdownProcess
from launch.logging import launch_config
from launch_ros.substitutions import ExecutableInPackage

from hivla_ros.contract.errors import BadInputError
from hivla_ros.nodes.launch_arguments import ARGUMENTS, refuse_unknown
from launch import LaunchContext, LaunchDescription

Actions = Callable[[LaunchContext, dict[str, Any]], list[Any]]


def describe(file: str, actions: Actions) -> LaunchDescription:
    """The file's arguments, and then the `actions` for its plan."""
    declared = [
        DeclareLaunchArgument(
            name, default_value=given.default, description=given.description, choices=given.choices
        )
        for name, given in ARGUMENTS[file].items()
    ]
    start = OpaqueFunction(function=lambda context: actions(context, _plan(file, context)))
    return LaunchDescription([*declared, start])


def start_graph(context: LaunchContext, plan: dict[str, Any]) -> list[Any]:
    processes: list[Any] = []

    def end_the_rest(*_: Any) -> Any:
        # Not `Shutdown`: a launch file that includes ours may hold the drivers too.
        ours = ShutdownProcess(process_matcher=processes.__contains__)
        return None if context.is_shutdown else EmitEvent(event=ours)

    process = functools.partial(ExecuteProcess, env=plan['environment'], respawn=False)
    graph = process(name='hivla', cmd=plan['command'], output='both', on_exit=end_the_rest)
    processes.append(graph)
    if plan['rviz']:
        rviz = [ExecutableInPackage('rviz2', 'rviz2'), *plan['rviz']]
        processes.insert(0, process(name='rviz2', cmd=rviz, output='log'))
    return processes


def _plan(file: str, context: LaunchContext) -> dict[str, Any]:
    # When another launch file includes this one, the command line's arguments are that file's.
    if f'{file}.launch.py' in (Path(word).name for word in sys.argv):
        refuse_unknown(file, context.argv)
    arguments = {name: context.launch_configurations[name] for name in ARGUMENTS[file]}
    folder = tempfile.mkdtemp(prefix=f'{file}-', dir=launch_config.log_dir)
    program = ExecutableInPackage('launch_plan', 'hivla_ros').perform(context)
    done = subprocess.run([program, file, folder, json.dumps(arguments)], stdout=subprocess.PIPE)
    if not done.stdout:
        raise BadInputError(
            f"{program} failed, as shown above. Build the package with your virtual environment's "
            '`python -m colcon build`.'
        )
    plan: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    if 'error' in plan:
        raise BadInputError(plan['error'])
    return plan
