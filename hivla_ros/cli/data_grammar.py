"""The grammar of `hivla data`."""

import argparse
from pathlib import Path
from typing import Any

from hivla_ros.cli.grammar import add_command, whole

_SCALES = ['servo_angle', 'ros1', 'main', '2.0']


def add_commands(commands: Any) -> None:
    about = 'Inspect, review and convert recordings, LeRobot datasets and ALOHA HDF5.'
    jobs = commands.add_parser('data', help=about, description=about).add_subparsers(
        dest='job', required=True
    )

    info = add_data_job(jobs, 'info', 'Describe a dataset, and warn of what would spoil training.')
    info.add_argument(
        '--all-pictures', action='store_true', help='decode every picture, not a sample'
    )

    review = add_data_job(jobs, 'review', 'Draw a contact sheet and joint plots for each episode.')
    review.add_argument('--out', required=True, type=Path, metavar='DIR', help='a new folder')

    convert = add_data_job(jobs, 'convert', 'Write a dataset in another format.')
    convert.add_argument('out', type=Path, metavar='OUT', help='a new folder')
    convert.add_argument(
        '--to',
        required=True,
        choices=['lerobot', 'lerobot-v2.1', 'hdf5', 'mcap'],
        help='lerobot is v3.0; openpi trains on lerobot-v2.1, and ACT on hdf5',
    )
    convert.add_argument(
        '--out-grippers', choices=_SCALES, help="default: what the format's trainer expects"
    )
    convert.add_argument('--rig', help="fit the grippers to this rig's end stops")
    convert.add_argument(
        '--flat', action='store_true', help="LeRobot: a frame's task is never its subtask"
    )
    convert.add_argument(
        '--language-column',
        action='store_true',
        help='lerobot: subtasks also in language_persistent, which needs LeRobot 0.6',
    )
    convert.add_argument('--compress', action='store_true', help='hdf5: JPEG pictures')
    convert.add_argument(
        '--no-padding', action='store_true', help='hdf5: leave episodes of unequal length'
    )


def add_data_job(jobs: Any, name: str, about: str) -> argparse.ArgumentParser:
    job = add_command(jobs, name, about, settings=False)
    job.add_argument('data', type=Path, metavar='DATA', help='a folder, or one episode file')
    job.add_argument(
        '--skip', action='append', default=[], metavar='EPISODE', help='leave one out, by name'
    )
    hints = job.add_argument_group('what DATA does not say, or says wrongly')
    hints.add_argument('--grippers', choices=[*_SCALES, 'as_recorded'], help='their scale')
    hints.add_argument(
        '--colour-order', choices=['rgb', 'bgr'], help='bgr if a viewer shows red things as blue'
    )
    hints.add_argument('--first-arm', choices=['left', 'right'], help='HDF5 only')
    hints.add_argument('--rate', type=whole(1, 1000), metavar='HZ', help='HDF5 only (default: 50)')
    hints.add_argument('--task', metavar='TEXT', help='what the episodes do')
    return job
