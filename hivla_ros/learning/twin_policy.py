"""The recipe of the shipped policy: imitate the expert, then learn to mend its own mistakes."""

import logging
import math
from collections.abc import Sequence

from hivla_ros.learning.fitting import Run
from hivla_ros.learning.policy_training import PolicyTrainer, load_base
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.table import Table
from hivla_ros.learning.twin_samples import TwinCollector, twin_source
from hivla_ros.rig.description import Rig
from hivla_ros.sim.scene import Scene

log = logging.getLogger(__name__)
STEPS = 8000


def train_twin_policy(
    rig: Rig, scenes: Sequence[Scene], recipe: Recipe, run: Run
) -> dict[str, float]:
    """Every stage, data collection included, scales with the steps."""
    recipe, base = recipe.with_steps(STEPS), load_base(recipe, run)
    assert recipe.steps and recipe.head_steps is not None
    samples = Table(run.work / 'samples')
    count = recipe.samples or max(32, 6 * recipe.steps)
    collector = TwinCollector(rig, scenes, samples, recipe.image_size, run)
    log.info('Collecting demonstrations from the scripted expert')
    collector.collect(count)
    trainer = PolicyTrainer(twin_source(rig, scenes), samples, recipe, run, base)
    trainer.train()
    for number in range(1, recipe.rounds + 1) if recipe.head_steps else ():
        log.info('Letting the policy drive, while the expert labels')
        collector.collect(math.ceil(count / 4), trainer.policy())
        trainer.train_head(f'round_{number}', math.ceil(1.5 * number * recipe.head_steps))
    return trainer.finish()
