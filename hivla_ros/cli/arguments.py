"""The command line's grammar. It imports nothing heavy, so that `--help` answers at once."""

import argparse
import functools
from pathlib import Path
from typing import Any, NoReturn

from hivla_ros.cli import (
    data_grammar,
    eval_grammar,
    label_grammar,
    policy_grammar,
    rig_grammar,
    video_grammar,
)
from hivla_ros.cli.grammar import add_command, whole, with_rig, with_values
from hivla_ros.contract.errors import BadInputError


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise BadInputError(f'{message}. See `{self.prog} --help`.')


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog='hivla', description='Tasks in plain words for a two-armed ALOHA.')
    commands = parser.add_subparsers(dest='command', required=True)

    command = functools.partial(add_command, commands)

    run = with_rig(
        command('run', 'Start the graph, do TASK and exit; with no TASK, stay up and take tasks.')
    )
    run.add_argument('task', nargs='?', metavar='TASK')
    run.add_argument(
        '--out', type=Path, help='folder for the video and logs (default: a new one in runs/)'
    )

    run.add_argument(
        '--shadow', action='store_const', const=True, help='send nothing to the motors'
    )
    run.add_argument('--record', metavar='DIR', help='record each task as an episode in DIR')

    train = command(
        'train', 'Train on recorded episodes, or with no DATA on the twin.', settings=False
    )
    train.add_argument('data', nargs='?', type=Path, metavar='DATA')
    train.add_argument('--out', required=True, type=Path, help='a new folder for the result')
    train.add_argument('--model', default='policy', choices=['policy', 'planner', 'detector'])
    train.add_argument(
        '--scene',
        action='append',
        help='with no DATA, a scene of the twin; repeat it for more (default: all shipped ones)',
    )
    train.add_argument('--steps', type=whole(1, 10_000_000), help="default: the recipe's own")
    train.add_argument(
        '--prefix', action='store_true', help='also learn to go on from committed actions'
    )
    train.add_argument('--seed', type=whole(0, 2**31 - 1), default=0)
    train.add_argument('--resume', action='store_true', help='go on with the run in --out')
    train.add_argument(
        '--checkpoint-seconds', type=whole(0, 86_400), default=120, metavar='S', help='default: 120'
    )
    with_values(train)

    eval_grammar.add_commands(commands)
    label_grammar.add_commands(commands)
    rig_grammar.add_commands(commands)
    policy_grammar.add_commands(commands)
    data_grammar.add_commands(commands)
    video_grammar.add_commands(commands)

    bench = with_rig(command('bench', 'Run one benchmark.'))
    bench.add_argument(
        'name',
        choices=[
            'policy',
            'loop',
            'gate',
            'faults',
            'record',
            'dashboard',
            'act',
            'smolvla',
            'execution',
            'gym',
            'train',
            'ablation',
            'labels',
            'planner',
            'detector',
            'commands',
            'nodes',
            'serve',
            'soak',
        ],
    )
    bench.add_argument(
        '--seconds', type=whole(1, 86_400), default=60, help='least length of a timed run'
    )
    return parser
