"""`hivla train`."""

import argparse
import contextlib
import functools
import logging
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from hivla_ros.agent.adapter import BASE_MODEL
from hivla_ros.cli.options import given_values, new_folder
from hivla_ros.cli.report import Report, as_table
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import validate
from hivla_ros.contract.settings import make_settings
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.episode import Episode
from hivla_ros.data.files import held_alone
from hivla_ros.data.inspection import find_warnings, printable
from hivla_ros.data.labels import Labels, read_labels
from hivla_ros.learning import run_record, team
from hivla_ros.learning.fitting import WORK, Run
from hivla_ros.learning.recipe import Recipe
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)
Training = Callable[[Run], dict[str, float]]


def run(args: argparse.Namespace) -> Report:
    recipe = _recipe(args)
    episodes = open_dataset(args.data) if args.data else []
    labels = read_labels(args.data, episodes) if args.data else []
    for warning in find_warnings(episodes, []) if episodes else ():
        log.warning('Warning: %s', printable(warning))
    train = _on_recordings(args, recipe, episodes, labels) if episodes else _on_twin(args, recipe)
    with team.assembled() as own:
        terms = {
            'model': args.model,
            'seed': args.seed,
            'scene': args.scene,
            'processes': own.size,
            'data': run_record.fingerprint(episodes, labels),
            **recipe.model_dump(),
        }
        with _claimed(args.out, args.resume, terms, own):
            torch.manual_seed(args.seed)
            losses = train(Run(args.out, args.seed, own, args.checkpoint_seconds))
    values = {'model': args.model, 'out': str(args.out), 'losses': losses}
    return Report(values, as_table(values) if own.leads else '')


def _recipe(args: argparse.Namespace) -> Recipe:
    from_file, pairs = given_values(args)
    flags = {name: value for name in ('steps', 'prefix') if (value := getattr(args, name))}
    recipe = validate(Recipe, from_file | pairs | flags, 'the recipe')
    changed = set(recipe.model_dump(exclude_defaults=True))
    if args.model != 'policy' and (idle := changed - {'steps'}):
        raise BadInputError(f'{min(idle)} applies only to a policy. Leave it out.')
    if idle := changed & ({'samples', 'rounds'} if args.data else {'stride', 'chunk_seconds'}):
        where = 'the twin' if args.data else 'recordings'
        raise BadInputError(f'{min(idle)} applies only to training on {where}. Leave it out.')
    if args.scene and args.data:
        raise BadInputError('--scene applies only to training on the twin. Leave it out.')
    return recipe


@contextlib.contextmanager
def _claimed(out: Path, resume: bool, terms: dict[str, Any], own: team.Team) -> Iterator[None]:
    """What is needed to resume stays until the run is done."""
    with contextlib.ExitStack() as stack:
        if own.leads:
            if not (resume or run_record.is_unfinished(out)):
                stack.enter_context(new_folder(out))
            if out.is_dir():
                stack.enter_context(held_alone(out, f'{out} is being trained. Wait for that run.'))
            if resume:
                run_record.require_same(out, terms)
            else:
                run_record.begin(out, terms)
        own.wait()
        try:
            yield
        except BadInputError:
            if own.leads and not any((out / WORK).glob('*.safetensors')):
                shutil.rmtree(out / WORK)
            raise
        own.wait()
        if own.leads:
            shutil.rmtree(out / WORK)


def _on_recordings(
    args: argparse.Namespace, recipe: Recipe, episodes: list[Episode], labels: list[Labels | None]
) -> Training:
    if args.model != 'policy':
        from hivla_ros.learning.recorded_adapters import STEPS, tune_detector_on, tune_planner_on

        steps = recipe.steps or STEPS[args.model]
        if args.model == 'planner':
            return lambda run: tune_planner_on(episodes, labels, run, steps)
        return lambda run: tune_detector_on(episodes, labels, run, steps)
    from hivla_ros.learning.recorded_policy import train_recorded_policy

    name = args.data.resolve().name
    return functools.partial(train_recorded_policy, episodes, labels, name, recipe)


def _on_twin(args: argparse.Namespace, recipe: Recipe) -> Training:
    from hivla_ros.learning import twin_policy
    from hivla_ros.sim.policies import open_scene
    from hivla_ros.sim.scene import shipped_scenes

    rig = load_rig()
    names = dict.fromkeys(args.scene or shipped_scenes())
    scenes = [open_scene(make_settings({'scene': name}), rig) for name in names]
    if args.model == 'policy':
        return functools.partial(twin_policy.train_twin_policy, rig, scenes, recipe)
    if args.model == 'planner':
        from hivla_ros.learning import planner_tuning

        steps = recipe.steps or planner_tuning.STEPS
        return lambda run: planner_tuning.tune_planner(scenes, run, BASE_MODEL, steps)
    from hivla_ros.learning import detector_tuning

    steps = recipe.steps or detector_tuning.STEPS
    return lambda run: detector_tuning.tune_detector(rig, scenes, run, BASE_MODEL, steps)
