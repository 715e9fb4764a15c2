"""The grammar of `hivla data`."""

from typing import Any


def add_commands(commands: Any) -> None:
    del commands
