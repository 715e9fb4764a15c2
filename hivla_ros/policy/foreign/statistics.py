"""Checks a checkpoint's statistics, which LeRobot itself would pass over in silence if absent."""

from collections.abc import Mapping

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.policy.foreign.manifest import Scaling

_NEEDS = {
    'MEAN_STD': ('mean', 'std'),
    'MIN_MAX': ('min', 'max'),
    'QUANTILES': ('q01', 'q99'),
    'QUANTILE10': ('q10', 'q90'),
}
_STILL = 1e-6


def scaling(found: Mapping[str, Array], feature: str, mode: str, size: int, source: str) -> Scaling:
    if mode == 'IDENTITY':
        return Scaling(centre=[0.0] * size, spread=[1.0] * size, bias=[0.0] * size)
    if mode not in _NEEDS:
        raise BadInputError(f'{source} normalises by {mode!r}. I know {", ".join(_NEEDS)}.')
    keys = [f'{feature}.{name}' for name in _NEEDS[mode]]

    def refuse(problem: str) -> BadInputError:
        return BadInputError(
            f'{source}: expected the statistics {" and ".join(keys)}, with {size} finite values '
            f'each, but {problem}. Restore those that the policy was trained with.'
        )

    if not all(key in found for key in keys):
        alike = [key for key in found if feature in key or feature.split('.')[-1] in key]
        raise refuse(f'found {", ".join(sorted(alike or found)[:12]) or "none"}')
    first, second = (np.asarray(found[key], float).ravel() for key in keys)
    if not first.size == second.size == size:
        raise refuse(f'they have {first.size} and {second.size}')
    if not np.isfinite([first, second]).all():
        raise refuse('they hold NaN or infinity')
    spread = second if mode == 'MEAN_STD' else (second - first) / 2
    if (spread < 0).any():
        raise refuse('their spread is negative')
    still = spread < _STILL
    if still.all():
        raise refuse('none of them varies')
    centre = first if mode == 'MEAN_STD' else first + spread
    # LeRobot takes a constant to the bottom of the range, not to its middle.
    bias = np.where(still & (mode != 'MEAN_STD'), -1.0, 0.0)
    return Scaling(
        centre=centre.tolist(), spread=np.where(still, 0, spread).tolist(), bias=bias.tolist()
    )


def normalise(values: Array, by: Scaling) -> Array:
    spread = np.array(by.spread)
    return (values - by.centre) / np.where(spread == 0, np.inf, spread) + by.bias


def unnormalise(values: Array, by: Scaling) -> Array:
    return (values - by.bias) * by.spread + by.centre
