"""A pretrained VLM, made ready to be a policy's backbone."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from hivla_ros.agent.download import fetch_model
from hivla_ros.contract.errors import BadInputError
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.team import Team
from hivla_ros.policy.design import BACKBONE_CONFIG, TOKENIZER, Vlm
from hivla_ros.policy.manifest import Manifest
from hivla_ros.policy.vla.eyes import EYES

if TYPE_CHECKING:
    from hivla_ros.policy.vla.vlm import VlmBackbone

_RANK = 16


class BaseModel:
    def __init__(self, recipe: Recipe, team: Team) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder, self._tuning = fetch_model(recipe.backbone), recipe.tuning
        self.tokenizer_file = folder / TOKENIZER
        try:
            config = _cut(
                transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False), recipe
            )
            self._model, found = transformers.AutoModelForImageTextToText.from_pretrained(
                folder,
                config=config,
                dtype=team.low_precision if recipe.tuning == 'lora' else torch.float32,
                attn_implementation='eager' if team.device.type == 'cpu' else 'sdpa',
                use_safetensors=True,
                output_loading_info=True,
            )
            if found['missing_keys'] or not self.tokenizer_file.is_file():
                raise ValueError(f'it lacks {min(found["missing_keys"], default=TOKENIZER)}')
        except BadInputError:
            raise
        except Exception as error:  # The libraries have many error types for a bad file.
            raise BadInputError(
                f'{folder} does not hold a whole model ({str(error).splitlines()[0]}). '
                'Download it again, or name another backbone.'
            ) from None
        self.speaker: nn.Module = self._model.lm_head.requires_grad_(False)
        self.about = Vlm(
            name=Path(recipe.backbone).name, vocabulary_size=config.text_config.vocab_size
        )

    def backbone(self, manifest: Manifest) -> 'VlmBackbone':
        from hivla_ros.learning.lora import add_updates
        from hivla_ros.policy.vla.vlm import VlmBackbone

        backbone = VlmBackbone(self._model.model, manifest)
        backbone.requires_grad_(self._tuning == 'whole')
        backbone.language.embed_tokens.requires_grad_(False)
        if self._tuning == 'lora':
            add_updates(backbone.language, _RANK)
        return backbone

    def save_description(self, folder: Path) -> None:
        self._model.config.name_or_path = self.about.name  # Not a path on this machine.
        self._model.config.to_json_file(folder / BACKBONE_CONFIG, use_diff=False)
        shutil.copyfile(self.tokenizer_file, folder / TOKENIZER)


def merged_weights(network: nn.Module) -> dict[str, Tensor]:
    """With any low-rank updates added in, so that running needs neither peft nor the base model."""
    weights = {
        name.replace('.base_layer.', '.'): tensor
        for name, tensor in network.state_dict().items()
        if '.lora_' not in name
    }
    for name, module in network.named_modules():
        if update := getattr(module, 'get_delta_weight', None):
            weights[f'{name}.weight'] = weights[f'{name}.weight'] + update('default').detach()
    return weights


def _cut(config: Any, recipe: Recipe) -> Any:
    if config.model_type not in EYES:
        raise BadInputError(
            f'{recipe.backbone} is a {config.model_type} model. Name a SmolVLM2 or a Qwen3-VL.'
        )
    text, vision = config.text_config, config.vision_config
    depth = 'depth' if hasattr(vision, 'depth') else 'num_hidden_layers'
    for part, key, name in (
        (text, 'num_hidden_layers', 'text_layers'),
        (vision, depth, 'vision_layers'),
    ):
        has = getattr(part, key)
        if (wanted := getattr(recipe, name) or has) > has:
            raise BadInputError(f'{name} is {wanted}, but {recipe.backbone} has {has}. Lower it.')
        setattr(part, key, wanted)
    return config
