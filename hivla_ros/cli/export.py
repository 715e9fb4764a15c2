"""`hivla export`."""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hivla_ros.cli.options import new_folder, settings_from
from hivla_ros.cli.report import Report, as_table
from hivla_ros.contract.settings import EngineName
from hivla_ros.learning.saving import export_graph
from hivla_ros.policy.engines import load_policy, tensorrt_engine
from hivla_ros.policy.manifest import GRAPH, MANIFEST, SAMPLES, WEIGHTS


def run(args: argparse.Namespace) -> Report:
    settings = settings_from(args)
    source = settings.policy_folder
    # Only an export that has passed its check reaches the folder that was asked for.
    with new_folder(args.out), tempfile.TemporaryDirectory(dir=args.out) as scratch:
        load_policy(source, 'torch')
        draft = Path(scratch)
        for name in (MANIFEST, WEIGHTS, SAMPLES):
            shutil.copyfile(source / name, draft / name)
        export_graph(draft)
        values = {'out': str(args.out)} | _prove(draft, settings.controller.engine)
        for file in draft.iterdir():
            file.rename(args.out / file.name)
    return Report(values, as_table(values))


def _prove(folder: Path, engine: EngineName) -> dict[str, Any]:
    can_only_build = (
        tensorrt_engine.installed_flavour() == 'tensorrt_rtx' and tensorrt_engine.why_unavailable()
    )
    if engine == 'tensorrt' and can_only_build:
        (folder / 'policy.engine').write_bytes(tensorrt_engine.build(folder / GRAPH))
        load_policy(folder, 'onnxruntime')
        note = f'Built but not run, as {can_only_build}. The graph was checked on onnxruntime.'
        return {'engine': engine, 'max_error_rad': None, 'note': note}
    policy = load_policy(folder, engine)
    return {'engine': policy.engine_name, 'max_error_rad': policy.parity_error}
