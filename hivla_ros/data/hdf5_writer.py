"""Writes ALOHA's HDF5 episodes, as ACT's own loader reads them."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import h5py
import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.conventions import Grippers
from hivla_ros.data.episode import Episode
from hivla_ros.data.hdf5 import ACTION, COMMAND_INDEX, EFFORT, IMAGES, QPOS, QVEL
from hivla_ros.data.notes import HDF5_NOTES, SUBTASK_INDEX, Hdf5Notes, notes_on, side_arrays
from hivla_ros.data.pictures import decoded, decoding
from hivla_ros.data.workers import Workers
from hivla_ros.rig.files import CAMERA_NAMES

_JPEG_QUALITY = 95
_JPEG_CHUNK = 1 << 13
_NAMES_IN_2_0 = {ours: theirs for theirs, ours in CAMERA_NAMES.items()}


def write_files(
    episodes: Sequence[Episode], root: Path, grippers: Grippers, compress: bool, pad: bool
) -> None:
    """With `pad`, every episode holds its last frame until it is as long as the longest."""
    longest = max(map(len, episodes))
    lengths = [longest if pad else len(episode) for episode in episodes]
    needed = 3 * sum(lengths) * sum(w * h for w, h in episodes[0].cameras.values())
    if not compress and needed > (free := shutil.disk_usage(root).free):
        raise BadInputError(
            f'Raw pictures need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. '
            'Use another disk, or --compress.'
        )
    workers = Workers(episodes)

    def write(index: int) -> None:
        path, episode = root / f'episode_{index}.hdf5', episodes[index]
        # Through Python's own file, a full disk is an ordinary error.
        with path.open('w+b') as raw, h5py.File(raw, 'w') as file, decoding(episode.name):
            _write(file, episode, lengths[index], grippers, compress, workers)

    workers.map(write, range(len(episodes)))


def _write(
    file: Any, episode: Episode, length: int, grippers: Grippers, compress: bool, workers: Workers
) -> None:
    names = {c: _NAMES_IN_2_0.get(c, c) if grippers == '2.0' else c for c in episode.cameras}
    arrays = side_arrays(episode)
    commands, arrays[COMMAND_INDEX] = _indexed(episode.tasks)
    subtasks = None
    if episode.subtasks:
        subtasks, arrays[SUBTASK_INDEX] = _indexed(episode.subtasks)
    arrays |= {ACTION: episode.actions, QPOS: episode.states, QVEL: _velocities(episode)}
    if episode.efforts is not None:
        arrays[EFFORT] = episode.efforts
    for name, values in arrays.items():
        held = np.take(values, range(length), axis=0, mode='clip')
        if name in (QVEL, 'base_action'):
            held[len(episode) :] = 0
        file[name] = held.astype(np.float32) if name in (ACTION, QPOS, QVEL, EFFORT) else held
    notes = Hdf5Notes(
        **dict(notes_on(episode, grippers)),
        rate=episode.rate,
        joints=episode.joints,
        cameras=list(names.values()),
        colour_order='bgr' if compress else 'rgb',
        commands=commands,
        subtasks=subtasks,
    )
    file.attrs.update(sim=episode.simulated, compress=compress)
    file.attrs[HDF5_NOTES] = notes.model_dump_json()
    images = file.create_group(IMAGES)
    pictures = {names[c]: _held(decoded(workers.pictures(episode, c)), length) for c in names}
    if compress:
        file['compress_len'] = _write_jpegs(images, pictures, length)
        return
    for camera, (width, height) in episode.cameras.items():
        shape = height, width, 3
        entry = images.create_dataset(names[camera], (length, *shape), 'u1', chunks=(1, *shape))
        for row, rgb in enumerate(pictures[names[camera]]):
            entry.id.write_direct_chunk((row, 0, 0, 0), np.ascontiguousarray(rgb))


def _indexed(texts: Sequence[str]) -> tuple[list[str], Array]:
    """`np.unique` would give every frame the room of the longest text."""
    numbers = {text: number for number, text in enumerate(sorted(set(texts)))}
    return list(numbers), np.array([numbers[text] for text in texts])


def _velocities(episode: Episode) -> Array:
    """ACT reads them, though it does not use them."""
    if episode.velocities is not None:
        return episode.velocities
    return np.diff(episode.states, axis=0, prepend=episode.states[:1]) * episode.rate


def _held(pictures: Iterator[Array], length: int) -> Iterator[Array]:
    for picture in pictures:
        length -= 1
        yield picture
    yield from [picture] * length


def _write_jpegs(images: Any, pictures: dict[str, Iterator[Array]], length: int) -> Array:
    lengths = np.zeros((len(pictures), length), np.float32)
    for column, (name, stream) in enumerate(pictures.items()):
        entry = images.create_dataset(
            name, (length, 0), 'u1', maxshape=(length, None), chunks=(1, _JPEG_CHUNK)
        )
        last = None
        for row, rgb in enumerate(stream):
            if rgb is not last:
                # ALOHA hands OpenCV RGB where it expects BGR, and its trainers rely on that.
                jpeg = cv2.imencode('.jpg', rgb, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
            if jpeg.size > entry.shape[1]:
                entry.resize(jpeg.size, axis=1)
            entry[row, : jpeg.size], lengths[column, row], last = jpeg.ravel(), jpeg.size, rgb
    for name in pictures:
        images[name].resize(int(lengths.max()), axis=1)
    return lengths
