"""The grammar of the commands that export and serve policies."""

import argparse
import re
from pathlib import Path
from typing import Any

from hivla_ros.cli.grammar import add_command, whole


def _radians(text: str) -> float:
    if not (re.fullmatch(r'\d?\.\d{1,9}', text) and 0 < float(text) <= 0.05):
        raise argparse.ArgumentTypeError(f'{text!r:.30} is not a number above 0 and up to 0.05')
    return float(text)


def add_commands(commands: Any) -> None:
    export = add_command(
        commands,
        'export',
        'Export a policy for an engine, and check that it gives the same actions.',
    )
    export.add_argument('--out', required=True, type=Path, help='a new folder for the result')
    export.add_argument('--rig', help='the rig that it is for (default: the twin)')
    export.add_argument('--data', type=Path, help='your episodes, to calibrate and compare on')
    export.add_argument(
        '--precision',
        default='auto',
        choices=['auto', 'fp32', 'fp16', 'bf16', 'int8'],
        help='auto: with --data, the lowest for each graph or block within the tolerance',
    )
    export.add_argument(
        '--tolerance', type=_radians, default=0.01, metavar='RAD', help='default: 0.01'
    )
    export.add_argument(
        '--frames',
        type=whole(2, 256),
        default=16,
        help='to compare on; twice as many others calibrate and choose (default: 16)',
    )

    serve = add_command(commands, 'serve', "Offer a policy over openpi's websocket protocol.")
    serve.add_argument('--rig', help='the rig that it is for (default: the twin)')
    serve.add_argument('--host', default='127.0.0.1', help='default: this machine only')
    serve.add_argument('--port', type=whole(0, 65535), default=8000, help='0 takes a free one')
    serve.add_argument(
        '--gripper',
        default='ros1',
        metavar='UNITS',
        help="gripper units on the wire (default: ros1, as openpi's ALOHA client has)",
    )
