"""Reads a checkpoint of the original ACT. Its statistics are a pickle, of which nothing is run."""

import io
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings.foreign import Conventions
from hivla_ros.policy.foreign.checkpoint import (
    ACTION,
    IMAGES,
    STATE,
    CameraInput,
    Checkpoint,
    Sizes,
)
from hivla_ros.policy.foreign.manifest import Outline, Scaling
from hivla_ros.policy.foreign.statistics import scaling
from hivla_ros.policy.naming import camera_names

WEIGHTS, STATISTICS = 'policy_best.ckpt', 'dataset_stats.pkl'
_MAX_BYTES = 8 << 20
_JOINTS = 14
_IMAGENET = Scaling(centre=[0.485, 0.456, 0.406], spread=[0.229, 0.224, 0.225], bias=[0, 0, 0])
_NUMPY = r'numpy\.(ndarray|dtype|_?core\.multiarray\._reconstruct|_?core\.numeric\._frombuffer)'


class _Inert:
    """Stands in for each of NumPy's names, and only keeps what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments, self.state = arguments, None

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def values(self) -> Array:
        data, kind = self.arguments[:2] if self.state is None else (self.state[4], self.state[2])
        code = {'f4': 'f4', 'f8': 'f8'}[kind.arguments[0]]
        return np.frombuffer(data, {'<': '<', '>': '>'}[kind.state[1]] + code)


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if not re.fullmatch(_NUMPY, f'{module}.{name}'):
            raise pickle.UnpicklingError(f'it would run {module:.40}.{name:.40}')
        return type('Inert', (_Inert,), {})  # A class each, since a pickle can alter one.


def read_statistics(path: Path) -> dict[str, Array]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError('it is over the limit of 8 MiB')
        stored = _Reader(io.BytesIO(path.read_bytes())).load()
        return {
            re.sub('_(?=[^_]*$)', '.', name): _Inert.values(array)
            for name, array in stored.items()
            if name.endswith(('mean', 'std'))
        }
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise BadInputError(
            f'The statistics in {path} cannot be read ({error!s:.120}). It must be the file of '
            'NumPy arrays that ACT wrote in training.'
        ) from None


def read_original_act(weights: Path, stated: Conventions, sizes: Sizes) -> Checkpoint:
    path = weights.parent / STATISTICS
    found, names = read_statistics(path), camera_names(stated.cameras)
    state, action = (
        scaling(found, key, 'MEAN_STD', _JOINTS, str(path)) for key in ('qpos', ACTION)
    )
    if not names or not all(name in sizes for name in names.values()):
        raise BadInputError(
            'An original ACT checkpoint does not name its cameras. Set foreign.cameras to the '
            f"ones in its task's camera_names, with commas, from among {', '.join(sizes)}."
        )
    outline = Outline(
        architecture='original_act',
        trained_on='unknown',
        cameras={name: sizes[ours] for name, ours in names.items()},
        state=state,
        action=action,
    )
    inputs = [CameraInput(IMAGES + name, IMAGES + name, _IMAGENET) for name in names]
    scalings = {STATE: state, ACTION: action} | {camera.key: _IMAGENET for camera in inputs}
    statistics = {key: {'mean': by.centre, 'std': by.spread} for key, by in scalings.items()}
    details = {'weights': str(weights.resolve()), 'statistics': statistics}
    return Checkpoint(weights.parent, outline, inputs, [weights, path], details)
