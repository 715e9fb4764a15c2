"""`hivla label`."""

import argparse
import contextlib
import logging
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hivla_ros.agent.interface import ModelError
from hivla_ros.cli.data import episodes_from
from hivla_ros.cli.label_calibration import calibrate
from hivla_ros.cli.report import Report, as_table
from hivla_ros.contract.errors import BadInputError
from hivla_ros.dashboard.label_review import write_review
from hivla_ros.data.datasets import format_of, require_finite
from hivla_ros.data.episode import Episode
from hivla_ros.data.files import held_alone, staged_folder
from hivla_ros.data.inspection import printable
from hivla_ros.data.labels import EDITED, LabelFiles, Labels, labels_folder, read_labels
from hivla_ros.learning.labelling.boxes import MAX_THINGS, Finder, OpenDetector, VlmFinder
from hivla_ros.learning.labelling.draft import Draft
from hivla_ros.learning.labelling.geometry import poses_of
from hivla_ros.learning.labelling.grips import Grips
from hivla_ros.learning.labelling.labeller import Labeller
from hivla_ros.learning.labelling.narration import Narrator
from hivla_ros.learning.labelling.vlm import LocalVlm, ServerVlm, Vlm
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)
_FAILURES_IN_A_ROW, _MOST_SHOWN = 3, 8
_REMEMBERED = ('split', 'gripper_joint', 'closed_at')


def run(args: argparse.Namespace) -> Report:
    episodes = episodes_from(args)
    require_finite(episodes)
    if args.calibrate or args.clicks or args.out:
        return calibrate(args, episodes)
    _check(args, episodes)
    review = staged_folder(args.review) if args.review else contextlib.nullcontext()
    with _only_writer(args.data):
        options = _options(args, read_labels(args.data, episodes))
        labeller = _labeller(args, options, episodes)
        with review as folder:
            made, warnings, failed = _label(args, options, labeller, episodes)
            if folder:
                _review(args.data, episodes, made, folder)
    values = {'labels': str(labels_folder(args.data)), 'review': args.review and str(args.review)}
    values |= _summary(episodes, made) | {'warnings': warnings}
    return Report(values, _text(values, made), int(failed))


def _check(args: argparse.Namespace, episodes: Sequence[Episode]) -> None:
    """What can be refused before a model is loaded or a file is written."""
    rig = load_rig(args.rig) if args.rig else None
    for episode in episodes:
        if episode.joints != episodes[0].joints:
            raise BadInputError(
                f'{episode.name} has other joints than {episodes[0].name}. Keep them apart.'
            )
        if args.camera and args.camera not in episode.cameras:
            raise BadInputError(
                f'{episode.name} has no camera {args.camera!r}. Choose from: '
                f'{", ".join(episode.cameras)}.'
            )
    if rig:
        poses_of(episodes[0], rig)
    if args.objects and not (args.detector or args.model or args.server):
        raise BadInputError('--objects needs a model to look for them. Give --detector.')
    if args.objects and (len(_objects(args)) > MAX_THINGS or len(args.objects) > 1000):
        raise BadInputError(f'--objects takes at most {MAX_THINGS} short names. Give fewer.')
    if args.review and args.review.resolve().is_relative_to(args.data.resolve()):
        raise BadInputError(f'{args.review} is inside {args.data}. Name a folder outside it.')


def _objects(args: argparse.Namespace) -> list[str]:
    names = (' '.join(name.split()) for name in (args.objects or '').split(','))
    return list(dict.fromkeys(filter(None, names)))


@contextlib.contextmanager
def _only_writer(data: Path) -> Iterator[None]:
    folder = labels_folder(data)
    if not os.access(folder if folder.exists() else folder.parent, os.W_OK | os.X_OK):
        source = shlex.quote(str(data.resolve())) + ('/.' if data.is_dir() else '')
        raise BadInputError(
            f'Labels go in {folder}, which cannot be written to. Make a folder of links to the '
            f'data, with `mkdir linked && cp -rs --no-preserve=mode {source} linked`, and label '
            'and train on that.'
        )
    folder.mkdir(exist_ok=True)
    with held_alone(folder, f'Another `hivla label` is writing {folder}. Wait for it.'):
        try:
            yield
        finally:
            if not any(folder.iterdir()):
                folder.rmdir()


def _options(args: argparse.Namespace, before: Sequence[Labels | None]) -> dict[str, Any]:
    """The last run's hold unless given anew, or a rerun could swap "open" and "close"."""
    earlier = next((each.options for each in before if each and each.options), {})
    given = {name: value for name in _REMEMBERED if (value := getattr(args, name))}
    return given if args.redo else {**earlier, **given}


def _labeller(
    args: argparse.Namespace, options: dict[str, Any], episodes: Sequence[Episode]
) -> Labeller:
    grips = Grips(episodes, options.get('gripper_joint', ()), options.get('closed_at'))
    vlm: Vlm | None = None
    if args.server or args.model:
        vlm = ServerVlm(args.server, args.model or '') if args.server else LocalVlm(args.model)
    finder: Finder | None = VlmFinder(vlm) if vlm else None
    return Labeller(
        grips,
        load_rig(args.rig) if args.rig else None,
        options.get('split', 'events'),
        Narrator(vlm) if vlm else None,
        OpenDetector(args.detector) if args.detector else finder,
        _objects(args),
        args.camera,
    )


def _label(
    args: argparse.Namespace,
    options: dict[str, Any],
    labeller: Labeller,
    episodes: Sequence[Episode],
) -> tuple[list[Labels], list[str], bool]:
    """The labels, warnings, and whether a model failed. Each episode is saved as it ends."""
    made, warnings, failures, failed = [], [], 0, False
    if not labeller.grips.arms:
        warnings.append('No joint is named as a gripper, so no pick is found. See --gripper-joint.')
    reshapes = args.split or args.gripper_joint or args.closed_at or args.task
    is_recording = format_of(args.data) == 'mcap'
    for episode in episodes:
        files = LabelFiles(args.data, episode)
        recording = args.data / f'{episode.name}.mcap' if args.data.is_dir() else args.data
        labels = labeller.begin(episode, recording if is_recording else None)
        # A user may have corrected the file since the run began.
        stored = files.stored()
        if earlier := files.read():
            is_corrected = any(EDITED in origin for origin in earlier.origins.values())
            if args.redo and is_corrected:
                warnings.append(f'{files.words} may have corrections, so it is kept. Or delete it.')
            elif reshapes and not args.redo and _outline(earlier) != _outline(labels):
                warnings.append(f'{episode.name} keeps its goal and subtasks. Add --redo.')
            labels = labels if args.redo and not is_corrected else earlier
        draft = Draft(replace(labels, options=options))
        try:
            labeller.complete(episode, draft)
            failures = 0
        except ModelError as error:
            warnings.append(f'{episode.name} is unfinished; run this again to go on. {error}')
            failures, failed = failures + 1, True
        finally:
            if files.stored() == stored:
                files.write(draft.labels)
            else:
                warnings.append(f'{files.words} was edited meanwhile, and is kept. Run this again.')
        made.append(draft.labels)
        log.info('%s: %d of %d', printable(episode.name), len(made), len(episodes))
        if failures == _FAILURES_IN_A_ROW:
            break
    return made, warnings, failed


def _review(data: Path, episodes: Sequence[Episode], made: Sequence[Labels], folder: Path) -> None:
    for episode, labels in zip(episodes, made, strict=False):
        stem = LabelFiles(data, episode).words.stem
        write_review(episode, labels, folder / f'{stem}.mp4', folder / f'{stem}.jpg')


def _outline(labels: Labels) -> tuple[str, list[int]]:
    return labels.goal, [subtask.start for subtask in labels.subtasks]


def _summary(episodes: Sequence[Episode], made: Sequence[Labels]) -> dict[str, Any]:
    subtasks = [subtask for labels in made for subtask in labels.subtasks]
    kinds = [event.kind for labels in made for event in labels.events]
    keyframes = [
        boxes for each in made for frames in each.boxes.values() for boxes in frames.values()
    ]
    return {
        'episodes': len(made),
        'goals': sum(bool(labels.goal) for labels in made),
        'subtasks': len(subtasks),
        'events': {kind: kinds.count(kind) for kind in ('pick', 'place', 'drop')},
        'commands': sum(bool(subtask.command) for subtask in subtasks),
        'paraphrases': sum(len(subtask.paraphrases) for subtask in subtasks),
        'rationales': sum(bool(subtask.rationale) for subtask in subtasks),
        'verdicts': sum(subtask.succeeded is not None for subtask in subtasks),
        'movements': sum(len(labels.movements) for labels in made),
        'gripper_points': list(dict.fromkeys(c for labels in made for c in labels.gripper_points)),
        'boxes': sum(map(len, keyframes)),
        'left_out': list(
            dict.fromkeys(f'{what}: {why}' for each in made for what, why in each.left_out.items())
        ),
        'plans': {
            episode.name: [
                {'start': subtask.start, 'end': subtask.end, 'command': subtask.command}
                for subtask in labels.subtasks
            ]
            for episode, labels in zip(episodes, made, strict=False)
        },
    }


def _text(values: dict[str, Any], made: Sequence[Labels]) -> str:
    rows = {key: value for key, value in values.items() if not isinstance(value, list)}
    name, plan = next(iter(rows.pop('plans').items()))
    rows['gripper_points'] = ', '.join(values['gripper_points']) or 'none'
    lines = [*as_table(rows).split('\n'), f'{name}, from {made[0].origins.get("boundaries")}:']
    lines += [f'  {s["start"]:5} to {s["end"]:5}  {s["command"] or "(no words)"}' for s in plan]
    for heading, texts in (('Left out', values['left_out']), ('Warning', values['warnings'])):
        lines += [f'{heading}: {text}' for text in texts[:_MOST_SHOWN]]
        lines += [f'{heading}: {len(texts) - _MOST_SHOWN} more; see --json.'] * (
            len(texts) > _MOST_SHOWN
        )
    if not values['paraphrases'] and not any('model' in who for who in made[0].asked.values()):
        lines.append('For words, rationales and boxes, add --server or --model, and --detector.')
    return '\n'.join(map(printable, lines))
