"""Turns recorded episodes into a table of samples, decoding each picture once."""

import itertools
import logging
import random
import shutil
from collections.abc import Mapping, Sequence

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Labels
from hivla_ros.data.pictures import decoded, decoding
from hivla_ros.data.workers import Workers
from hivla_ros.learning.narration import narrate_labels
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.samples import COMMAND_BYTES, REASONING_BYTES, text_column
from hivla_ros.learning.table import Table
from hivla_ros.policy.manifest import View
from hivla_ros.policy.preprocessing import stack_views

log = logging.getLogger(__name__)


def wordings(episode: Episode, labels: Labels | None, frame: int) -> list[str]:
    """What a frame may be commanded with: its recorded words, and those of its labels."""
    subtask = labels.subtask_at(frame) if labels else None
    found = [episode.tasks[frame], *([subtask.command, *subtask.paraphrases] if subtask else ())]
    return list(filter(None, found))


def frames_to_learn(episode: Episode, labels: Labels | None, stride: int) -> Array:
    frames = np.arange(0, len(episode), stride)
    return frames[_is_good(episode, labels)[frames]]


def _is_good(episode: Episode, labels: Labels | None) -> Array:
    """A subtask that the operator ruled a failure is nothing to imitate."""
    good = np.ones(len(episode), bool)
    for subtask in labels.subtasks if labels else ():
        good[subtask.start : subtask.end] = subtask.succeeded is not False
    return good


def _chunks(episode: Episode, labels: Labels | None, frames: Array, length: int) -> Array:
    """One that runs into a failure, or past the end, holds its last good action."""
    stops = np.append(np.flatnonzero(~_is_good(episode, labels)), len(episode))
    last = stops[np.searchsorted(stops, frames)] - 1
    return episode.actions[np.minimum(frames[:, None] + np.arange(length), last[:, None])]


def add_numbers(
    table: Table,
    number: int,
    episode: Episode,
    labels: Labels | None,
    motion: Mapping[str, Array],
    views: Mapping[str, View],
    recipe: Recipe,
) -> None:
    """All of an episode's columns but its pictures. `motion` has a row for each frame."""
    frames = frames_to_learn(episode, labels, recipe.stride)
    length, rng = chunk_length(recipe, episode.rate), random.Random(number)
    commands = [rng.choice(wordings(episode, labels, frame) or ['']) for frame in frames]
    tells = labels is not None and recipe.design(None) is not None
    reasoning = [
        narrate_labels(labels, frame, episode.rate, views) if labels and tells else ''
        for frame in frames.tolist()
    ]
    table.extend(
        episode=np.full(len(frames), number),
        state=episode.states[frames].astype(np.float32),
        chunk=_chunks(episode, labels, frames, length).astype(np.float32),
        command=text_column(commands, COMMAND_BYTES),
        reasoning=text_column(reasoning, REASONING_BYTES),
        **{name: column[frames].astype(np.float32) for name, column in motion.items()},
    )


def chunk_length(recipe: Recipe, rate: float) -> int:
    return min(1000, max(2, round(recipe.chunk_seconds * rate)))


def add_pictures(
    table: Table,
    episodes: Sequence[Episode],
    frames: Sequence[Array],
    views: Mapping[str, View],
    size: tuple[int, int],
) -> None:
    """For the rows that the table has already: those `frames` of each episode."""
    shape = len(views), size[1], size[0], 3
    needed, free = len(table) * int(np.prod(shape)), shutil.disk_usage(table.folder).free
    if needed > free:
        raise BadInputError(
            f'The decoded pictures need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. '
            'Put --out on a larger disk, or set a larger stride or a smaller image_size.'
        )
    log.info('Decoding %d frames', len(table))
    table.declare('views', '|u1', shape)
    starts, workers = np.cumsum([0, *map(len, frames)]).tolist(), Workers(episodes)

    def decode(job: tuple[int, tuple[int, str]]) -> None:
        index, (slot, camera) = job
        episode, view = episodes[index], {camera: views[camera]}
        wanted = set(frames[index].tolist())
        pictures = (p for at, p in enumerate(workers.pictures(episode, camera)) if at in wanted)
        with decoding(episode.name):
            for row, image in enumerate(decoded(pictures), starts[index]):
                table.write('views', (row, slot), stack_views({camera: image}, view, size))

    workers.map(decode, list(itertools.product(range(len(episodes)), enumerate(views))))
