"""Eager torch: the reference that the other engines must reproduce."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_model

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.manifest import WEIGHTS, read_manifest
from hivla_ros.policy.network import PolicyNetwork


def load_network(folder: Path) -> PolicyNetwork:
    network = PolicyNetwork(read_manifest(folder))
    load_model(network, folder / WEIGHTS)
    return network.eval()


class TorchEngine:
    def __init__(self, network: PolicyNetwork) -> None:
        self._network = network

    def __call__(self, inputs: Mapping[str, Array]) -> Array:
        with torch.inference_mode():
            return self._network(
                **{name: torch.from_numpy(x) for name, x in inputs.items()}
            ).numpy()


def open_engine(folder: Path, threads: int) -> TorchEngine:
    torch.set_num_threads(threads)
    return TorchEngine(load_network(folder))
