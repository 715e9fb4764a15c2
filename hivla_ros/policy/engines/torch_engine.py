"""Eager torch: the reference that the other engines must reproduce."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_model

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.manifest import WEIGHTS, read_manifest
from hivla_ros.policy.network import PolicyNetwork
from hivla_ros.policy.vla.network import VlaNetwork


def load_network(folder: Path) -> torch.nn.Module:
    manifest = read_manifest(folder)
    network: torch.nn.Module
    if manifest.vlm:
        from hivla_ros.policy.vla.vlm import VlmBackbone, blank_model

        network = VlaNetwork(manifest, VlmBackbone(blank_model(folder), manifest))
    else:
        network = VlaNetwork(manifest) if manifest.design else PolicyNetwork(manifest)
    load_model(network, folder / WEIGHTS)
    return network.eval()


class TorchEngine:
    def __init__(self, network: torch.nn.Module) -> None:
        self._network, self._device = network, next(network.parameters()).device

    def __call__(self, inputs: Mapping[str, Array]) -> Array:
        with torch.inference_mode():
            tensors = {name: torch.from_numpy(x).to(self._device) for name, x in inputs.items()}
            return self._network(**tensors).cpu().numpy()


def open_engine(folder: Path, threads: int) -> TorchEngine:
    torch.set_num_threads(threads)
    return TorchEngine(load_network(folder))
