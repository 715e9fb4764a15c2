"""Lowers an exported checkpoint's precision, graph by graph, and measures what that costs."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.halving import halve
from hivla_ros.learning.quantizing import quantize
from hivla_ros.policy.engines import engine_module
from hivla_ros.policy.foreign.samples import Sample
from hivla_ros.policy.foreign.staged import Network, open_network
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.learned import Graph, Precision

log = logging.getLogger(__name__)
_MARGIN = 0.8
"""A lower precision is chosen only within this share of the tolerance: other frames will come."""


class Lowering:
    """Starts from the exact graphs. `scratch` holds the others while they are tried."""

    def __init__(self, exact: Path, scratch: Path, engine: str, threads: int, bf16: bool) -> None:
        self._exact, self._scratch, self._threads = exact, scratch, threads
        self._open = engine_module(engine).open_graph
        self.network = open_network(exact, engine, threads)
        floats = {'int8_floats': 'bf16' if bf16 else 'fp32'}
        self.manifest = self.network.manifest.model_copy(update=floats)
        self.files = {stage: exact / f'{stage}.onnx' for stage in self.manifest.precisions}
        self._inputs: dict[str, list[Mapping[str, Array]]] = {name: [] for name in self.files}

    @property
    def groups(self) -> list[list[str]]:
        """The graphs that take the time, the costliest first."""
        cameras = sorted(set(self.manifest.camera_graphs))
        return {
            'diffusion': [['step'], cameras],
            'smolvla': [cameras, ['step'], ['context']],
        }.get(self.manifest.architecture, [cameras, ['context']])

    def calibrate(self, observations: Sequence[Observation]) -> None:
        def recording(stage: str, graph: Graph) -> Graph:
            held: dict[str, Array] = {}

            def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
                held.update({name: values.copy() for name, values in inputs.items()})
                self._inputs[stage].append(dict(held))
                return graph(inputs)

            return run

        graphs = {stage: recording(stage, graph) for stage, graph in self.network.graphs.items()}
        network = Network(self.manifest, graphs, self._exact)
        for observation in observations:
            network.infer(observation)

    def lower(self, stages: Sequence[str], precision: Precision) -> None:
        graphs = dict(self.network.graphs)
        for stage in stages:
            source, target = (
                self._exact / f'{stage}.onnx',
                self._scratch / f'{stage}.{precision}.onnx',
            )
            if precision == 'fp16':
                halve(source, target)
            elif precision == 'int8':
                quantize(source, target, self._inputs[stage])
            else:
                target = source  # The engine rounds it as it loads.
            graph = self._open(target, self._threads, self.manifest.floats(precision))
            graphs[stage] = _remembering(graph) if stage in self.manifest.camera_graphs else graph
            self.files = self.files | {stage: target}
        precisions = self.manifest.precisions | dict.fromkeys(stages, precision)
        self.manifest = self.manifest.model_copy(update={'precisions': precisions})
        self.network = Network(self.manifest, graphs, self._exact)

    def lower_within(
        self, ladder: Sequence[Precision], samples: list[Sample], radians: Array, tolerance: float
    ) -> None:
        """Keeps each step down the ladder that stays within the tolerance."""
        for precision in ladder:
            for stages in self.groups:
                before = self.network, self.manifest, self.files
                self.lower(stages, precision)
                error = float((self.network.errors(samples) * radians).max())
                verdict = 'kept' if error <= _MARGIN * tolerance else 'undone'
                log.info('%s in %s: %.4f rad, %s.', ', '.join(stages), precision, error, verdict)
                if verdict == 'undone':
                    self.network, self.manifest, self.files = before


def _remembering(camera: Graph) -> Graph:
    """Every trial of a later graph shows the cameras the same frames."""
    known: dict[bytes, Mapping[str, Array]] = {}

    def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        key = hashlib.sha256(inputs['image'].tobytes()).digest()
        if key not in known:
            known[key] = {'features': camera(inputs)['features'].copy()}
        return known[key]

    return run
