"""Reads ALOHA's HDF5 episodes: those of the ROS 1, `main` and 2.0 stacks, raw or compressed."""

import functools
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import h5py
import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.schema import validate
from hivla_ros.data import conventions, limits
from hivla_ros.data.conventions import Grippers, Hints, aloha_joints
from hivla_ros.data.episode import Episode
from hivla_ros.data.files import reading
from hivla_ros.data.limits import MAX_WIDTH, Allowance, require_at_most
from hivla_ros.data.notes import HDF5_NOTES, SUBTASK_INDEX, Hdf5Notes, split_side_arrays
from hivla_ros.data.pictures import Footage, Picture, as_rgb, jpeg_size, require_whole
from hivla_ros.rig.files import CAMERA_NAMES

IMAGES, ACTION, COMMAND_INDEX = 'observations/images/', 'action', 'command_index'
QPOS, QVEL, EFFORT = 'observations/qpos', 'observations/qvel', 'observations/effort'
_RATE = 50.0
MAX_VALUES, MAX_BLOCK_BYTES, MAX_ENTRIES = 1 << 25, 1 << 27, 1000
"""A block is what must be read whole: a picture, or a compressed chunk."""
MAX_PICTURE_RATIO = 2000
"""Of a camera's pictures to the whole file. Deflate reaches about 1000, on a blank picture."""
# The 2.0 stack stores a gripper's state as 41 to 113, the others as about 0 to 1.
_LEAST_2_0_STATE = 10


def read_files(paths: Sequence[Path], hints: Hints) -> list[Episode]:
    allowance = Allowance()
    stored = [_read(path, hints, allowance) for path in paths]
    alike = defaultdict(list)
    for episode, candidates, is_known in stored:
        if not is_known:
            alike[candidates, len(episode.joints)].append(episode)
    # One episode may never move a gripper, so the scale is judged on all that are alike.
    guesses = {key: conventions.likeliest_scale(group, key[0]) for key, group in alike.items()}
    episodes = []
    for episode, candidates, is_known in stored:
        grippers = candidates[0] if is_known else guesses[candidates, len(episode.joints)]
        if not is_known and grippers != 'as_recorded':
            guess = f"The grippers are taken to be on ALOHA's {grippers} scale; see --grippers."
            episode = replace(episode, warnings=[*episode.warnings, guess])
        angles = conventions.from_scale(episode, grippers)
        episodes.append(conventions.in_joint_order(angles, aloha_joints('left', 'right')))
    return episodes


def _open(path: Path) -> Any:
    return h5py.File(path, 'r', locking=False)


def _read(
    path: Path, hints: Hints, allowance: Allowance
) -> tuple[Episode, tuple[Grippers, ...], bool]:
    """The episode as stored, the gripper scales that it may be on, and whether that is certain."""
    with reading(path), _open(path) as file:
        entries, warnings = _datasets(file), []
        notes = None
        if HDF5_NOTES in file.attrs:
            notes = validate(Hdf5Notes, json.loads(file.attrs[HDF5_NOTES]), str(path))
        if missing := [name for name in (ACTION, QPOS) if name not in entries]:
            raise ValueError(f'it lacks /{missing[0]}, so it is not an ALOHA episode')
        shape = entries[ACTION].shape
        if len(shape) != 2 or 0 in shape:
            raise ValueError(f'/action has shape {shape}')
        _require_modest(path, entries, shape, allowance)
        count = min(notes.frames, shape[0]) if notes else shape[0]
        actions, states = (_matrix(entries, name, shape)[:count] for name in (ACTION, QPOS))
        velocities, efforts = (
            _matrix(entries, name, shape)[:count] if name in entries else None
            for name in (QVEL, EFFORT)
        )
        images = {
            name.removeprefix(IMAGES): entry
            for name, entry in entries.items()
            if name.startswith(IMAGES) and _is_colour(entry)
        }
        used = {ACTION, QPOS, QVEL, EFFORT, 'compress_len', *(IMAGES + name for name in images)}
        arrays = {}
        for name, entry in entries.items():
            if name not in used and _is_column(entry, shape[0]):
                arrays[name.replace('/', '.')] = entry[:count]
            elif name not in used:
                warnings.append(f'/{name} was left out.')
        require_at_most(len(images), limits.MAX_CAMERAS, 'cameras')
        sizes, sources = {}, {}
        for name, entry in images.items():
            order = hints.colour_order or (notes.colour_order if notes else None)
            if not order and entry.ndim < 4:
                order = 'bgr'
                warnings.append(
                    'Red and blue are taken to be swapped, as ALOHA compresses them. Check with '
                    '`hivla data review`; see --colour-order.'
                )
            camera = CAMERA_NAMES.get(name, name)
            sizes[camera] = limits.require_size(*_picture_size(name, entry, shape[0]))
            sources[camera] = functools.partial(
                _pictures, path, name, count, sizes[camera], order == 'bgr'
            )
        has_2_0_scale = shape[1] % 7 == 0 and np.median(states[:, 6::7]) > _LEAST_2_0_STATE
        is_2_0 = has_2_0_scale or hints.grippers == '2.0' or any(n in CAMERA_NAMES for n in images)
        joints = _joints(shape[1], notes, hints, is_2_0, list(sizes), warnings)
        simulated = bool(file.attrs.get('sim', False))
        candidates: tuple[Grippers, ...] = (
            ('main', 'ros1') if 'compress' in file.attrs else ('ros1',)
        )
        if simulated or has_2_0_scale:
            candidates = () if simulated else ('2.0',)
        if known := hints.grippers or (notes.grippers if notes else None):
            candidates = (known,)
        task = notes.task if notes else path.resolve().parent.name.replace('_', ' ')
        tasks, subtasks = [task] * count, None
        if notes:
            tasks = [notes.commands[k] for k in arrays.pop(COMMAND_INDEX).tolist()]
            if notes.subtasks:
                subtasks = [notes.subtasks[k] for k in arrays.pop(SUBTASK_INDEX).tolist()]
        elif not hints.task:
            warnings.append("There is no task text, so the folder's name stands in; see --task.")
        marks, capture_times, extras = split_side_arrays(arrays)
    episode = Episode(
        name=path.stem,
        rate=hints.rate or (notes.rate if notes else _RATE),
        joints=joints,
        cameras=sizes,
        tasks=tasks,
        states=states,
        actions=actions,
        frames=Footage(sources),
        simulated=simulated,
        task=task,
        subtasks=subtasks,
        by_human=marks,
        velocities=velocities,
        efforts=efforts,
        capture_times=capture_times,
        extras=extras,
        gripper_stops=notes.gripper_stops if notes else {},
        warnings=list(dict.fromkeys(warnings)),
    )
    return episode, candidates, known is not None


def _datasets(file: Any) -> dict[str, Any]:
    """Every array by its path. HDF5 can point into other files, which are never followed."""
    found, groups, seen = {}, [('', file)], 0
    while groups:
        prefix, group = groups.pop()
        for name in group:
            if (seen := seen + 1) > MAX_ENTRIES:
                raise limits.OverLimitError(f'it has over {MAX_ENTRIES} entries')
            if group.id.links.get_info(name.encode()).type != h5py.h5l.TYPE_HARD:
                raise ValueError(f'/{prefix}{name} is a link')
            entry = group[name]
            if isinstance(entry, h5py.Group):
                groups.append((f'{prefix}{name}/', entry))
            elif entry.external or entry.is_virtual:
                raise ValueError(f'/{prefix}{name} is kept in another file')
            else:
                found[prefix + name] = entry
    return found


def _require_modest(
    path: Path, entries: dict[str, Any], shape: tuple[int, int], allowance: Allowance
) -> None:
    """An array that was never written takes no room in the file, whatever its shape."""
    require_at_most(shape[0], limits.MAX_FRAMES, 'frames')
    require_at_most(shape[1], MAX_WIDTH, 'joints')
    require_at_most(math.prod(shape), MAX_VALUES, 'values in /action')
    for name, entry in entries.items():
        if name.startswith(IMAGES) and _is_colour(entry):
            size = math.prod(entry.shape[1:]) * entry.dtype.itemsize
            require_at_most(size, MAX_BLOCK_BYTES, f'bytes in a picture of /{name}')
            ratio = size * len(entry) // path.stat().st_size
            require_at_most(ratio, MAX_PICTURE_RATIO, f'bytes of /{name} for each that it stores')
        elif name in (ACTION, QPOS, QVEL, EFFORT) or _is_column(entry, shape[0]):
            allowance.spend(path, entry.size * max(4, entry.dtype.itemsize))
        else:
            continue
        if entry.chunks and entry.id.get_create_plist().get_nfilters():
            size = math.prod(entry.chunks) * entry.dtype.itemsize
            require_at_most(size, MAX_BLOCK_BYTES, f'bytes in a compressed chunk of /{name}')


def _matrix(entries: dict[str, Any], name: str, shape: tuple[int, ...]) -> Array:
    if entries[name].shape != shape:
        raise ValueError(f'/{name} has shape {entries[name].shape}, but /action has {shape}')
    return entries[name][()].astype(np.float32)


def _is_colour(entry: Any) -> bool:
    if entry.ndim == 1:
        return entry.dtype.kind in 'SO'
    return bool(entry.dtype == np.uint8 and (entry.ndim == 2 or entry.shape[3:] == (3,)))


def _is_column(entry: Any, rows: int) -> bool:
    is_small = entry.ndim and entry.size <= min(rows * MAX_WIDTH, MAX_VALUES)
    return bool(is_small and entry.size and entry.dtype.kind in 'fiub' and len(entry) == rows)


def _joints(
    width: int,
    notes: Hdf5Notes | None,
    hints: Hints,
    is_2_0: bool,
    cameras: list[str],
    warnings: list[str],
) -> list[str]:
    if notes and not hints.first_arm:
        if len(set(notes.joints)) != width or len(notes.joints) != width:
            raise ValueError(f'it names {len(notes.joints)} joints for {width} columns')
        return notes.joints
    if width not in (7, 14):
        return [f'joint_{column}' for column in range(width)]
    is_right_first = is_2_0 if width == 14 else 'cam_left_wrist' not in cameras
    first = hints.first_arm or ('right' if is_right_first else 'left')
    if not hints.first_arm and (is_right_first or width == 7):
        warnings.append(f'The first arm is taken to be the {first} one; see --first-arm.')
    return aloha_joints(first, 'left' if first == 'right' else 'right')[:width]


def _picture_size(name: str, entry: Any, rows: int) -> tuple[int, int]:
    if len(entry) != rows:
        raise ValueError(f'{name} has {len(entry)} pictures for {rows} actions')
    if entry.ndim == 4:
        return entry.shape[2], entry.shape[1]
    try:
        return jpeg_size(bytes(entry[0]))
    except ValueError as error:
        raise ValueError(f'picture 0 of {name} {error}') from None


def _pictures(
    path: Path, name: str, count: int, size: tuple[int, int], is_swapped: bool
) -> Iterator[Picture]:
    with reading(path), _open(path) as file:
        entry = file[IMAGES + name]
        for row in range(count):
            # `compress_len` is in an order that is not stored. A JPEG never ends in a zero.
            picture = entry[row] if entry.ndim == 4 else bytes(entry[row]).rstrip(b'\0')
            try:
                require_whole(picture, *size)
            except ValueError as error:
                raise ValueError(f'picture {row} of {name} {error}') from None
            yield cv2.cvtColor(as_rgb(picture), cv2.COLOR_RGB2BGR) if is_swapped else picture
