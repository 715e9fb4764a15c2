"""`hivla train`."""

import argparse
import logging
import tempfile
from pathlib import Path

import torch

from hivla_ros.agent.adapter import BASE_MODEL
from hivla_ros.cli.options import new_folder
from hivla_ros.cli.report import Report, as_table
from hivla_ros.contract.errors import BadInputError
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> Report:
    if args.data and args.model != 'policy':
        raise BadInputError(f'The {args.model} can be tuned only on the twin. Leave out DATA.')
    if args.prefix and args.model != 'policy':
        raise BadInputError(f'The {args.model} has no actions. Leave out --prefix.')
    torch.manual_seed(args.seed)
    # Decoded pictures can run to gigabytes, which a /tmp in memory would not hold.
    with (
        new_folder(args.out),
        tempfile.TemporaryDirectory(prefix='scratch-', dir=args.out) as scratch,
    ):
        losses = _train(args, Path(scratch))
    values = {'model': args.model, 'out': str(args.out), 'losses': losses}
    return Report(values, as_table(values))


def _train(args: argparse.Namespace, scratch: Path) -> dict[str, float]:
    if args.data:
        from hivla_ros.data.datasets import open_dataset
        from hivla_ros.data.inspection import find_warnings, printable
        from hivla_ros.learning import recorded_policy

        episodes, steps = open_dataset(args.data), args.steps or recorded_policy.STEPS
        for warning in find_warnings(episodes, []):
            log.warning('Warning: %s', printable(warning))
        return recorded_policy.train_recorded_policy(
            episodes, args.data.resolve().name, args.out, scratch, steps, args.prefix
        )
    if args.model == 'policy':
        from hivla_ros.learning import twin_policy

        return twin_policy.train_twin_policy(
            load_rig(), args.out, scratch, args.steps or twin_policy.STEPS, args.seed, args.prefix
        )
    if args.model == 'planner':
        from hivla_ros.learning import planner_tuning

        return planner_tuning.tune_planner(
            args.out, BASE_MODEL, args.steps or planner_tuning.STEPS, args.seed
        )
    from hivla_ros.learning import detector_tuning

    return detector_tuning.tune_detector(
        load_rig(), args.out, BASE_MODEL, args.steps or detector_tuning.STEPS, args.seed
    )
