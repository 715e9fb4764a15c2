"""Runs an exported checkpoint's graphs, and skips those whose inputs have not changed."""

import collections
import logging
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import EngineName
from hivla_ros.policy import engines
from hivla_ros.policy.foreign.guidance import Guide
from hivla_ros.policy.foreign.manifest import TOKENIZER, ExportedManifest, Sampler, read_exported
from hivla_ros.policy.foreign.samples import Sample, moments, read_samples
from hivla_ros.policy.foreign.statistics import normalise, unnormalise
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.learned import Graph
from hivla_ros.policy.manifest import SAMPLES

log = logging.getLogger(__name__)


class Network:
    """In the policy's own camera names and units.

    Each of the `copies` of the cameras' graphs takes a share of the cameras, on its own thread.
    """

    def __init__(
        self,
        manifest: ExportedManifest,
        graphs: Mapping[str, Graph],
        folder: Path,
        copies: Sequence[Mapping[str, Graph]] = (),
    ) -> None:
        self._copies, self._pool = copies, ThreadPoolExecutor(max(1, len(copies)))
        self.manifest, self.graphs, self.engine_name = manifest, graphs, ''
        self._rng = np.random.default_rng()
        self._seen: dict[str, collections.deque[tuple[bytes, Array]]] = {
            name: collections.deque(maxlen=manifest.history) for name in manifest.cameras
        }
        self._command: str | None = None
        if manifest.takes_text:
            from tokenizers import Tokenizer

            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))

    def infer(self, observation: Observation) -> Array:
        manifest = self.manifest
        context = self.context(observation)
        if manifest.sampler:
            guide = Guide(observation.committed, manifest) if observation.committed else None
            rows = self.sample(manifest.sampler, context, observation.noise, guide)
        else:
            rows = self.graphs['head'](context)['actions']
        # A diffusion policy's first rows go with its earlier observations.
        rows = rows[0, -manifest.chunk_length :, : len(manifest.action.centre)]
        return unnormalise(rows, manifest.action)

    def context(self, observation: Observation) -> Mapping[str, Array]:
        manifest, past = self.manifest, moments(observation, self.manifest.history)
        states = normalise(np.array([moment.joints for moment in past]), manifest.state)
        inputs = {'state': states.astype(np.float32)}
        inputs |= self._features(past)
        if manifest.takes_text and observation.command != self._command:
            encoding = self._tokenizer.encode(observation.command.removesuffix('\n') + '\n')
            inputs['mask'] = np.array([encoding.attention_mask], np.int32)
            inputs |= self.graphs['command']({'tokens': np.array([encoding.ids], np.int32)})
        context = self.graphs['context'](inputs)
        self._command = observation.command
        return context

    def sample(
        self,
        sampler: Sampler,
        context: Mapping[str, Array],
        noise: Array | None,
        guide: Guide | None = None,
    ) -> Array:
        """Flow matching, DDPM and DDIM differ only in the weights of their steps."""
        if noise is None:
            noise = self._rng.standard_normal(sampler.noise_shape, np.float32)
        elif noise.shape != sampler.noise_shape:
            raise BadInputError(f'The noise is {noise.shape}. Give it as {sampler.noise_shape}.')
        sample: Array = noise[:1].astype(np.float32)
        for index, step in enumerate(sampler.steps):
            inputs = {'sample': sample, 'step': np.array([index], np.int32)}
            prediction = self.graphs['step']({**context, **inputs})['prediction']
            context = {}  # The graph keeps it.
            if guide:
                prediction = guide.steer(step, sample, prediction)
            clean = step.clean_from_sample * sample + step.clean_from_prediction * prediction
            if sampler.clip is not None:
                clean = clean.clip(-sampler.clip, sampler.clip)
            sample = step.clean * clean + step.sample * sample + step.prediction * prediction
            if step.noise:
                sample += step.noise * noise[1 + index]
        return sample

    def _features(self, past: list[Observation]) -> dict[str, Array]:
        cameras = list(zip(self.manifest.cameras, self.manifest.camera_graphs, strict=True))

        def encode(graphs: Mapping[str, Graph], first: int) -> dict[str, Array]:
            return {
                f'features_{index}': np.stack(
                    [self._encode(graphs[stage], camera, moment.images[camera]) for moment in past]
                )
                for index, (camera, stage) in enumerate(cameras)
                if index % (1 + len(self._copies)) == first
            }

        others = [self._pool.submit(encode, copy, n) for n, copy in enumerate(self._copies, 1)]
        try:
            features = encode(self.graphs, 0)
        finally:
            wait(others)  # Or the next call could find a graph still at work.
        for other in others:
            features |= other.result()
        return features

    def _encode(self, graph: Graph, camera: str, image: Array) -> Array:
        width, height = self.manifest.cameras[camera]
        if image.shape != (height, width, 3):
            raise BadInputError(
                f'{camera} gives pictures of shape {image.shape}, but the policy needs RGB at '
                f'{width}x{height}. Set the camera to that size.'
            )
        frame = image.tobytes()
        for earlier, features in self._seen[camera]:
            if earlier == frame:
                return features
        features = graph({'image': image})['features'].copy()
        self._seen[camera].append((frame, features))
        return features

    def errors(self, samples: list[Sample]) -> Array:
        """By sample and joint, the largest difference from its chunk, in the policy's units."""
        return np.array([np.abs(self.infer(seen) - chunk).max(0) for seen, chunk in samples])


def open_network(folder: Path, engine: str, threads: int, lanes: int = 1) -> Network:
    """With no check of its results. The cameras run in `lanes` at once, which share the threads."""
    manifest, module = read_exported(folder), engines.engine_module(engine)

    def opened(stage: str) -> Graph:
        share = threads // lanes if stage in manifest.camera_graphs else threads
        floats = manifest.floats(manifest.precisions[stage])
        return module.open_graph(folder / f'{stage}.onnx', share, floats)

    graphs, cameras = (
        {stage: opened(stage) for stage in manifest.precisions},
        manifest.camera_graphs,
    )
    copies = [{stage: opened(stage) for stage in {*cameras[n::lanes]}} for n in range(1, lanes)]
    network = Network(manifest, graphs, folder, copies)
    network.engine_name = engine
    return network


def load_network(folder: Path, engine: EngineName, threads: int, radians: Array | float) -> Network:
    """`radians` is the size of one of the policy's units, for each joint."""
    name, reason = engines.choose_engine() if engine == 'auto' else (engine, 'as set')
    if name == 'torch':
        raise BadInputError('An exported checkpoint has no torch network. Choose another engine.')
    with engines.explaining_failures(folder, name):
        # Threads that share one picture meet after every layer, and so wait on any that is held up.
        lanes = 1 if name == 'tensorrt' else math.gcd(threads, len(read_exported(folder).cameras))
        network = open_network(folder, name, threads, lanes)
        errors = network.errors(read_samples(folder / SAMPLES, network.manifest))
    error = float(np.max(errors * radians))
    engines.accept(folder, name, reason, error, network.manifest.tolerance)
    return network
