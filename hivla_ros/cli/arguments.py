"""The command line's grammar. It imports nothing heavy, so that `--help` answers at once."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from hivla_ros.contract.errors import BadInputError

ENGINES = ['auto', 'tensorrt', 'openvino', 'onnxruntime', 'torch']


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise BadInputError(f'{message}. See `{self.prog} --help`.')


def _whole(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and len(text) < 20 and lowest <= int(text) <= highest):
            raise argparse.ArgumentTypeError(
                f'{text!r:.30} is not a whole number from {lowest} to {highest}'
            )
        return int(text)

    return parse


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog='hivla', description='Tasks in plain words for a two-armed ALOHA.')
    commands = parser.add_subparsers(dest='command', required=True)

    def command(name: str, about: str, settings: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=about, description=about)
        sub.add_argument('--json', action='store_true', help='end with one line of JSON')
        if settings:
            sub.add_argument(
                '--policy', help='a policy folder, or `expert` for the scripted expert'
            )
            sub.add_argument('--engine', choices=ENGINES, help='what runs the policy')
            sub.add_argument(
                '--settings', type=Path, metavar='FILE', help='a YAML file of settings'
            )
            sub.add_argument(
                '--set', action='append', default=[], metavar='KEY=VALUE', help='one setting'
            )
        return sub

    def on_twin(sub: argparse.ArgumentParser, seed: bool = True) -> argparse.ArgumentParser:
        sub.add_argument('--rig', help='a rig file (default: the twin)')
        sub.add_argument('--scene', help="the twin's scene (default: cups)")
        if seed:
            sub.add_argument('--seed', type=_whole(0, 2**31 - 1), help="places the twin's objects")
        return sub

    run = on_twin(
        command('run', 'Start the graph, do TASK and exit; with no TASK, stay up and take tasks.')
    )
    run.add_argument('task', nargs='?', metavar='TASK')
    run.add_argument(
        '--out', type=Path, help='folder for the video and logs (default: a new one in runs/)'
    )

    evaluate = on_twin(command('eval', 'Measure success rates on the twin.'), seed=False)
    evaluate.add_argument(
        '--suite', required=True, choices=['short', 'long', 'reasoning', 'impossible']
    )
    evaluate.add_argument('--agent', default='best', choices=['best', 'naive', 'flat', 'oracle'])
    evaluate.add_argument('--episodes', type=_whole(1, 100_000), default=20)
    evaluate.add_argument('--first-seed', type=_whole(0, 9_900_000), default=0)
    evaluate.add_argument(
        '--wordings', default='trained', choices=['trained', 'validation', 'unseen']
    )
    evaluate.add_argument('--disturb', choices=['knock', 'blank-images', 'swapped-command'])
    evaluate.add_argument(
        '--delay', type=_whole(0, 2000), default=0, metavar='MS', help='added to each inference'
    )
    evaluate.add_argument(
        '--graph', action='store_true', help='through the ROS graph, in real time'
    )

    train = command(
        'train', 'Train on a LeRobot dataset, or with no DATA on the twin.', settings=False
    )
    train.add_argument('data', nargs='?', type=Path, metavar='DATA')
    train.add_argument('--out', required=True, type=Path, help='a new folder for the result')
    train.add_argument('--model', default='policy', choices=['policy', 'planner', 'detector'])
    train.add_argument('--steps', type=_whole(1, 10_000_000), help="default: the recipe's own")
    train.add_argument('--seed', type=_whole(0, 2**31 - 1), default=0)

    export = command(
        'export', 'Export a policy for an engine, and check that it gives the same actions.'
    )
    export.add_argument('--out', required=True, type=Path, help='a new folder for the result')

    replay = command('replay', 'Run a policy on recorded observations, with no motion.')
    replay.add_argument('data', type=Path, metavar='DATA')

    bench = on_twin(command('bench', 'Run one benchmark.'))
    bench.add_argument('name', choices=['policy', 'loop'])
    bench.add_argument(
        '--seconds', type=_whole(1, 86_400), default=60, help='least length of `loop`'
    )
    return parser
