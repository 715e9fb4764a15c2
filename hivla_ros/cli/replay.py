"""`hivla replay`."""

import argparse

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report, as_table
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.datasets import open_dataset
from hivla_ros.evaluation.replay import replay
from hivla_ros.policy.engines import load_policy
from hivla_ros.rig.files import load_rig


def run(args: argparse.Namespace) -> Report:
    settings = settings_from(args)
    episodes = open_dataset(args.data)
    if args.episode is not None:
        if args.episode >= len(episodes):
            raise BadInputError(f'{args.data} has {len(episodes)} episodes. Count them from 0.')
        episodes = [episodes[args.episode]]
    if not settings.policy:
        from hivla_ros.evaluation.playback import play

        played = play(episodes[0], load_rig(settings.rig), settings)
        return Report(played, as_table(played))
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
