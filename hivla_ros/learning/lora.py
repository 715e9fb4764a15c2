"""Low-rank updates to SmolVLM2's language model, and saving them as an adapter folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import peft
import torch
from safetensors.torch import save_file

from hivla_ros.agent.adapter import CONFIG, WEIGHTS, AdapterConfig
from hivla_ros.learning.team import Team

RANK, SCALE = 8, 2.0


def add_lora(model: Any, first_layer: int = 0) -> dict[str, torch.nn.Parameter]:
    """Returns the new parameters. Layers below `first_layer` then need no backward pass."""
    language = model.model.text_model
    layers = '|'.join(map(str, range(first_layer, len(language.layers))))
    targets = rf'layers\.({layers})\..*\.(q|k|v|o|up|down)_proj'
    config = peft.LoraConfig(r=RANK, lora_alpha=int(RANK * SCALE), target_modules=targets)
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
    # A run that is killed while it saves must leave the last adapter whole.
    draft = folder / 'adapter.draft'
    draft.write_text(config.model_dump_json(indent=1) + '\n', encoding='utf-8')
    draft.replace(folder / CONFIG)
    save_file(halved, draft)
    draft.replace(folder / WEIGHTS)
