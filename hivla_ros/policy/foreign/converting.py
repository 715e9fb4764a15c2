"""Has LeRobot export a checkpoint, once, into the user's cache."""

import contextlib
import hashlib
import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from hivla_ros.contract.schema import validate
from hivla_ros.contract.settings.foreign import ForeignSettings
from hivla_ros.policy.engines import cache_folder
from hivla_ros.policy.foreign import lerobot_process
from hivla_ros.policy.foreign.checkpoint import Checkpoint
from hivla_ros.policy.foreign.manifest import ExportedManifest, Scaling
from hivla_ros.policy.foreign.samples import made_up, write_samples
from hivla_ros.policy.foreign.statistics import normalise
from hivla_ros.policy.manifest import SAMPLES

log = logging.getLogger(__name__)
EXPORTER = 'hivla_ros.policy.in_lerobot'


def job_for(checkpoint: Checkpoint, samples: Path) -> dict[str, Any]:
    cameras = []
    for camera, size in zip(checkpoint.inputs, checkpoint.outline.cameras.values(), strict=True):
        black, white = (normalise(np.full(3, level), camera.colours) for level in (0, 1))
        colours = {'gain': (white - black).tolist(), 'bias': black.tolist()}
        cameras.append(
            {'key': camera.key, 'recorded_as': camera.recorded_as, 'size': size} | colours
        )
    return checkpoint.details | {
        'architecture': checkpoint.outline.architecture,
        'folder': str(checkpoint.folder.resolve()),
        'joints': len(checkpoint.outline.state.centre),
        'cameras': cameras,
        'samples': str(samples.absolute()),
    }


def cached_folder(checkpoint: Checkpoint) -> Path:
    """It changes with the checkpoint's files, the cameras that are used and the exporter."""
    files = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in checkpoint.files]
    key = hashlib.sha256(repr((files, checkpoint.outline.cameras)).encode())
    for script in sorted((Path(__file__).parents[1] / 'in_lerobot').glob('*.py')):
        key.update(script.read_bytes())
    return cache_folder() / 'policies' / key.hexdigest()[:32]


def converted(checkpoint: Checkpoint, settings: ForeignSettings) -> Path:
    folder = cached_folder(checkpoint)
    if not folder.is_dir():
        python = lerobot_process.find_python(settings)
        log.info('Exporting %s with LeRobot. It is kept in %s.', checkpoint.folder, folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, 'draft')
            write_manifest(checkpoint, draft, lerobot_process.run(python, *task(checkpoint, draft)))
            with contextlib.suppress(OSError):  # Another process was quicker.
                draft.rename(folder)
    return folder


def task(checkpoint: Checkpoint, folder: Path) -> tuple[str, dict[str, Any]]:
    """The module and the job that write a new folder's graphs and samples."""
    folder.mkdir()
    write_samples(folder / SAMPLES, checkpoint.outline, made_up(checkpoint.outline))
    return EXPORTER, job_for(checkpoint, folder / SAMPLES) | {'out': str(folder.absolute())}


def write_manifest(checkpoint: Checkpoint, folder: Path, found: dict[str, Any]) -> None:
    values: dict[str, Any] = dict(checkpoint.outline) | found | {'version': 2}
    if 'output_gain' in values:
        gain, bias, action = values.pop('output_gain'), values.pop('output_bias'), values['action']
        values['action'] = Scaling(
            centre=action.centre,
            spread=np.multiply(action.spread, gain).tolist(),
            bias=(np.subtract(action.bias, bias) / gain).tolist(),
        )
    values['precisions'] = {graph.stem: 'fp32' for graph in sorted(folder.glob('*.onnx'))}
    validate(ExportedManifest, values, str(checkpoint.folder)).write(folder)
