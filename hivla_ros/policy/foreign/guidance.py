"""Real-time chunking, forward-only: each step of a sampler is drawn towards the committed goals."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.foreign.manifest import ExportedManifest, Step
from hivla_ros.policy.foreign.statistics import normalise
from hivla_ros.policy.interface import Committed

MAX_GUIDANCE = 5.0


class Guide:
    def __init__(self, committed: Committed, manifest: ExportedManifest) -> None:
        assert manifest.sampler is not None
        shape, (count, joints) = manifest.sampler.noise_shape[1:], committed.rows.shape
        self._goals, self._weights = np.zeros((2, *shape), np.float32)
        # A diffusion policy's first rows go with its earlier observations.
        first, count = shape[0] - manifest.chunk_length, min(count, manifest.chunk_length)
        part = slice(first, first + count), slice(joints)
        self._goals[part] = normalise(committed.rows[:count], manifest.action)
        self._weights[part] = committed.weights[:count, None]

    def steer(self, step: Step, sample: Array, prediction: Array) -> Array:
        """The prediction that moves this step's estimate of the chunk towards the goals."""
        clean = step.clean_from_sample * sample + step.clean_from_prediction * prediction
        pull = _gain(step) * self._weights * (self._goals - clean)
        return prediction + pull / step.clean_from_prediction


def _gain(step: Step) -> float:
    """A flow gets the published schedule; diffusion has its estimate blended, as in inpainting."""
    if step.clean or step.clean_from_sample != 1:
        return 1.0
    left = -step.clean_from_prediction
    done = 1 - left
    return min(MAX_GUIDANCE * left, (done**2 + left**2) / max(done, 1e-6))
