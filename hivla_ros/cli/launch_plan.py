"""`launch_plan FILE FOLDER ARGUMENTS`: checks a launch file's input, and prints what to start."""

import argparse
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from hivla_ros.cli import supervise
from hivla_ros.cli.main import set_up_process
from hivla_ros.cli.options import settings_from
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.schema import read_file
from hivla_ros.contract.settings import Settings
from hivla_ros.dashboard.controls import Job
from hivla_ros.dashboard.rviz_files import rviz_config
from hivla_ros.nodes import drivers, middleware
from hivla_ros.rig.files import load_rig

_SETTINGS = {
    'rig': 'rig',
    'policy': 'policy',
    'shadow': 'shadow',
    'folder': 'recorder.folder',
    'task': 'recorder.task',
}
_NO_SIM_TIME = 'Real arms do not run on simulated time. Leave use_sim_time out.'


def plan_graph(job: Job, arguments: dict[str, str], folder: Path) -> dict[str, Any]:
    from hivla_ros.nodes.session import check_inputs  # The drivers need none of its imports.

    settings, namespace = _settings(arguments), _namespace(arguments['namespace'])
    rig = load_rig(settings.rig)
    if rig.hardware and arguments['use_sim_time'] == 'true':
        raise BadInputError(_NO_SIM_TIME)
    if job == 'record' and not settings.recorder.folder:
        raise BadInputError('Say where the episodes go, with folder:=DIR.')
    middleware.claim_domain().close()  # Before any model is fetched.
    check_inputs(settings, job)
    middleware.reach(settings.network.planner_host if job == 'autonomy' else '', folder)
    (folder / supervise.SETTINGS_FILE).write_text(settings.model_dump_json(), encoding='utf-8')
    ros = ['-r', f'__ns:={namespace}', '-p', f'use_sim_time:={arguments["use_sim_time"]}']
    command = [sys.executable, '-m', supervise.__name__, job, str(folder), namespace, *ros]
    command += ['--log-level', arguments['log_level']]
    rviz = None
    if arguments['rviz'] == 'true':
        view = folder / f'{job}.rviz'
        view.write_text(rviz_config(job, rig, namespace), encoding='utf-8')
        rviz = ['-d', str(view), '--ros-args', *ros]
    return {'command': command, 'rviz': rviz, 'environment': dict(os.environ)}


def plan_drivers(arguments: dict[str, str], folder: Path) -> dict[str, Any]:
    simulated = arguments['use_sim'] == 'true'
    needed = drivers.drivers_of(load_rig(arguments['rig']), arguments['leaders'] == 'true')
    if arguments['use_sim_time'] == 'true' and not simulated:
        raise BadInputError(_NO_SIM_TIME)
    if specs := arguments['motor_specs']:
        specs = str(Path(specs).expanduser().absolute())
        read_file(Path(specs))
    needed = drivers.to_start(needed, simulated)
    compensate = arguments['gravity_compensation'] == 'true' and not simulated
    arms = []
    for driver in needed:
        modes = folder / f'{driver.port.name}.yaml'
        modes.write_text(driver.mode_file, encoding='utf-8')
        control = {
            'robot_name': driver.name,
            'robot_model': driver.model,
            'mode_configs': str(modes),
            'use_rviz': 'false',
            'xs_driver_logging_level': arguments['log_level'].upper(),
        } | {key: arguments[key] for key in ('load_configs', 'use_sim', 'use_sim_time')}
        arms.append({'control': control, 'compensate': compensate and driver.is_leader})
    return {'arms': arms, 'motor_specs': specs}


def _settings(arguments: dict[str, str]) -> Settings:
    pairs = [f'{key}={arguments[name]}' for name, key in _SETTINGS.items() if arguments.get(name)]
    file = Path(arguments['settings']).expanduser() if arguments['settings'] else None
    return settings_from(argparse.Namespace(settings=file, set=pairs))


def _namespace(text: str) -> str:
    namespace = '/' + text.removeprefix('/').removesuffix('/')
    if len(namespace) > 100 or not re.fullmatch(r'/|(/[A-Za-z]\w*)+', namespace, re.ASCII):
        raise BadInputError(
            f'namespace is {text!r:.60}. Give up to 100 letters, digits and underscores, '
            'with a letter first and after each `/`.'
        )
    if namespace == '/sim':
        raise BadInputError("namespace is '/sim', where the twin's own topics are. Choose another.")
    return namespace


def main() -> None:
    file, folder, arguments = sys.argv[1], Path(sys.argv[2]), json.loads(sys.argv[3])
    set_up_process()
    try:
        if file == 'bringup':
            plan = plan_drivers(arguments, folder)
        else:
            plan = plan_graph('record' if file == 'record' else 'autonomy', arguments, folder)
    except (HivlaError, OSError) as error:
        plan = {'error': str(error)}
    print(json.dumps(plan))
