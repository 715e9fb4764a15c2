"""Samples a second from one LeRobot dataset, by our loader and by LeRobot's."""

import contextlib
import functools
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.episode import Episode
from hivla_ros.data.exporting import export
from hivla_ros.evaluation import DATA_VARIABLE
from hivla_ros.learning.batches import Batches, read_rows
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.policy_training import PolicyTrainer
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.recorded_policy import prepare
from hivla_ros.policy.foreign import lerobot_process
from hivla_ros.policy.preprocessing import Tokenizer

BATCH, PASSES, STEPS = 8, 5, 100
"""LeRobot's default batch, and far fewer passes over the data than any training makes."""
MAX_WAIT = 0.05


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    if not (data := os.environ.get(DATA_VARIABLE)):
        raise BadInputError(f'This needs a dataset. Name one in the variable {DATA_VARIABLE}.')
    python = lerobot_process.find_python(settings.foreign)
    # Beside the results, as /tmp may be in memory.
    Path('runs').mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix='train-', dir='runs') as name:
        scratch = Path(name).resolve()
        export(open_dataset(Path(data)), scratch / 'data')
        episodes = open_dataset(scratch / 'data')
        first, whole = episodes[0], max(episodes[0].cameras.values())
        ours = {
            'whole': _loading(episodes, Recipe(image_size=whole), Run(scratch / 'whole')),
            'small': _loading(episodes, Recipe(), Run(scratch / 'small')),
        }
        waits = _waits(episodes, Run(scratch / 'small'))
        job = {
            'root': str(scratch / 'data'),
            'rate': first.rate,
            'chunk_length': round(Recipe().chunk_seconds * first.rate),
            'batch': BATCH,
            'seconds': seconds / 6,
        }
        theirs = lerobot_process.run(python, 'hivla_ros.evaluation.bench_train_peer', job)
    speedup = ours['whole']['with_decoding'] / max(theirs['rates'].values())
    return {
        'speedup': round(speedup, 2),
        'baseline': f"LeRobot {theirs['version']}'s loader on {theirs['decoder']}, at its fastest",
        'frames': sum(map(len, episodes)),
        'cameras': len(first.cameras),
        'lerobot_by_workers': {count: round(rate) for count, rate in theirs['rates'].items()},
        'ours_at_full_size': ours['whole'],
        'ours_at_the_default_size': ours['small'],
        'share_of_training_spent_waiting': waits,
        'passed': speedup >= 2 and waits < MAX_WAIT,
    }


def _loading(episodes: Sequence[Episode], recipe: Recipe, run: Run) -> dict[str, int]:
    """Samples a second. The first pass reads from the disk, as for data that outgrows memory."""
    started = time.perf_counter()
    _, table = prepare(episodes, [None] * len(episodes), 'bench', recipe, run)
    decoded = time.perf_counter()
    with (table.folder / 'views').open('rb') as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    columns = {name: table.columns[name] for name in ('views', 'state', 'chunk', 'command')}
    read = functools.partial(read_rows, columns, encoders={'command': Tokenizer([])})
    steps, ends = -(-len(table) // BATCH), []
    with contextlib.closing(Batches(read, np.arange(len(table)), BATCH, 0, run.team)) as batches:
        for step in range(PASSES * steps):
            batches(step)
            ends.append(time.perf_counter())
    once = steps * BATCH
    return {
        'first_pass_with_decoding': round(once / (ends[steps - 1] - started)),
        'with_decoding': round(PASSES * once / (ends[-1] - started)),
        'from_disk': round(once / (ends[steps - 1] - decoded)),
        'from_memory': round((PASSES - 1) * once / (ends[-1] - ends[steps - 1])),
    }


def _waits(episodes: Sequence[Episode], run: Run) -> float:
    """With the small policy, which is the quickest to ask for more."""
    recipe = Recipe(head_steps=0).with_steps(STEPS)
    source, table = prepare(episodes, [None] * len(episodes), 'bench', recipe, run)
    trainer, started = PolicyTrainer(source, table, recipe, run), time.perf_counter()
    trainer.train()
    return round(trainer.waited / (time.perf_counter() - started), 4)
