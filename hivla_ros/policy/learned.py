"""A trained policy behind the `Policy` interface."""

import functools
from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.manifest import Manifest
from hivla_ros.policy.preprocessing import Tokenizer, stack_views

Engine = Callable[[Mapping[str, Array]], Array]
Graph = Callable[[Mapping[str, Array]], Mapping[str, Array]]
"""An input that is left out keeps its last value. The outputs last until the next call."""
Precision = Literal['fp32', 'fp16', 'bf16', 'int8']


def whole_policy(graph: Graph) -> Engine:
    return lambda inputs: graph(inputs)['chunk'].copy()


def with_prefix(joints: Array, prefix: Array | tuple[()], slots: int) -> Array:
    """The network's `state`: the joints, then for each slot a committed row and 1, or zeros."""
    if not slots:
        return joints.astype(np.float32)
    filled = np.zeros((slots, len(joints) + 1))
    for slot, row in zip(filled, prefix, strict=False):
        slot[:-1], slot[-1] = row, 1
    return np.concatenate([joints, filled.ravel()], dtype=np.float32)


class LearnedPolicy:
    def __init__(
        self,
        manifest: Manifest,
        tokenizer: Tokenizer,
        engine: Engine,
        engine_name: str,
        parity_error: float = 0.0,
    ) -> None:
        self.manifest, self.engine_name, self.parity_error = manifest, engine_name, parity_error
        self.cameras, self.joints, self.rate = (
            list(manifest.cameras),
            manifest.joints,
            manifest.rate,
        )
        self._engine = engine
        self._tokens = functools.lru_cache(maxsize=1)(tokenizer)

    def infer(self, observation: Observation) -> Array:
        views = stack_views(observation.images, self.manifest.cameras, self.manifest.image_size)
        committed = observation.committed
        prefix = committed.rows[committed.weights == 1] if committed else ()
        return self._engine({
            'views': views[None],
            'state': with_prefix(observation.joints, prefix, self.manifest.max_prefix)[None],
            'tokens': self._tokens(observation.command)[None],
        })[0]  # fmt: skip
