"""`hivla replay`."""

import argparse
import logging
import re

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report, as_table
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.datasets import format_of, open_dataset
from hivla_ros.data.episode import Episode
from hivla_ros.evaluation.replay import replay_policy
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> Report:
    if args.policy is not None and not args.policy.strip():
        raise BadInputError('--policy is empty. Name one, or leave it out to move the arms.')
    settings = settings_from(args)
    episodes = open_dataset(args.data)
    if args.episode is not None:
        episodes = [_numbered(episodes, args.episode)]
    if not settings.policy:
        from hivla_ros.evaluation.playback import play

        rig = load_rig(settings.rig)
        if rig.hardware and format_of(args.data) != 'mcap':
            raise BadInputError(
                f"{args.data} may leave its arms' order, gripper scale or rate to be guessed. For "
                'real arms, run `hivla data convert --to mcap` on it first, and read its warnings.'
            )
        log.info('Playing %s.', episodes[0].name)
        played = play(episodes[0], rig, settings)
        return Report(played, as_table(played))
    values = replay_policy(settings, episodes)
    values['is_training_data'] = values.pop('trained_on') == args.data.resolve().name
    still = values['error_if_holding_still']
    rows = {
        name: f'{error:.4f}   {still[name]:.4f}'
        for name, error in values['error_per_joint'].items()
    }
    about = {key: values[key] for key in ('frames', 'is_training_data', 'engine', 'latency_ms')}
    return Report(values, as_table(about | {'mean error': 'policy   holding still'} | rows))


def _numbered(episodes: list[Episode], number: int) -> Episode:
    """By the number in its name, since discarded episodes leave gaps."""
    for episode in episodes:
        if [int(digits) for digits in re.findall(r'\d+', episode.name)][-1:] == [number]:
            return episode
    raise BadInputError(
        f'There is no episode {number}. They go from {episodes[0].name} to {episodes[-1].name}.'
    )
