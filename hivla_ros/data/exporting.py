"""Writes episodes in any of the formats."""

import functools
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data import conventions
from hivla_ros.data.conventions import Grippers, aloha_joints
from hivla_ros.data.datasets import made_alike, require_finite
from hivla_ros.data.episode import Episode
from hivla_ros.data.files import staged_folder
from hivla_ros.data.pictures import Footage, decoding
from hivla_ros.data.workers import Workers
from hivla_ros.rig.gripper_scales import SCALES

_VERSIONS = {'lerobot': 'v3.0', 'lerobot-v2.1': 'v2.1'}
_FOLD_MARGIN = 0.15


def export(
    episodes: Sequence[Episode],
    out: Path,
    to: str = 'lerobot',
    *,
    grippers: Grippers | None = None,
    compress: bool = False,
    pad: bool = True,
    language_column: bool = False,
) -> list[str]:
    """Writes the new folder `out`, whole or not at all. Returns what was changed or left out.

    `to` is lerobot, lerobot-v2.1, hdf5 or mcap.
    """
    if not episodes:
        raise BadInputError('There is no episode to write. Skip fewer.')
    require_finite(episodes)
    episodes = made_alike(episodes)
    remarks: list[str] = []
    if odd := [name for name in episodes[0].cameras if not re.fullmatch(r'\w[\w.\- ]{,99}', name)]:
        raise BadInputError(f'The camera name {odd[0]!r} cannot name a file. Rename it.')
    grippers = _scale_for(episodes, to, grippers, remarks)
    sides = ('right', 'left') if (to, grippers) == ('hdf5', '2.0') else ('left', 'right')
    if to in _VERSIONS:
        episodes = _with_shared_arrays(episodes, remarks)
    # The stored angles are in the order of the stored joints, so the order comes first.
    episodes = [conventions.in_joint_order(one, aloha_joints(*sides)) for one in episodes]
    episodes = [conventions.to_scale(episode, grippers) for episode in episodes]
    with staged_folder(out) as folder:
        if to == 'hdf5':
            from hivla_ros.data.hdf5_writer import write_files

            write_files(episodes, folder, grippers, compress, pad)
        elif to == 'mcap':
            _write_recording(episodes, folder)
        else:
            from hivla_ros.data.lerobot_writer import LeRobotWriter

            LeRobotWriter(episodes, folder, _VERSIONS[to], language_column).write(grippers)
    if to == 'hdf5' and pad and len(lengths := set(map(len, episodes))) > 1:
        remarks.append(
            f'ACT needs episodes of one length, so each holds its last frame up to {max(lengths)}. '
            'See --no-padding.'
        )
    if to == 'hdf5' and any(episode.velocities is None for episode in episodes):
        remarks.append('No velocities were recorded, so qvel is the change in qpos.')
    return remarks


def _scale_for(
    episodes: Sequence[Episode], to: str, asked: Grippers | None, remarks: list[str]
) -> Grippers:
    first = episodes[0]
    columns = conventions.gripper_columns(first)
    if first.gripper_convention == 'as_recorded' or not columns:
        if asked:
            raise BadInputError(
                f"The scale of the source's grippers is not known, so they cannot become {asked}. "
                'Name it with --grippers.'
            )
        remarks.append('The grippers were copied as they are, since their scale is not known.')
        return first.gripper_convention
    is_ros1 = all(stops == SCALES['ros1'].stops for stops in first.gripper_stops.values())
    usual: dict[str, Grippers] = {
        'lerobot-v2.1': 'ros1',
        'hdf5': 'ros1' if first.gripper_stops and is_ros1 else 'main',
    }
    grippers = asked or usual.get(to, 'servo_angle')
    if grippers in SCALES:
        remarks.append(f"The grippers are on ALOHA's {grippers} scale. See --out-grippers.")
        widest = max(float(episode.states[:, columns].max()) for episode in episodes)
        if SCALES[grippers].linkage and widest > np.pi / 2 + _FOLD_MARGIN:
            remarks.append(
                f'A gripper opens to {widest:.2f} rad, but on that scale its state falls again '
                'past 1.57. Use --rig stationary to fit it to the usual end stops.'
            )
    return grippers


def _with_shared_arrays(episodes: Sequence[Episode], remarks: list[str]) -> list[Episode]:
    """LeRobot has one set of columns for all episodes."""
    changes: list[dict[str, Any]] = [{} for _ in episodes]
    left_out = []
    for field in ('by_human', 'velocities', 'efforts'):
        if len({getattr(episode, field) is None for episode in episodes}) > 1:
            left_out.append(field)
            changes = [change | {field: None} for change in changes]
    for field in ('capture_times', 'extras'):
        arrays = [getattr(episode, field) for episode in episodes]
        kinds = [{(name, v.shape[1:], v.dtype) for name, v in one.items()} for one in arrays]
        odd = {name for name, _, _ in set.union(*kinds) - set.intersection(*kinds)}
        left_out += [f'{name} (in {field})' for name in sorted(odd)]
        for change, one in zip(changes, arrays, strict=True):
            change[field] = {name: values for name, values in one.items() if name not in odd}
    remarks += [f'{name} was left out, since not all episodes have it alike.' for name in left_out]
    return [replace(one, **change) for one, change in zip(episodes, changes, strict=True)]


def _write_recording(episodes: Sequence[Episode], folder: Path) -> None:
    from hivla_ros.data.recording.importing import write_episode

    workers = Workers(episodes)

    def write(index: int) -> None:
        episode = episodes[index]
        counted = {c: functools.partial(workers.pictures, episode, c) for c in episode.cameras}
        path = folder / f'episode_{index:06d}.mcap'
        with decoding(episode.name):
            write_episode(replace(episode, frames=Footage(counted)), path)

    workers.map(write, range(len(episodes)))
