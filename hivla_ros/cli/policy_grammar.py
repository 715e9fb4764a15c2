"""The grammar of the commands that export and serve policies."""

from pathlib import Path
from typing import Any

from hivla_ros.cli.grammar import add_command, whole


def add_commands(commands: Any) -> None:
    export = add_command(
        commands,
        'export',
        'Export a policy for an engine, and check that it gives the same actions.',
    )
    export.add_argument('--out', required=True, type=Path, help='a new folder for the result')

    serve = add_command(commands, 'serve', "Offer a policy over openpi's websocket protocol.")
    serve.add_argument('--rig', help='the rig that it is for (default: the twin)')
    serve.add_argument('--host', default='127.0.0.1', help='default: this machine only')
    serve.add_argument('--port', type=whole(0, 65535), default=8000, help='0 takes a free one')
    serve.add_argument(
        '--gripper',
        default='aloha_ros1',
        metavar='UNITS',
        help="gripper units on the wire (default: aloha_ros1, as openpi's ALOHA client has)",
    )
