"""`hivla replay`."""

import argparse

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report, as_table
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.datasets import open_dataset
from hivla_ros.evaluation.replay import replay
from hivla_ros.policy.engines import load_policy


def run(args: argparse.Namespace) -> Report:
    settings = settings_from(args)
    if not settings.policy:
        raise BadInputError('Give the policy to run on the recording, with --policy.')
    episodes = open_dataset(args.data)
    options = settings.controller
    policy = load_policy(settings.policy_folder, options.engine, options.threads)
    values = replay(policy, episodes)
    values['is_training_data'] = policy.manifest.trained_on == args.data.resolve().name
    still = values['error_if_holding_still']
    rows = {
        name: f'{error:.4f}   {still[name]:.4f}'
        for name, error in values['error_per_joint'].items()
    }
    about = {key: values[key] for key in ('frames', 'is_training_data', 'engine', 'latency_ms')}
    return Report(values, as_table(about | {'mean error': 'policy   holding still'} | rows))
