"""`hivla video`."""

import argparse

from hivla_ros.cli.report import Report
from hivla_ros.dashboard.episode_video import film_episode
from hivla_ros.dashboard.video import RATE


def run(args: argparse.Namespace) -> Report:
    frames = film_episode(args.episode, args.out)
    values = {'video': str(args.out), 'frames': frames, 'seconds': frames / RATE}
    return Report(values, f'Video: {args.out} ({frames / RATE:g} s)')
