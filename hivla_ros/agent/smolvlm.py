"""Loads SmolVLM2 through `transformers`, with as many of its layers as an adapter uses."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file

from hivla_ros.agent.adapter import WEIGHTS, AdapterConfig
from hivla_ros.agent.download import fetch_model
from hivla_ros.contract.errors import BadInputError
from hivla_ros.policy.precision import native_dtype

_FEW_TOKENS, _PATCHES = 8, 256


def read_shape(config: AdapterConfig) -> Any:
    """The base model's configuration, cut down to the layers that the adapter uses."""
    transformers.logging.set_verbosity_error()
    with _base_folder(config) as folder:
        shape = transformers.SmolVLMConfig.from_pretrained(folder)
    text_layers = config.text_layers or shape.text_config.num_hidden_layers
    for part, used in (
        (shape.vision_config, config.vision_layers),
        (shape.text_config, text_layers),
    ):
        if used > part.num_hidden_layers:
            raise BadInputError(
                f'The adapter uses {used} layers where {config.base} has {part.num_hidden_layers}. '
                'Give the base model that it was tuned on.'
            )
        part.num_hidden_layers = used
    return shape


def load_base(config: AdapterConfig, dtype: torch.dtype | None = None) -> tuple[Any, Any]:
    """The frozen model and its tokenizer."""
    transformers.logging.disable_progress_bar()
    shape = read_shape(config)
    with _base_folder(config) as folder:
        model = transformers.SmolVLMForConditionalGeneration.from_pretrained(
            folder, config=shape, dtype=dtype or native_dtype(), use_safetensors=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return model.eval().requires_grad_(False), tokenizer


@contextlib.contextmanager
def _base_folder(config: AdapterConfig) -> Iterator[Path]:
    folder = fetch_model(config.base)
    try:
        yield folder
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise BadInputError(
            f'{folder} does not hold a whole SmolVLM2 model ({error}). Download it again.'
        ) from None


def load_tuned(
    folder: Path, config: AdapterConfig, extra: torch.nn.Module | None = None
) -> tuple[Any, Any]:
    """As `load_merged`, with the weights laid out once for the CPU's matrix products."""
    model, tokenizer = load_merged(folder, config, extra)
    vision = model.model.vision_model
    for layer in vision.encoder.layers if vision.config.hidden_act == 'gelu_pytorch_tanh' else ():
        layer.mlp.fc1 = _PackedLinear(layer.mlp.fc1, _PATCHES, gelu=True)
        layer.mlp.activation_fn = torch.nn.Identity()
    _pack(vision, _PATCHES)
    _pack(model.model.text_model, _FEW_TOKENS)
    if config.role == 'planner':  # A detector reads only three rows of the head.
        model.lm_head = _PackedLinear(model.lm_head, _FEW_TOKENS)
    return model, tokenizer


def load_merged(
    folder: Path,
    config: AdapterConfig,
    extra: torch.nn.Module | None = None,
    dtype: torch.dtype | None = None,
) -> tuple[Any, Any]:
    """The model with an adapter's low-rank updates merged in. Its other weights go to `extra`."""
    model, tokenizer = load_base(config, dtype)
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


def _pack(module: torch.nn.Module, rows: int) -> None:
    for name, child in module.named_children():
        if isinstance(child, torch.nn.Linear):
            setattr(module, name, _PackedLinear(child, rows))
        else:
            _pack(child, rows)


class _PackedLinear(torch.nn.Module):
    """oneDNN otherwise lays a weight out at each call, which for few rows is most of the cost."""

    def __init__(self, linear: torch.nn.Linear, usual_rows: int, gelu: bool = False) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), usual_rows)
        self._bias = linear.bias
        self._then = ('gelu', (), 'tanh') if gelu else ('none', (), '')

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, *self._then)
