"""The options that subcommands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any


def whole(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and len(text) < 20 and lowest <= int(text) <= highest):
            raise argparse.ArgumentTypeError(
                f'{text!r:.30} is not a whole number from {lowest} to {highest}'
            )
        return int(text)

    return parse


def add_command(
    commands: Any, name: str, about: str, settings: bool = True
) -> argparse.ArgumentParser:
    sub: argparse.ArgumentParser = commands.add_parser(name, help=about, description=about)
    sub.add_argument('--json', action='store_true', help='end with one line of JSON')
    if settings:
        sub.add_argument('--policy', help='a policy folder or server, or `expert` on the twin')
        sub.add_argument('--engine', help='auto, tensorrt, openvino, onnxruntime or torch')
        with_values(sub)
    return sub


def with_values(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
    sub.add_argument('--settings', type=Path, metavar='FILE', help='a YAML file of settings')
    sub.add_argument('--set', action='append', default=[], metavar='KEY=VALUE', help='one setting')
    return sub


def with_rig(sub: argparse.ArgumentParser, seed: bool = True) -> argparse.ArgumentParser:
    sub.add_argument('--rig', help='a rig file (default: the twin)')
    sub.add_argument('--scene', help='cups (the default), dining, fruit, nesting, or a scene file')
    if seed:
        sub.add_argument('--seed', type=whole(0, 2**31 - 1), help="places the twin's objects")
    return sub
