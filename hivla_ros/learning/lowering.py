"""Lowers a checkpoint's precision, by graph and by block, and measures what that costs."""

import bisect
import functools
import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.blocks import find_seams, splice
from hivla_ros.learning.halving import halve
from hivla_ros.learning.prerounding import preround
from hivla_ros.learning.quantizing import quantize
from hivla_ros.policy.engines import engine_module
from hivla_ros.policy.foreign.manifest import ExportedManifest
from hivla_ros.policy.foreign.samples import Sample
from hivla_ros.policy.foreign.staged import Network, open_network
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.learned import Graph, Precision

log = logging.getLogger(__name__)
_MARGIN = 0.9
"""A lower precision is chosen only within this share of the tolerance: other frames will come."""
_DEVIATIONS = 2.5
_VERDICTS = ('undone', 'kept')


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
        self._before_each_step: list[tuple[ExportedManifest, dict[str, Path]]] = []
        self._seams = {
            stage: find_seams(file) if stage in self.manifest.camera_graphs else []
            for stage, file in self.files.items()
        }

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

    def lower(self, stages: Sequence[str], precision: Precision, first: int = 0) -> None:
        """From the block `first` on. Those before it stay as they are."""
        graphs, manifest = dict(self.network.graphs), self.manifest
        precisions, mixed = dict(manifest.precisions), dict(manifest.blocks)
        for stage in stages:
            count = len(self._seams[stage]) + 1
            blocks = mixed.pop(stage, [precisions[stage]] * count)[:first]
            blocks += [precision] * (count - first)
            target, precisions[stage] = self._version(stage, precision), precision
            if len(set(blocks)) > 1:
                mixed[stage], target = blocks, self._scratch / f'{stage}.{"-".join(blocks)}.onnx'
                sources = [self._version(stage, each) for each in blocks]
                splice(sources, self._seams[stage], blocks.count('fp32'), target)
            graph = self._open(target, self._threads, manifest.floats(precision))
            graphs[stage] = _remembering(graph) if stage in manifest.camera_graphs else graph
            self.files = self.files | {stage: target}
        self.manifest = manifest.model_copy(update={'precisions': precisions, 'blocks': mixed})
        self.network = Network(self.manifest, graphs, self._exact)

    def _version(self, stage: str, precision: Precision) -> Path:
        """The whole graph at one precision."""
        exact, target = self._exact / f'{stage}.onnx', self._scratch / f'{stage}.{precision}.onnx'
        if target.exists():
            return target
        if precision == 'fp16':
            halve(exact, target)
        elif precision == 'int8':
            quantize(self._version(stage, self.manifest.int8_floats), target, self._inputs[stage])
        elif precision == 'bf16' and self._seams[stage] and self._inputs[stage]:
            preround(exact, target, self._inputs[stage])
        else:
            return exact  # For bf16, the engine rounds it as it loads.
        return target

    def lower_within(
        self, ladder: Sequence[Precision], samples: list[Sample], radians: Array, tolerance: float
    ) -> None:
        """Keeps each step down the ladder that stays within the tolerance.

        A camera's graph that cannot take a step as a whole takes it in as many of its last blocks
        as can. The first matter most, since all the others magnify their errors.
        """

        def keeps(stages: list[str], precision: Precision, first: int = 0) -> bool:
            before = self.network, self.manifest, self.files
            self.lower(stages, precision, first)
            error = likely_worst((self.network.errors(samples) * radians).max(1))
            is_kept = error <= _MARGIN * tolerance
            what = ', '.join(stages) + (f' from block {first}' if first else '')
            log.info('%s in %s: %.4f rad, %s.', what, precision, error, _VERDICTS[is_kept])
            if is_kept:
                self._before_each_step.append(before[1:])
            else:
                self.network, self.manifest, self.files = before
            return is_kept

        for precision in ladder:
            undone = [stages for stages in self.groups if not keeps(stages, precision)]
            for stages in undone if precision != 'fp16' else []:
                firsts = range(1, 1 + min(len(self._seams[stage]) for stage in stages))
                bisect.bisect_left(firsts, True, key=functools.partial(keeps, stages, precision))

    def step_back(self) -> bool:
        """Undoes the last step that `lower_within` kept, if there is one."""
        if not self._before_each_step:
            return False
        self.manifest, self.files = self._before_each_step.pop()
        graphs = {
            stage: self._open(self.files[stage], self._threads, self.manifest.floats(precision))
            for stage, precision in self.manifest.precisions.items()
        }
        self.network = Network(self.manifest, graphs, self._exact)
        return True


def likely_worst(errors: Array) -> float:
    """Of each frame's error. Their largest alone would make the choice a matter of luck."""
    return float(max(errors.max(), errors.mean() + _DEVIATIONS * errors.std()))


def _remembering(camera: Graph) -> Graph:
    """Every trial of a later graph shows the cameras the same frames."""
    known: dict[bytes, Mapping[str, Array]] = {}

    def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        key = hashlib.sha256(inputs['image'].tobytes()).digest()
        if key not in known:
            known[key] = {'features': camera(inputs)['features'].copy()}
        return known[key]

    return run
