"""Turns the options that subcommands share into settings and folders."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import read_file
from hivla_ros.contract.settings import Settings, make_settings

_FLAGS = {
    'rig': 'rig',
    'scene': 'scene',
    'seed': 'seed',
    'policy': 'policy',
    'shadow': 'shadow',
    'record': 'recorder.folder',
    'engine': 'controller.engine',
}


def given_values(args: argparse.Namespace) -> tuple[dict[str, Any], dict[str, str]]:
    """Those of the `--settings` file, and those of `--set`."""
    from_file = (read_file(args.settings) or {}) if args.settings else {}
    if not isinstance(from_file, dict):
        raise BadInputError(f'{args.settings} must hold `key: value` lines.')
    if bare := [pair for pair in args.set if '=' not in pair]:
        raise BadInputError(f'--set {bare[0]} has no value. Write it as KEY=VALUE.')
    pairs = (pair.split('=', 1) for pair in args.set)
    return from_file, {key.strip(): value.strip() for key, value in pairs}


def settings_from(args: argparse.Namespace) -> Settings:
    """The file first, then `--set`, then the named flags."""
    flags = {
        key: value
        for flag, key in _FLAGS.items()
        if (value := getattr(args, flag, None)) is not None
    }
    return make_settings(*given_values(args), flags)


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Never overwrites, and leaves no empty folder behind a failure."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise BadInputError(
            f'{path} already exists. Name a new folder, so that nothing is overwritten.'
        )
    made = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield path
    finally:
        if made and not any(path.iterdir()):
            path.rmdir()
