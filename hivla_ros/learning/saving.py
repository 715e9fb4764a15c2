"""Writes a policy folder: manifest, weights, ONNX graph and parity samples."""

import logging
import warnings
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch

from hivla_ros.learning.samples import Samples
from hivla_ros.policy.engines.torch_engine import TorchEngine, load_network
from hivla_ros.policy.learned import with_prefix
from hivla_ros.policy.manifest import GRAPH, MANIFEST, SAMPLES, WEIGHTS, Manifest
from hivla_ros.policy.network import PolicyNetwork
from hivla_ros.policy.preprocessing import Tokenizer

PARITY_SAMPLES = 8


def save_checkpoint(
    folder: Path, manifest: Manifest, samples: Samples, network: PolicyNetwork
) -> None:
    """All of a policy but its graph, which `hivla export` can add if training is cut short."""
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + '\n', encoding='utf-8')
    weights = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    safetensors.torch.save_file(weights, folder / WEIGHTS)
    rows = np.linspace(0, len(samples) - 1, PARITY_SAMPLES).astype(int)
    tokenize = Tokenizer(manifest.vocabulary)
    # Prefixes from empty to full, so that an engine is checked on them too.
    slots, recorded = manifest.max_prefix, samples.column('chunk', rows)
    lengths = np.linspace(0, slots, len(rows)).astype(int)
    states = [
        with_prefix(state, chunk[:length], slots)
        for state, chunk, length in zip(
            samples.column('state', rows), recorded, lengths, strict=True
        )
    ]
    inputs = {
        'views': np.array(samples.views[rows]),
        'state': np.stack(states),
        'tokens': np.stack([tokenize(samples.commands[row]) for row in rows]),
    }
    chunk = TorchEngine(load_network(folder))(inputs)
    safetensors.numpy.save_file(inputs | {'chunk': chunk}, folder / SAMPLES)


def export_graph(folder: Path) -> None:
    """One static graph for a batch of one, which every engine reads."""
    stored = safetensors.torch.load_file(folder / SAMPLES)
    names = ['views', 'state', 'tokens']
    logging.getLogger('torch.onnx').setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        program = torch.onnx.export(
            load_network(folder),
            tuple(stored[name][:1] for name in names),
            input_names=names,
            output_names=['chunk'],
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    # The exporter's notes hold stack traces, with this machine's paths.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.save(folder / GRAPH, external_data=False)
