"""The grammar of `hivla video`."""

from pathlib import Path
from typing import Any

from hivla_ros.cli.grammar import add_command


def add_commands(commands: Any) -> None:
    about = "Draw a recorded episode as the dashboard's panel, into a video."
    video = add_command(commands, 'video', about, settings=False)
    video.add_argument('episode', type=Path, metavar='EPISODE', help="a recorder's .mcap file")
    video.add_argument('--out', required=True, type=Path, metavar='FILE', help='a new .mp4 file')
