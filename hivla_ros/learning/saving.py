"""Writes a policy folder: manifest, weights, ONNX graph and parity samples."""

import logging
import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.samples import texts_of
from hivla_ros.policy.design import BACKBONE_CONFIG, TOKENIZER
from hivla_ros.policy.engines.torch_engine import TorchEngine, load_network
from hivla_ros.policy.learned import with_prefix
from hivla_ros.policy.manifest import GRAPH, MANIFEST, SAMPLES, WEIGHTS, Manifest
from hivla_ros.policy.preprocessing import command_tokenizer

PARITY_SAMPLES = 8


def save_policy(
    run: Run, manifest: Manifest, weights: Mapping[str, torch.Tensor], columns: Mapping[str, Array]
) -> None:
    """Through a draft, as weights are of no use beside the samples of earlier ones."""
    draft = run.work / 'draft'
    draft.mkdir(exist_ok=True)
    for name in (BACKBONE_CONFIG, TOKENIZER) if manifest.vlm else ():
        shutil.copyfile(run.folder / name, draft / name)
    (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1) + '\n', encoding='utf-8')
    plain = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
    safetensors.torch.save_file(plain, draft / WEIGHTS)
    _save_samples(draft, manifest, columns)
    for name in (WEIGHTS, SAMPLES, MANIFEST):
        (draft / name).replace(run.folder / name)


def _save_samples(folder: Path, manifest: Manifest, columns: Mapping[str, Array]) -> None:
    """Some inputs, and what the saved weights make of them."""
    rows = np.linspace(0, len(columns['state']) - 1, PARITY_SAMPLES).astype(int)
    tokenize = command_tokenizer(manifest, folder)
    # Prefixes from empty to full, so that an engine is checked on them too.
    slots = manifest.max_prefix
    lengths = np.linspace(0, slots, len(rows)).astype(int)
    states = [
        with_prefix(columns['state'][row], columns['chunk'][row, :length], slots)
        for row, length in zip(rows, lengths, strict=True)
    ]
    inputs = {
        'views': np.array(columns['views'][rows]),
        'state': np.stack(states),
        'tokens': np.stack([tokenize(text) for text in texts_of(columns['command'][rows])]),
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
    # Near protobuf's limit of 2 GB, torch puts the weights in a second file all the same.
    program.save(folder / GRAPH, external_data=False)
