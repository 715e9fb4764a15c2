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


class LearnedPolicy:
    def __init__(
        self, manifest: Manifest, engine: Engine, engine_name: str, parity_error: float = 0.0
    ) -> None:
        self.manifest, self.engine_name, self.parity_error = manifest, engine_name, parity_error
        self.cameras, self.joints, self.rate = (
            list(manifest.cameras),
            manifest.joints,
            manifest.rate,
        )
        self._engine = engine
        self._tokens = functools.lru_cache(maxsize=1)(Tokenizer(manifest.vocabulary))

    def infer(self, observation: Observation) -> Array:
        views = stack_views(observation.images, self.manifest.cameras, self.manifest.image_size)
        return self._engine({
            'views': views[None],
            'state': observation.joints[None].astype(np.float32),
            'tokens': self._tokens(observation.command)[None],
        })[0]  # fmt: skip
