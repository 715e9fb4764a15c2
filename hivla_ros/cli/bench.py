"""`hivla bench`."""

import argparse

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report, as_table


def run(args: argparse.Namespace) -> Report:
    settings = settings_from(args)
    if args.name == 'policy':
        from hivla_ros.evaluation.bench_policy import bench_policy

        values = bench_policy(settings)
        passed = values['within_tolerance']
    else:
        from hivla_ros.evaluation.bench_loop import bench_loop

        values = bench_loop(settings, args.seconds)
        passed = values['kept_up']
    return Report(values, as_table(values), 0 if passed else 1)
