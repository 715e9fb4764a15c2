"""The grammar of the commands that set up a rig, and record and replay on it."""

from pathlib import Path
from typing import Any

from hivla_ros.cli.grammar import add_command, whole, with_rig


def add_commands(commands: Any) -> None:
    check = with_rig(add_command(commands, 'check', 'Find what is wrong before anything moves.'))
    check.add_argument('--offline', action='store_true', help='check the files alone')
    check.add_argument('--shadow', action='store_const', const=True, help='as for a shadow run')

    calibrate = with_rig(add_command(commands, 'calibrate', 'Measure a real rig, step by step.'))
    calibrate.add_argument('--out', required=True, type=Path, metavar='FILE', help='a new rig file')
    calibrate.add_argument('--only', nargs='+', choices=['cameras', 'grippers', 'bases'])

    park = with_rig(add_command(commands, 'park', 'Lower the arms onto their rests.'))
    park.add_argument('--relax', action='store_true', help='then turn their torque off')

    record = with_rig(add_command(commands, 'record', 'Record teleoperated demonstrations.'))
    record.add_argument('folder', metavar='DIR')
    record.add_argument('--task', help='what the demonstrations show')
    record.add_argument('--subtasks', help='its steps in order, with ; between them')
    record.add_argument('--episodes', type=whole(1, 100_000), help='end after keeping this many')
    record.add_argument(
        '--expert', action='store_true', help="the scripted expert drives the twin's leaders"
    )
    record.add_argument('--suite', default='short', help="the expert's tasks (default: short)")

    replay = with_rig(
        add_command(
            commands,
            'replay',
            'Play an episode through the gate; with --policy, run that on it, with no motion.',
        )
    )
    replay.add_argument('data', type=Path, metavar='DATA')
    replay.add_argument(
        '--episode', type=whole(0, 10**7), help='the number in its name (default: the first)'
    )
