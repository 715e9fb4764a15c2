"""`hivla data`."""

import argparse
from dataclasses import replace
from typing import Any

from hivla_ros.cli.report import Report, as_table
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import clean_task
from hivla_ros.data.conventions import Hints, fitted_to
from hivla_ros.data.datasets import format_of, read_episodes
from hivla_ros.data.episode import Episode
from hivla_ros.data.exporting import export
from hivla_ros.data.inspection import find_warnings, printable, sample_for_pictures
from hivla_ros.data.recording.reader import set_aside
from hivla_ros.rig.files import load_rig

_ONLY_FOR = {
    'compress': ['hdf5'],
    'no_padding': ['hdf5'],
    'language_column': ['lerobot'],
    'flat': ['lerobot', 'lerobot-v2.1'],
    'out_grippers': ['lerobot', 'lerobot-v2.1', 'hdf5'],
}
_MOST_TEXTS = 12


def run(args: argparse.Namespace) -> Report:
    if args.job != 'info' and args.out.resolve().is_relative_to(args.data.resolve()):
        raise BadInputError(f'{args.out} is inside {args.data}. Name a folder outside it.')
    values = {'info': _info, 'review': _review, 'convert': _convert}[args.job](args)
    if aside := set_aside(args.data):
        values['warnings'].append(aside)
    rows = {key: _brief(value) for key, value in values.items() if key != 'warnings'}
    lines = [*as_table(rows).split('\n'), *(f'Warning: {text}' for text in values['warnings'])]
    return Report(values, '\n'.join(map(printable, lines)))


def episodes_from(args: argparse.Namespace) -> list[Episode]:
    return read_episodes(args.data, _hints(args))


def _hints(args: argparse.Namespace) -> Hints:
    if args.task:
        clean_task(args.task)
    return Hints(args.grippers, args.colour_order, args.first_arm, args.rate, args.task, args.skip)


def _info(args: argparse.Namespace) -> dict[str, Any]:
    episodes = episodes_from(args)
    first, watched = episodes[0], episodes if args.all_pictures else sample_for_pictures(episodes)
    marked = [int(episode.by_human.sum()) for episode in episodes if episode.by_human is not None]
    subtasks = dict.fromkeys(text for episode in episodes for text in episode.subtasks or ())
    return {
        'format': format_of(args.data),
        'episodes': len(episodes),
        'frames': sum(map(len, episodes)),
        'seconds': round(sum(len(episode) / episode.rate for episode in episodes), 2),
        'rate': first.rate,
        'joints': first.joints,
        'cameras': list(first.cameras),
        'picture_sizes': {name: f'{w}x{h}' for name, (w, h) in first.cameras.items()},
        'grippers': first.gripper_convention,
        'simulated': any(episode.simulated for episode in episodes),
        'tasks': list(dict.fromkeys(episode.task for episode in episodes)),
        'subtasks': [text for text in subtasks if text],
        'frames_by_human': sum(marked) if marked else None,
        'extras': sorted({name for episode in episodes for name in episode.extras}),
        'episodes_watched': len(watched),
        'warnings': find_warnings(episodes, watched),
    }


def _review(args: argparse.Namespace) -> dict[str, Any]:
    from hivla_ros.data.review import write_review

    episodes = episodes_from(args)
    warnings = find_warnings(episodes, sample_for_pictures(episodes))
    write_review(episodes, warnings, args.out)
    return {'episodes': len(episodes), 'page': str(args.out / 'index.html'), 'warnings': warnings}


def _convert(args: argparse.Namespace) -> dict[str, Any]:
    from hivla_ros.data.label_carrying import carry_labels

    for option, formats in _ONLY_FOR.items():
        if getattr(args, option) and args.to not in formats:
            raise BadInputError(
                f'--{option.replace("_", "-")} is only for {" and ".join(formats)}. Leave it out.'
            )
    episodes = episodes_from(args)
    if args.rig:
        rig = load_rig(args.rig)
        episodes = [fitted_to(episode, rig) for episode in episodes]
    if args.flat:
        episodes = [replace(episode, tasks=[episode.task] * len(episode)) for episode in episodes]
    remarks = export(
        episodes,
        args.out,
        args.to,
        grippers=args.out_grippers,
        compress=args.compress,
        pad=not args.no_padding,
        language_column=args.language_column,
    )
    remarks += carry_labels(args.data, episodes, args.out, _hints(args))
    return {
        'out': str(args.out),
        'format': args.to,
        'episodes': len(episodes),
        'frames': sum(map(len, episodes)),
        'warnings': find_warnings(episodes, []) + remarks,
    }


def _brief(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    most = len(value) if len(value) <= 2 * _MOST_TEXTS else _MOST_TEXTS
    more = f' and {len(value) - most} more' if len(value) > most else ''
    return ', '.join(value[:most]) + more or None
