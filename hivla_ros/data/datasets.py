"""Opens a dataset in any of the formats."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data import conventions
from hivla_ros.data.conventions import NO_HINTS, Hints
from hivla_ros.data.episode import Episode
from hivla_ros.data.files import refuse_unfinished
from hivla_ros.data.recording.reader import kept_files, read_episode, set_aside

Format = Literal['lerobot', 'hdf5', 'mcap']
_SUFFIXES: dict[Format, tuple[str, ...]] = {'hdf5': ('.hdf5', '.h5'), 'mcap': ('.mcap',)}


def open_dataset(path: Path, hints: Hints = NO_HINTS) -> list[Episode]:
    """At least one episode, with finite states and actions."""
    episodes = read_episodes(path, hints)
    require_finite(episodes)
    return episodes


def read_episodes(path: Path, hints: Hints = NO_HINTS) -> list[Episode]:
    """As `open_dataset`, but whatever the values are. Only its format's libraries are loaded."""
    kind = format_of(path)
    if kind == 'hdf5':
        from hivla_ros.data.hdf5 import read_files

        episodes = read_files(_unskipped(_files(path, kind), hints), hints)
    elif hints.first_arm or hints.rate or (kind == 'mcap' and hints.grippers):
        raise BadInputError(
            f'{path} says for itself what these options would. Leave out --first-arm and --rate, '
            'and for a recording --grippers.'
        )
    else:
        if kind == 'lerobot':
            from hivla_ros.data.lerobot import read_dataset

            episodes = read_dataset(path, hints)
        else:
            episodes = [read_episode(file) for file in _unskipped(kept_files(path), hints)]
        if hints.colour_order == 'bgr':
            episodes = [conventions.with_colours_swapped(episode) for episode in episodes]
    if hints.task:
        episodes = [conventions.with_task(episode, hints.task) for episode in episodes]
    return episodes


def format_of(path: Path) -> Format:
    if not path.exists():
        raise BadInputError(f'There is no {path}. Check the path.')
    refuse_unfinished(path)
    if (path / 'meta/info.json').is_file():
        return 'lerobot'
    kinds = [kind for kind in _SUFFIXES if _files(path, kind)]
    if len(kinds) == 1:
        return kinds[0]
    if kinds:
        raise BadInputError(f'{path} holds both HDF5 and MCAP files. Put them in two folders.')
    if path.name.endswith('.mcap.open'):
        raise BadInputError(
            f'{path} is being recorded, or was cut short. Once no recorder is running, start one '
            'on its folder, which recovers it.'
        )
    if set_aside(path):
        return 'mcap'  # Its reader says why there is no episode yet.
    if path.suffix == '.arrow' or any(path.glob('*.arrow')) or (path / 'meta_data').is_dir():
        raise BadInputError(
            f'{path} has no meta/info.json and no parquet files. It is in a layout from before '
            'LeRobot v2.0, which cannot be read. Get the dataset in v2.0 or later.'
        )
    raise BadInputError(
        f'{path} is not a dataset: it has no meta/info.json, .hdf5 or .mcap. Give the top folder '
        'of a LeRobot dataset, a folder of episodes, or one episode.'
    )


def _files(path: Path, kind: Format) -> list[Path]:
    """With episode_10 after episode_9, and without the hidden files that macOS adds."""
    found = [
        file
        for file in (path.iterdir() if path.is_dir() else [path])
        if file.suffix.lower() in _SUFFIXES[kind] and not file.name.startswith('.')
    ]
    return sorted(found, key=lambda file: re.sub(r'\d+', lambda n: n[0].zfill(20), file.name))


def _unskipped(files: Sequence[Path], hints: Hints) -> list[Path]:
    return hints.unskipped([(file.stem, file) for file in files])


def first_non_finite(episode: Episode) -> str | None:
    for kind, values in (('state', episode.states), ('action', episode.actions)):
        if not np.isfinite(values).all():
            frame, column = np.argwhere(~np.isfinite(values))[0]
            return f'The {kind} of {episode.joints[column]} is not finite at frame {frame}'
    return None


def require_finite(episodes: Sequence[Episode]) -> None:
    for episode in episodes:
        if problem := first_non_finite(episode):
            raise BadInputError(
                f'{problem} of {episode.name}. Leave it out, with `hivla data convert --skip`.'
            )


def differences(episode: Episode, first: Episode) -> list[str]:
    """What keeps two episodes from being trained on together."""
    return [
        f'{name.replace("_", " ")} ({getattr(episode, name)}, not {getattr(first, name)})'
        for name in ('joints', 'cameras', 'rate', 'gripper_convention')
        if getattr(episode, name) != getattr(first, name)
    ]


def made_alike(episodes: Sequence[Episode]) -> list[Episode]:
    """All in the joint order of the first."""
    first = episodes[0]
    ordered = [conventions.in_joint_order(episode, first.joints) for episode in episodes]
    for episode in ordered:
        if found := differences(episode, first):
            raise BadInputError(
                f'{episode.name} differs from {first.name} in its {found[0]}. Keep them apart.'
            )
    return ordered
