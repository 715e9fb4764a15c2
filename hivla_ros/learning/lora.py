"""Low-rank updates to a VLM's language model, and saving them as an adapter folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import peft
import torch
from safetensors.torch import save_file

from hivla_ros.agent.adapter import CONFIG, WEIGHTS, AdapterConfig
from hivla_ros.contract.writing import replacing
from hivla_ros.learning.team import Team

RANK, SCALE = 8, 2.0


def add_lora(model: Any, first_layer: int = 0) -> dict[str, torch.nn.Parameter]:
    """Returns the new parameters. Layers below `first_layer` then need no backward pass."""
    return add_updates(model.model.text_model, RANK, first_layer)


def add_updates(language: Any, rank: int, first_layer: int = 0) -> dict[str, torch.nn.Parameter]:
    layers = '|'.join(map(str, range(first_layer, len(language.layers))))
    targets = rf'layers\.({layers})\..*\.(q|k|v|o|up|down)_proj'
    config = peft.LoraConfig(r=rank, lora_alpha=int(rank * SCALE), target_modules=targets)
    peft.inject_adapter_in_model(config, language)
    added = {name: p for name, p in language.named_parameters() if p.requires_grad}
    # Updates accumulate in full precision; autocast narrows them for each pass.
    for parameter in added.values():
        parameter.data = parameter.data.float()
    for module in language.modules():
        module.cast_input_dtype_enabled = False
    return added


def narrowed() -> torch.autocast:
    """Adapters are tuned on the CPU, whichever device the run would give a policy."""
    return Team().autocast()


def save_adapter(folder: Path, config: AdapterConfig, weights: Mapping[str, torch.Tensor]) -> None:
    halved = {name: tensor.detach().half().contiguous() for name, tensor in weights.items()}
    with replacing(folder / CONFIG, folder / WEIGHTS) as (config_draft, weights_draft):
        config_draft.write_text(config.model_dump_json(indent=1) + '\n', encoding='utf-8')
        save_file(halved, weights_draft)
