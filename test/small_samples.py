"""A tiny table of samples, and a trainer for it."""

import numpy as np

from hivla_ros.learning.fitting import Run
from hivla_ros.learning.policy_training import PolicyTrainer, load_base
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.samples import Source, text_column
from hivla_ros.learning.table import Table
from hivla_ros.policy.manifest import View

SIZE, LENGTH, ROWS = (32, 16), 6, 80
COMMANDS = 'lift it up', 'down'
SOURCE = Source(
    'test',
    {'top': View(size=SIZE, crop=(0, 0, *SIZE))},
    ['lift', 'sway', 'idle'],
    10,
    list(COMMANDS),
)


def write_samples(folder):
    """`lift` follows the command. `sway` goes either way, whatever is seen. `idle` never moves."""
    rng, table = np.random.default_rng(0), Table(folder)
    up, sway = np.arange(ROWS) % 2 == 0, np.where(np.arange(ROWS) % 4 < 2, 0.3, -0.3)
    goals = np.stack([np.where(up, 0.2, -0.2), sway, np.full(ROWS, 0.25)], 1)
    commands = np.where(up, *COMMANDS).tolist()
    table.extend(
        views=np.tile(
            rng.integers(0, 256, (1, 1, SIZE[1], SIZE[0], 3), np.uint8), (ROWS, 1, 1, 1, 1)
        ),
        state=np.zeros((ROWS, 3), np.float32),
        chunk=np.repeat(goals[:, None], LENGTH, 1).astype(np.float32),
        episode=np.arange(ROWS) // 4,
        command=text_column(commands, 16),
        reasoning=text_column([f'subtask: {command}' for command in commands], 32),
    )
    return table


def small_trainer(folder, steps=2, run=None, **options):
    folder.mkdir(exist_ok=True)
    shape = {} if options.get('head') == 'direct' else {'width': 32, 'layers': 2}
    recipe = Recipe(**{'head': 'flow', 'batch': 8} | shape | options).with_steps(steps)
    run = run or Run(folder)
    return PolicyTrainer(
        SOURCE, write_samples(folder / 'rows'), recipe, run, load_base(recipe, run)
    )
