"""The grammar of the commands that export and serve policies."""

from pathlib import Path
from typing import Any

from hivla_ros.cli.grammar import add_command


def add_commands(commands: Any) -> None:
    export = add_command(
        commands,
        'export',
        'Export a policy for an engine, and check that it gives the same actions.',
    )
    export.add_argument('--out', required=True, type=Path, help='a new folder for the result')
