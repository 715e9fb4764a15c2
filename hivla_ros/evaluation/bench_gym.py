"""gym-aloha's cube transfer: record demonstrations, run `hivla train`, and play the policy."""

import hashlib
import logging
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.gym_demonstrations import PICTURE_EVERY, record_demonstrations
from hivla_ros.evaluation.gym_expert import plan_transfer
from hivla_ros.evaluation.gym_trials import Trial, run_trial, same_episode
from hivla_ros.evaluation.gym_world import RATE, REQUIREMENT, RIG, SUCCESS, World, open_world
from hivla_ros.evaluation.statistics import wilson_interval
from hivla_ros.policy.engines import cache_folder, load_policy
from hivla_ros.policy.interface import Policy
from hivla_ros.policy.manifest import camera_problems, read_manifest, refuse_misfit

log = logging.getLogger(__name__)
DEMONSTRATIONS, EPISODES, FIRST_SEED = 50, 200, 100_000
RECIPE = {'stride': PICTURE_EVERY, 'validation': 0}
_TARGET, _MOST_CPU_SECONDS = 0.97, 2 * 3600


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    """With a policy in the settings, that one is played and nothing is trained."""
    python = _find_python(settings)
    policy = _open_policy(settings, settings.policy_folder) if settings.policy else None
    first, training = FIRST_SEED + settings.seed, {}
    with open_world(python) as world, tempfile.TemporaryDirectory(prefix='hivla-') as scratch:
        if policy is None:
            training = _train(_demonstrations(world), Path(scratch))
            policy = _open_policy(settings, Path(scratch))
        log.info('Playing %d episodes', EPISODES)
        trials = {seed: run_trial(world, policy, seed) for seed in range(first, first + EPISODES)}
        log.info('Comparing one episode with the plain environment')
        with open_world(python, plain=True) as plain:
            identical = same_episode(world, plain, first)
    figures = _tally(trials)
    return {
        'speedup': None,
        'baseline': None,
        **figures,
        'first_seed': first,
        **training,
        'identical_to_plain': identical,
        'passed': identical
        and figures['successes'] >= _TARGET * EPISODES
        and training.get('training_cpu_s', 0) <= _MOST_CPU_SECONDS,
    }


def _find_python(settings: Settings) -> Path:
    python = Path(settings.foreign.gym_python).expanduser().absolute()
    if not python.is_file():
        raise BadInputError(
            f'This needs gym-aloha, and there is no {python}. Run `make gym-aloha`, or set '
            f'foreign.gym_python to a Python that has {REQUIREMENT}.'
        )
    return python


def _open_policy(settings: Settings, folder: Path) -> Policy:
    manifest = read_manifest(folder)
    problems = camera_problems(manifest.cameras, RIG)
    if manifest.rate != RATE:
        problems.append(f'it runs at {manifest.rate:g} Hz, not {RATE}')
    if manifest.joints != RIG.joints:
        problems.append('its joints are not the left arm and then the right')
    refuse_misfit(RIG, manifest.joints, problems)
    return load_policy(folder, settings.controller.engine, settings.controller.threads)


def _demonstrations(world: World) -> Path:
    """Cached under a name that changes with the expert and the environment."""
    made_by = REQUIREMENT, RIG, DEMONSTRATIONS, PICTURE_EVERY, plan_transfer((0.1, 0.5)).tolist()
    digest = hashlib.sha256(repr(made_by).encode()).hexdigest()
    folder = cache_folder() / 'bench' / f'gym-{digest[:12]}'
    if not folder.is_dir():
        log.info('Recording %d demonstrations in %s', DEMONSTRATIONS, folder)
        record_demonstrations(world, range(DEMONSTRATIONS), folder)
    return folder


def _train(data: Path, out: Path) -> dict[str, Any]:
    options = [word for pair in RECIPE.items() for word in ('--set', '{}={}'.format(*pair))]
    command = [sys.executable, '-m', 'hivla_ros.cli', 'train', data, '--out', out, *options]
    started, used = time.monotonic(), _children_cpu_seconds()
    if subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=False).returncode:
        raise HivlaError(f'`hivla train {data}` failed, for the reason above.')
    return {
        'demonstrations': str(data),
        'training_options': ' '.join(options),
        'training_s': round(time.monotonic() - started),
        'training_cpu_s': round(_children_cpu_seconds() - used),
    }


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _tally(trials: dict[int, Trial]) -> dict[str, Any]:
    failed = [seed for seed, trial in trials.items() if trial.best_reward != SUCCESS]
    successes = len(trials) - len(failed)
    return {
        'episodes': len(trials),
        'successes': successes,
        'interval': [round(end, 3) for end in wilson_interval(successes, len(trials))],
        'held_a_second_later': sum(trial.held for trial in trials.values()),
        'held_by_left_alone': sum(trial.held_by_left_alone for trial in trials.values()),
        'failed_seeds': failed,
    }
