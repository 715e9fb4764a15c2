"""Loads SmolVLM2 through `transformers`, with as many of its layers as an adapter uses."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file

from hivla_ros.agent.adapter import WEIGHTS, AdapterConfig
from hivla_ros.agent.download import fetch_model
from hivla_ros.contract.errors import BadInputError


def native_dtype() -> torch.dtype:
    """bfloat16 halves the work where the CPU has it, and is emulated slowly where it has not."""
    has = torch.cpu.get_capabilities()
    return torch.bfloat16 if has.get('avx512_bf16') or has.get('bf16') else torch.float32


def load_base(config: AdapterConfig) -> tuple[Any, Any]:
    """The frozen model and its tokenizer."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = fetch_model(config.base)
    try:
        shape = transformers.SmolVLMConfig.from_pretrained(folder)
        shape.vision_config.num_hidden_layers = config.vision_layers
        shape.text_config.num_hidden_layers = (
            config.text_layers or shape.text_config.num_hidden_layers
        )
        model = transformers.SmolVLMForConditionalGeneration.from_pretrained(
            folder, config=shape, dtype=native_dtype(), use_safetensors=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise BadInputError(
            f'{folder} does not hold a whole SmolVLM2 model ({error}). Download it again.'
        ) from None
    return model.eval().requires_grad_(False), tokenizer


def load_tuned(
    folder: Path, config: AdapterConfig, extra: torch.nn.Module | None = None
) -> tuple[Any, Any]:
    """The model with an adapter's low-rank updates merged in. Its other weights go to `extra`."""
    model, tokenizer = load_base(config)
    try:
        weights = load_file(folder / WEIGHTS)
        for name in [name for name in weights if '.lora_A.' in name]:
            down, up = weights.pop(name), weights.pop(name.replace('.lora_A.', '.lora_B.'))
            weight = model.model.text_model.get_submodule(name.split('.lora_A.')[0]).weight
            weight.copy_(
                torch.addmm(weight.float(), up.float(), down.float(), alpha=config.lora_scale)
            )
        (extra or torch.nn.Module()).load_state_dict(weights)
    except (OSError, KeyError, AttributeError, RuntimeError, SafetensorError) as error:
        raise BadInputError(
            f'{folder / WEIGHTS} is damaged or does not fit {config.base} '
            f'({str(error).splitlines()[0]}). Restore it, or tune it again.'
        ) from None
    return model, tokenizer
