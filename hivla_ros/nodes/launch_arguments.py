"""The launch files' arguments. `ros2 launch` imports this with the system's Python."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.topics import NAMESPACE


class Argument(NamedTuple):
    default: str
    description: str
    choices: Sequence[str] | None = None


_SWITCH = ('true', 'false')
_LEVELS = ('debug', 'info', 'warn', 'error', 'fatal')
_RIG = 'A rig file, or the name of a shipped one.'
_UNLESS = 'Left out, it comes from the settings file'
_SIM_TIME = Argument('false', "Set the nodes' use_sim_time. Real arms refuse it.", _SWITCH)
_GRAPH = {
    'rig': Argument('', f'{_RIG} {_UNLESS}, or is the twin.'),
    'settings': Argument('', 'A YAML file of settings. The other arguments override it.'),
    'shadow': Argument('', f'`true` sends nothing to the motors. {_UNLESS}, or is false.'),
    'namespace': Argument(NAMESPACE, "The namespace of the graph's nodes, topics and services."),
    'use_sim_time': _SIM_TIME,
    'log_level': Argument('info', "The level of the nodes' ROS loggers.", _LEVELS),
    'rviz': Argument('false', 'Open rviz2 on the dashboard.', _SWITCH),
}
ARGUMENTS = {
    'hivla': _GRAPH
    | {
        'policy': Argument(
            '', f'A policy folder or server, or `expert`. {_UNLESS}, or is the shipped one.'
        ),
        'folder': Argument('', 'Record each task as an episode in this folder.'),
    },
    'record': _GRAPH
    | {
        'folder': Argument('', 'Where episodes go. Give it here or in the settings file.'),
        'task': Argument('', 'What the demonstrations show, in plain words.'),
    },
    'bringup': {
        'rig': Argument('stationary', _RIG),
        'leaders': Argument('true', "Start the leaders' drivers as well.", _SWITCH),
        'gravity_compensation': Argument(
            'true', 'Start its node for each real leader. It is off until asked.', _SWITCH
        ),
        'motor_specs': Argument('', "Gravity compensation's tuning. Left out, it is Interbotix's."),
        'load_configs': Argument('true', "Write the servos' EEPROM at start.", _SWITCH),
        'use_sim': Argument('false', "Start Interbotix's simulated drivers instead.", _SWITCH),
        'use_sim_time': _SIM_TIME,
        'log_level': Argument('info', "The level of the drivers' logs.", _LEVELS),
    },
}
_LAUNCHS_OWN = ('emulate_tty', 'sigterm_timeout', 'sigkill_timeout')


def refuse_unknown(file: str, words: Sequence[str]) -> None:
    """Launch itself ignores them, so `shadw:=true` would move the arms."""
    known = list(ARGUMENTS[file])
    for name in (word.partition(':=')[0] for word in words):
        if name not in (*known, *_LAUNCHS_OWN):
            close = difflib.get_close_matches(name, known, n=1)
            advice = f'Did you mean {close[0]!r}?' if close else f'Known: {", ".join(known)}.'
            raise BadInputError(f'{file}.launch.py has no argument {name!r:.60}. {advice}')
