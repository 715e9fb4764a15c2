"""Each VLM family's vision tower, for pictures of one fixed size."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate


def _pixels(images: Tensor, height: int, width: int) -> Tensor:
    """Both families scale their pixels to between -1 and 1."""
    pixels = images.permute(0, 3, 1, 2) / 127.5 - 1
    same = pixels.shape[2:] == (height, width)
    return pixels if same else interpolate(pixels, (height, width), mode='bilinear')


class SmolEyes(nn.Module):
    """Its connector takes only squares."""

    positions: Tensor

    def __init__(self, model: Any, size: tuple[int, int]) -> None:
        super().__init__()
        self.tower, self.connector = model.vision_model, model.connector
        embeddings, patch = self.tower.embeddings, model.config.vision_config.patch_size
        across = math.ceil(max(size) / (patch * model.config.scale_factor))
        self._side, self._tokens = across * patch * model.config.scale_factor, across**2
        blank = torch.zeros(1, 3, self._side, self._side, dtype=model.dtype)
        whole = torch.ones(1, self._side // patch, self._side // patch, dtype=torch.bool)
        with torch.no_grad():
            positions = embeddings(blank, whole).float() - embeddings.patch_embedding.bias
        self.register_buffer('positions', positions.contiguous())

    @staticmethod
    def language_of(model: Any) -> Any:
        return model.text_model

    def places(self, cameras: int) -> Tensor:
        return torch.arange(cameras * self._tokens)[None]

    def forward(self, images: Tensor) -> Tensor:
        """(images, 1, tokens, width)."""
        patches = self.tower.embeddings.patch_embedding(_pixels(images, self._side, self._side))
        placed = patches.flatten(2).transpose(1, 2) + self.positions
        hidden = self.tower.encoder(placed.to(self.tower.post_layernorm.weight.dtype))
        return self.connector(self.tower.post_layernorm(hidden.last_hidden_state))[:, None]


class QwenEyes(nn.Module):
    positions: Tensor
    rotation: Tensor

    def __init__(self, model: Any, size: tuple[int, int]) -> None:
        super().__init__()
        self.tower, config = model.visual, model.config.vision_config
        self._patch, self._merge = config.patch_size, config.spatial_merge_size
        self._frames = config.temporal_patch_size
        self._columns, self._rows = (math.ceil(side / (self._patch * self._merge)) for side in size)
        grid = torch.tensor([[1, self._rows * self._merge, self._columns * self._merge]])
        blank = torch.zeros(int(grid.prod()), 3 * self._frames * self._patch**2)

        # The tower derives these from the grid with control flow that cannot be traced.
        def keep(_: Any, inputs: tuple[Tensor], options: dict[str, Any]) -> None:
            positions = inputs[0].float() - self.tower.patch_embed(blank)
            self.register_buffer('positions', positions.contiguous())
            rotation = torch.stack(options['position_embeddings'])
            self.register_buffer('rotation', rotation, persistent=False)

        with (
            torch.no_grad(),
            self.tower.blocks[0].register_forward_pre_hook(keep, with_kwargs=True),
        ):
            self.tower(blank, grid)

    @staticmethod
    def language_of(model: Any) -> Any:
        return model.language_model

    def places(self, cameras: int) -> Tensor:
        """Time, row and column of each token."""
        one = np.indices((1, self._rows, self._columns)).reshape(3, -1)
        step = max(self._rows, self._columns)
        return torch.from_numpy(np.hstack([one + camera * step for camera in range(cameras)]))

    def forward(self, images: Tensor) -> Tensor:
        """(images, levels, tokens, width)."""
        tower, count, cell = self.tower, images.shape[0], self._merge * self._patch
        cells = _pixels(images, self._rows * cell, self._columns * cell).reshape(
            count, 3, self._rows, self._merge, self._patch, self._columns, self._merge, self._patch
        )
        patches = cells.permute(0, 2, 5, 3, 6, 1, 4, 7).reshape(-1, 3, 1, self._patch**2)
        hidden = tower.patch_embed(patches.repeat(1, 1, self._frames, 1))
        hidden = (hidden + self.positions.repeat(count, 1)).to(tower.merger.norm.weight.dtype)
        levels = []
        ends = np.arange(count + 1) * self.positions.shape[0]
        rotation = self.rotation.repeat(1, count, 1).unbind()
        for index, block in enumerate(tower.blocks):
            hidden = block(hidden, cu_seqlens=ends, position_embeddings=rotation)
            if index in tower.deepstack_visual_indexes:
                merger = tower.deepstack_merger_list[tower.deepstack_visual_indexes.index(index)]
                levels.append(merger(hidden))
        merged = [level.unflatten(0, (count, -1)) for level in (tower.merger(hidden), *levels)]
        return torch.stack(merged, 1)


EYES: dict[str, type[SmolEyes] | type[QwenEyes]] = {'smolvlm': SmolEyes, 'qwen3_vl': QwenEyes}
"""By `model_type`."""
