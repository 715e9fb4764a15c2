"""Runs one exported graph on the best engine at hand, once that engine has proved itself."""

import contextlib
import importlib
import importlib.util
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import EngineName
from hivla_ros.policy.learned import Engine, LearnedPolicy
from hivla_ros.policy.manifest import SAMPLES, Manifest, read_manifest
from hivla_ros.policy.preprocessing import command_tokenizer

log = logging.getLogger(__name__)
TOLERANCE = 0.005
"""The largest difference from the reference that an engine may show, in radians."""
ROUNDED_FROM = 'rounded_from_here'
"""If a graph has a tensor of this name, all that leads to it runs in 32 bits."""


def load_policy(folder: Path, engine: EngineName = 'auto', threads: int = 1) -> LearnedPolicy:
    manifest = read_manifest(folder)
    name, reason = choose_engine() if engine == 'auto' else (engine, 'as set')
    with explaining_failures(folder, name):
        run = engine_module(name).open_engine(folder, threads)
        error, tokenizer = parity_error(run, folder, manifest), command_tokenizer(manifest, folder)
    accept(folder, name, reason, error, TOLERANCE)
    return LearnedPolicy(manifest, tokenizer, run, name, error)


def engine_module(name: str) -> Any:
    return importlib.import_module(f'{__name__}.{name}_engine')


@contextlib.contextmanager
def explaining_failures(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except HivlaError:
        raise
    except PermissionError as denied:
        raise BadInputError(f'{denied}. Check its permissions.') from None
    except ImportError as missing:
        raise BadInputError(
            f'The {name} engine needs {missing.name}. Install it, or choose another engine.'
        ) from None
    except Exception as failure:  # Each engine has error types of its own for a bad file.
        cause = ' '.join(str(failure).split())[-200:]
        raise BadInputError(
            f'The policy in {folder} is damaged or incomplete ({name}: {cause}). '
            'Restore it, or export it again.'
        ) from None


def accept(folder: Path, name: str, reason: str, error: float, tolerance: float) -> None:
    if not error <= tolerance:
        raise BadInputError(
            f'On {name}, the policy in {folder} differs from its samples by {error:.4f} rad; '
            f'{tolerance} is allowed. Export it again, or choose another engine.'
        )
    log.info('The policy runs on %s (%s), within %.1g rad of its samples.', name, reason, error)


def cache_folder() -> Path:
    return Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache') / 'hivla_ros'


def choose_engine() -> tuple[str, str]:
    """An engine's name, and why."""
    from hivla_ros.policy.engines.tensorrt_engine import why_unavailable

    obstacle = why_unavailable()
    if obstacle is None:
        return 'tensorrt', 'there is an NVIDIA GPU'
    if importlib.util.find_spec('openvino'):
        return 'openvino', obstacle
    return 'onnxruntime', f'{obstacle}, and OpenVINO is not installed'


def parity_error(engine: Engine, folder: Path, manifest: Manifest) -> float:
    """The largest difference from the folder's reference chunks; NaN if any output is NaN."""
    inputs = load_file(folder / SAMPLES)
    expected = inputs.pop('chunk')
    stored = *inputs['views'].shape[1:4], *expected.shape[1:]
    width, height = manifest.image_size
    declared = len(manifest.cameras), height, width, manifest.chunk_length, len(manifest.joints)
    if stored != declared:
        raise ValueError(f'its samples have the sizes {stored}, but its manifest says {declared}')
    found = [engine({name: x[[row]] for name, x in inputs.items()}) for row in range(len(expected))]
    return float(np.abs(np.concatenate(found) - expected).max())
