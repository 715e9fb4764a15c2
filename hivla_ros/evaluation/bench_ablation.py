"""ERVLA's ablation on the small backbone: five trainings with the same samples and steps."""

import json
import logging
import multiprocessing
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch

from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.data.workers import cores
from hivla_ros.evaluation.episodes import Conditions, run_lockstep
from hivla_ros.evaluation.scoring import summarise
from hivla_ros.evaluation.shifts import SHIFTS
from hivla_ros.learning.fitting import WORK, Run
from hivla_ros.learning.policy_training import PolicyTrainer
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.table import Table
from hivla_ros.learning.twin_samples import TwinCollector, twin_source
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.scene import load_scene
from hivla_ros.sim.tasks import draw_task

log = logging.getLogger(__name__)
VARIANTS: dict[str, dict[str, Any]] = {
    'full': {},
    'no_reasoning': {'reasoning': False},
    'no_dropout': {'reasoning_dropout': 0.0},
    'no_choice': {'choice': False},
    'no_truncation': {'truncation': False},
}
SAMPLES, STEPS, HEAD_STEPS, EPISODES = 40_000, 3000, 6000, 50
"""At 60 `seconds`, which scales them."""
_ONE_TRY = {'planner.retries': 0, 'planner.command_timeout': 10}
_SUMMARY = 'training.json'


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    """Run again, it keeps the variants that it has finished."""
    folder, scale = Path('runs', f'ablation-{seconds:g}'), seconds / 60
    samples = Table(folder / 'samples')
    collector = TwinCollector(load_rig(), [load_scene()], samples, Recipe().image_size, Run(folder))
    collector.collect(round(SAMPLES * scale))
    context = multiprocessing.get_context('spawn')
    with ProcessPoolExecutor(min(cores(), len(VARIANTS)), context) as pool:
        jobs = {name: pool.submit(_variant, settings, folder, name, scale) for name in VARIANTS}
        table = {name: job.result() for name, job in jobs.items()}
    return {
        'speedup': None,
        'baseline': None,
        'planner_and_detector': 'oracles, which read simulator state',
        'first_seed': settings.seed,
        **table,
        'passed': any(row['unshifted']['successes'] for row in table.values()),
    }


def train_variant(folder: Path, name: str, scale: float) -> dict[str, Any]:
    torch.set_num_threads(1)
    out = folder / name
    if not (out / _SUMMARY).exists():
        steps = {'steps': round(STEPS * scale), 'head_steps': round(HEAD_STEPS * scale)}
        recipe = Recipe(head='flow', validation=0.05, **steps | VARIANTS[name])
        shutil.rmtree(out, ignore_errors=True)  # Or its CPU time would leave out a part.
        started = time.process_time()
        trainer = PolicyTrainer(
            twin_source(load_rig(), [load_scene()]), Table(folder / 'samples'), recipe, Run(out)
        )
        trainer.train()
        summary = {
            'held_out_error': round(trainer.finish()['held_out_error'], 4),
            'cpu_minutes': round((time.process_time() - started) / 60, 1),
        }
        (out / _SUMMARY).write_text(json.dumps(summary))
        shutil.rmtree(out / WORK)
    return dict(json.loads((out / _SUMMARY).read_text()))


def _variant(settings: Settings, folder: Path, name: str, scale: float) -> dict[str, Any]:
    row = train_variant(folder, name, scale)
    own = make_settings(settings.model_dump(), _ONE_TRY | {'policy': str(folder / name)})
    seeds = range(settings.seed, settings.seed + max(1, round(EPISODES * scale)))
    tasks = [(seed, draw_task('short', seed)) for seed in seeds]
    for shift in (None, *SHIFTS):
        summary = summarise(list(run_lockstep(own, tasks, Conditions('oracle', shift))))
        row[shift or 'unshifted'] = {
            key: summary[key] for key in ('successes', 'episodes', 'interval')
        }
    return row
