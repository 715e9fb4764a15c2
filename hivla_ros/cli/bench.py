"""`hivla bench`."""

import argparse
import importlib

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report, as_table


def run(args: argparse.Namespace) -> Report:
    module = importlib.import_module(f'hivla_ros.evaluation.bench_{args.name}')
    values = module.bench(settings_from(args), args.seconds)
    return Report(values, as_table(values), 0 if values['passed'] else 1)
