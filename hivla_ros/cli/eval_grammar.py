"""The grammar of `hivla eval`."""

from pathlib import Path
from typing import Any

from hivla_ros.cli.grammar import add_command, whole, with_rig


def add_commands(commands: Any) -> None:
    about = 'Measure success rates, and compare variants: on the twin, or blind on a real rig.'
    evaluate = with_rig(add_command(commands, 'eval', about), seed=False)
    evaluate.add_argument(
        '--suite', action='append', help='short, long, reasoning or another; may be repeated'
    )
    evaluate.add_argument('--agent', choices=['best', 'naive', 'flat', 'oracle'])
    evaluate.add_argument(
        '--episodes', type=whole(1, 100_000), help='for each suite and variant (default: 20)'
    )
    evaluate.add_argument('--first-seed', type=whole(0, 9_900_000), help='(default: 0)')
    evaluate.add_argument('--wordings', help='trained (the default), validation, unseen or retired')
    evaluate.add_argument(
        '--disturb',
        choices=[
            'knock',
            'blank-images',
            'swapped-command',
            'lighting',
            'camera-pose',
            'distractors',
        ],
    )
    evaluate.add_argument(
        '--delay', type=whole(0, 2000), metavar='MS', help='added to each inference'
    )
    mode = evaluate.add_mutually_exclusive_group()
    mode.add_argument('--graph', action='store_true', help='through the ROS graph, in real time')
    mode.add_argument('--blind', action='store_true', help='shuffled trials that you judge')
    evaluate.add_argument('--task', action='append', help='for --blind; may be repeated')

    sweep = evaluate.add_argument_group('sweeps')
    sweep.add_argument('--sweep', metavar='FILE', help='a sweep file, or `study`')
    sweep.add_argument(
        '--vary', action='append', default=[], metavar='KEY=A,B', help='a variant for each value'
    )
    sweep.add_argument(
        '--variant',
        action='append',
        default=[],
        nargs='+',
        metavar=('NAME', 'KEY=VALUE'),
        help='one variant, with any number of changes',
    )
    sweep.add_argument(
        '--skip', action='append', default=[], metavar='NAME', help='variants to leave out; takes *'
    )
    sweep.add_argument(
        '--out', type=Path, metavar='DIR', help='for the report; name it again to resume'
    )
    sweep.add_argument(
        '--videos',
        type=whole(0, 1000),
        default=3,
        metavar='N',
        help='failures filmed for each variant (default: 3)',
    )
    sweep.add_argument(
        '--workers', type=whole(1, 1024), metavar='N', help='processes (default: 1; on Ray, all)'
    )
    sweep.add_argument('--ray', metavar='HOST:PORT', help='run on this Ray cluster')
