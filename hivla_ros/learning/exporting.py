"""Writes a checkpoint as a folder that needs no LeRobot, if it gives LeRobot's actions."""

import json
import logging
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.learning.lowering import Lowering
from hivla_ros.policy import engines
from hivla_ros.policy.engines import tensorrt_engine
from hivla_ros.policy.foreign import converting, lerobot_process
from hivla_ros.policy.foreign.binding import Foreign
from hivla_ros.policy.foreign.manifest import TOKENIZER, read_exported
from hivla_ros.policy.foreign.samples import Sample, read_samples, write_samples
from hivla_ros.policy.foreign.staged import open_network
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.learned import Precision
from hivla_ros.policy.manifest import SAMPLES

log = logging.getLogger(__name__)
_LADDERS: dict[str, list[Precision]] = {
    'tensorrt': ['fp16'],
    'openvino': ['bf16', 'int8'],
    'onnxruntime': ['int8'],
}
_KEPT_SAMPLES = 2
SHARES = 3


@dataclass(frozen=True)
class Request:
    precision: str = 'auto'
    tolerance: float = 0.01
    observations: Sequence[Observation] = ()
    """In the policy's own units. Each one calibrates, or chooses, or is the check."""

    def shares(self) -> tuple[list[Observation], list[Observation], list[Observation]]:
        """Those three, drawn by lot so that each has every phase of an episode."""
        order = np.random.default_rng(0).permutation(len(self.observations))
        calibrating, choosing, checking = (
            [self.observations[index] for index in order[first::SHARES]] for first in range(SHARES)
        )
        if self.precision == 'auto':
            return calibrating, choosing, checking
        return calibrating + choosing, [], checking


def why_only_built(engine: str) -> str | None:
    """TensorRT-RTX can build an engine that this machine cannot run."""
    can_build = engine == 'tensorrt' and tensorrt_engine.installed_flavour() == 'tensorrt_rtx'
    return tensorrt_engine.why_unavailable() if can_build else None


def export_foreign(
    foreign: Foreign, radians: Array, settings: Settings, request: Request, out: Path
) -> dict[str, Any]:
    engine = settings.controller.engine
    name = engines.choose_engine()[0] if engine == 'auto' else engine
    with engines.explaining_failures(out, name):
        ladder = _ladder(name)
    _check_request(name, ladder, request)
    exact, obstacle = foreign.folder(settings), why_only_built(name)
    manifest, runs_on = read_exported(exact), 'onnxruntime' if obstacle else name
    if set(manifest.precisions.values()) != {'fp32'}:
        raise BadInputError(f'{exact} has been rounded already. Export its checkpoint instead.')
    with tempfile.TemporaryDirectory(dir=out) as scratch, engines.explaining_failures(exact, name):
        threads, (calibrating, choosing, checking) = settings.controller.threads, request.shares()
        lowering = Lowering(exact, Path(scratch), runs_on, threads, 'bf16' in ladder)
        path = Path(scratch, SAMPLES) if checking else exact / SAMPLES
        if checking:
            _write_reference(foreign, settings, checking + choosing, path)
        known = read_samples(path, manifest)
        samples = known[: len(known) - len(choosing)]
        if 'int8' in ladder and request.precision != 'fp32':
            lowering.calibrate(calibrating)
        _lower(lowering, ladder, request, known[len(samples) :], radians)
        errors = _checked(lowering, samples, radians, request.tolerance)
        per_joint = dict(zip(foreign.joints, errors.round(6).tolist(), strict=True))
        refuse_over_tolerance(per_joint, request.tolerance)
        for stage, file in lowering.files.items():
            if obstacle:
                (out / f'{stage}.engine').write_bytes(tensorrt_engine.build(file))
            shutil.copyfile(file, out / f'{stage}.onnx')
        _keep_samples(path, samples, out / SAMPLES)
    if manifest.takes_text:
        shutil.copyfile(exact / TOKENIZER, out / TOKENIZER)
    changes = {'conventions': foreign.conventions, 'tolerance': request.tolerance}
    lowering.manifest.model_copy(update=changes).write(out)
    source = 'LeRobot' if foreign.checkpoint or not request.observations else 'the 32-bit graphs'
    return {
        'engine': name,
        'precisions': lowering.manifest.precisions,
        'blocks': lowering.manifest.blocks or None,
        'compared_with': source,
        'frames': len(samples),
        'max_error_rad': max(per_joint.values()),
        'error_per_joint': per_joint,
    }


def refuse_over_tolerance(per_joint: dict[str, float], tolerance: float) -> None:
    over = [f'{joint} {error:.4f}' for joint, error in per_joint.items() if not error <= tolerance]
    if over:
        raise HivlaError(
            f'Nothing was written: the export differs from its source by more than {tolerance} '
            f'rad ({", ".join(over)}). Choose a higher --precision, or auto with more --frames.'
        )


def _ladder(engine: str) -> list[Precision]:
    """Only what can be checked here: OpenVINO would run 32 bits in place of a missing bf16."""
    if engine not in _LADDERS:
        raise BadInputError(f'A checkpoint cannot run on {engine}. Choose from {list(_LADDERS)}.')
    return [
        step
        for step in _LADDERS[engine]
        if step != 'bf16' or engines.engine_module(engine).has_bf16()
    ]


def _check_request(engine: str, ladder: list[Precision], request: Request) -> None:
    offered, count = ['auto', 'fp32', *ladder], len(request.observations)
    if request.precision not in offered:
        lacking = 'This CPU' if request.precision in _LADDERS[engine] else engine
        raise BadInputError(f'{lacking} has no {request.precision}. Choose {", ".join(offered)}.')
    if count < SHARES and (count or request.precision == 'int8'):
        raise BadInputError(
            f'Calibration needs at least {SHARES} frames of your own. Give episodes with --data.'
        )


def _lower(
    lowering: Lowering,
    ladder: list[Precision],
    request: Request,
    trials: list[Sample],
    radians: Array,
) -> None:
    if trials:  # Made-up pictures are no ground for giving up precision.
        lowering.lower_within(ladder, trials, radians, request.tolerance)
    for precision in ladder:
        if precision == request.precision:
            lowering.lower([stage for group in lowering.groups for stage in group], precision)


def _checked(lowering: Lowering, samples: list[Sample], radians: Array, tolerance: float) -> Array:
    """The errors, once any steps that went too far for these other frames are undone."""
    while True:
        errors = lowering.network.errors(samples).max(0) * radians
        if errors.max() <= tolerance or not lowering.step_back():
            return errors
        log.info('%.4f rad on other frames, so the last step is undone.', errors.max())


def _write_reference(
    foreign: Foreign, settings: Settings, seen: Sequence[Observation], path: Path
) -> None:
    write_samples(path, foreign.outline, seen)
    if foreign.checkpoint:
        python = lerobot_process.find_python(settings.foreign)
        lerobot_process.run(
            python, converting.EXPORTER, converting.job_for(foreign.checkpoint, path)
        )
        return
    # Not on the engine under test, which would then be compared with itself.
    exact = open_network(foreign.folder(settings), 'onnxruntime', settings.controller.threads)
    shape = exact.manifest.sampler.noise_shape if exact.manifest.sampler else (0,)
    noise = np.random.default_rng(0).standard_normal((len(seen), *shape), np.float32)
    chunks = [exact.infer(replace(one, noise=draw)) for one, draw in zip(seen, noise, strict=True)]
    save_samples(load_file(path) | {'noise': noise, 'chunk': np.array(chunks)}, seen, path)


def _keep_samples(source: Path, samples: list[Sample], target: Path) -> None:
    """An engine must reproduce these before it is used."""
    kept = [sample.observation for sample in samples[:_KEPT_SAMPLES]]
    arrays = {name: values[: len(kept)] for name, values in load_file(source).items()}
    save_samples(arrays, kept, target)


def save_samples(arrays: dict[str, Array], seen: Sequence[Observation], path: Path) -> None:
    save_file(arrays, path, {'commands': json.dumps([one.command for one in seen])})
