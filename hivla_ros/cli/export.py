"""`hivla export`."""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from hivla_ros.cli.options import new_folder, settings_from
from hivla_ros.cli.report import Report, as_table
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.episode import Episode
from hivla_ros.learning import exporting
from hivla_ros.learning.recorded_observations import show_by_name, show_to_foreign, spread_over
from hivla_ros.policy import opening
from hivla_ros.policy.design import BACKBONE_CONFIG, TOKENIZER
from hivla_ros.policy.engines import load_policy, tensorrt_engine
from hivla_ros.policy.foreign.binding import Foreign, camera_sizes
from hivla_ros.policy.manifest import GRAPH, MANIFEST, SAMPLES, WEIGHTS
from hivla_ros.rig.files import load_rig


def run(args: argparse.Namespace) -> Report:
    settings = settings_from(args)
    if opening.is_server(settings) or opening.is_skills_file(settings):
        raise BadInputError('Only one policy on this machine can be exported. Give its folder.')
    export = _export_our_own if opening.is_our_own(settings) else _export_foreign
    # Only an export that has passed its check reaches the folder that was asked for.
    with new_folder(args.out), tempfile.TemporaryDirectory(dir=args.out) as draft:
        episodes = open_dataset(args.data) if args.data else []
        values: dict[str, Any] = {'out': str(args.out)}
        values |= export(settings, args, episodes, Path(draft))
        for file in Path(draft).iterdir():
            file.rename(args.out / file.name)
    notes = [] if episodes else ['No --data was given, so only stored samples were compared.']
    if obstacle := exporting.why_only_built(values['engine']):
        notes += [f'Built but not run, as {obstacle}. The graph was checked on onnxruntime.']
    values['note'] = ' '.join(notes) or None
    per_joint = values['error_per_joint'] or {}
    rows = {joint: f'{error:.6f} rad' for joint, error in per_joint.items()}
    return Report(values, as_table(values | {'error_per_joint': None} | rows))


def _export_foreign(
    settings: Settings, args: argparse.Namespace, episodes: list[Episode], draft: Path
) -> dict[str, Any]:
    rig = load_rig(settings.rig)
    foreign = Foreign(settings.policy, settings.foreign, camera_sizes(rig))
    radians = foreign.fit(rig).radians
    showings = [show_to_foreign(episode, foreign, rig) for episode in episodes]
    seen = spread_over(showings, exporting.SHARES * args.frames) if showings else []
    request = exporting.Request(args.precision, args.tolerance, seen)
    return exporting.export_foreign(foreign, radians, settings, request, draft)


def _export_our_own(
    settings: Settings, args: argparse.Namespace, episodes: list[Episode], draft: Path
) -> dict[str, Any]:
    from hivla_ros.learning.saving import export_graph

    if args.precision not in ('auto', 'fp32'):
        raise BadInputError(
            'A policy from `hivla train` is exported only in fp32. Leave out --precision.'
        )
    source, engine = settings.policy_folder, settings.controller.engine
    reference = load_policy(source, 'torch')
    showings = [show_by_name(each, reference.joints, reference.cameras) for each in episodes]
    of_a_vlm = (BACKBONE_CONFIG, TOKENIZER) if reference.manifest.vlm else ()
    for name in (MANIFEST, WEIGHTS, SAMPLES, *of_a_vlm):
        shutil.copyfile(source / name, draft / name)
    export_graph(draft)
    if only_built := exporting.why_only_built(engine):
        (draft / 'policy.engine').write_bytes(tensorrt_engine.build(draft / GRAPH))
    policy, per_joint = load_policy(draft, 'onnxruntime' if only_built else engine), {}
    if showings:
        gaps = [
            policy.infer(one) - reference.infer(one) for one in spread_over(showings, args.frames)
        ]
        per_joint = dict(zip(policy.joints, np.abs(gaps).max((0, 1)).tolist(), strict=True))
        exporting.refuse_over_tolerance(per_joint, args.tolerance)
    return {
        'engine': engine if only_built else policy.engine_name,
        'max_error_rad': max([policy.parity_error, *per_joint.values()]),
        'error_per_joint': per_joint or None,
    }
