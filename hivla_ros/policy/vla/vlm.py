"""A `transformers` VLM as the backbone, run layer by layer so that it traces to a static graph."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.functional import layer_norm

from hivla_ros.policy.design import BACKBONE_CONFIG
from hivla_ros.policy.manifest import Manifest
from hivla_ros.policy.preprocessing import FIRST_WORD, PADDING
from hivla_ros.policy.vla.backbone import Backbone
from hivla_ros.policy.vla.eyes import EYES
from hivla_ros.policy.vla.layers import causal_bias


def blank_model(folder: Path) -> Any:
    """The architecture that a policy folder's weights fit. No code comes from the folder."""
    values = json.loads((folder / BACKBONE_CONFIG).read_text(encoding='utf-8'))
    config = transformers.AutoConfig.for_model(**values)
    return transformers.AutoModel.from_config(config, dtype=torch.float32)


class VlmBackbone(Backbone):
    picture_places: Tensor

    def __init__(self, model: Any, manifest: Manifest) -> None:
        super().__init__()
        assert manifest.design is not None
        self.eyes = EYES[model.config.model_type](model, manifest.image_size)
        self.language = self.eyes.language_of(model)
        config = self.language.config
        self.width, self.heads = config.hidden_size, config.num_key_value_heads
        self.head_width = self.language.layers[0].self_attn.head_dim
        last = len(self.language.layers) - 1
        self._read = np.linspace(last, 0, manifest.design.layers).round().astype(int).tolist()[::-1]
        places = self.eyes.places(len(manifest.cameras))
        self._first_place = int(places.max()) + 1
        self.register_buffer('picture_places', places, persistent=False)

    def look(self, views: Tensor) -> Tensor:
        """(batch, levels, tokens, width). Levels past the first join later layers."""
        return (
            self.eyes(views.float().flatten(0, 1))
            .unflatten(0, views.shape[:2])
            .transpose(1, 2)
            .flatten(2, 3)
        )

    def embed(self, tokens: Tensor) -> Tensor:
        return self.language.embed_tokens((tokens - FIRST_WORD).clamp(min=0)).float()

    def open(
        self, pictures: Tensor | None, points: Tensor, tokens: Tensor
    ) -> tuple[Tensor, Tensor]:
        assert pictures is not None
        seen = torch.cat([pictures[:, 0].float(), points.float()], 1)
        present = torch.cat([torch.ones_like(seen[..., 0]), (tokens != PADDING).float()], 1)
        return torch.cat([seen, self.embed(tokens)], 1), present

    def forward(
        self, sequence: Tensor, present: Tensor, pictures: Tensor | None
    ) -> tuple[Tensor, list[Tensor]]:
        assert pictures is not None
        count, hidden, cache = pictures.shape[2], sequence, []
        rotation = self.language.rotary_emb(hidden, self._places(present[:, count:]))
        bias = causal_bias(present)
        for index, layer in enumerate(self.language.layers):
            if index in self._read:
                cache += [self._keys_and_values(layer, hidden)] * self._read.count(index)
            hidden = layer(hidden, attention_mask=bias, position_embeddings=rotation)
            if index + 1 < pictures.shape[1]:
                hidden = torch.cat(
                    [hidden[:, :count] + pictures[:, index + 1], hidden[:, count:]], 1
                )
        return self.language.norm(hidden), cache

    def _places(self, present: Tensor) -> Tensor:
        """Padding takes no place. Qwen3-VL has three axes of them, and SmolVLM2 one."""
        rest = (torch.cumsum(present, 1) - 1).long() + self._first_place
        axes = self.picture_places.shape[0]
        pictures = self.picture_places[:, None].expand(-1, rest.shape[0], -1)
        places = torch.cat([pictures, rest.expand(axes, -1, -1)], 2)
        return places if axes > 1 else places[0]

    def _keys_and_values(self, layer: Any, hidden: Tensor) -> Tensor:
        """Before rotation, and normalised: pretrained ones differ greatly in size."""
        normed, attention = layer.input_layernorm(hidden), layer.self_attn
        both = torch.stack([attention.k_proj(normed), attention.v_proj(normed)], 1)
        heads = both.unflatten(3, (self.heads, self.head_width)).transpose(2, 3)
        return layer_norm(heads, (self.head_width,))
