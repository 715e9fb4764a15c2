"""The transformer layer of the small backbone and the action expert."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_HIDDEN = -1e4


class Memory(NamedTuple):
    """What the action expert reads of the backbone."""

    cache: list[Tensor]
    """For each of its layers, keys and values: (batch, 2, heads, tokens, head width)."""
    present: Tensor
    """(batch, tokens): 1, or 0 for padding."""

    def first(self, tokens: int) -> 'Memory':
        return Memory([layer[:, :, :, :tokens] for layer in self.cache], self.present[:, :tokens])


def attention_bias(allowed: Tensor) -> Tensor:
    """From (batch, queries, keys) of 0 and 1. It is finite, so that 16-bit engines stay so."""
    return ((1 - allowed) * _HIDDEN)[:, None]


def causal_bias(present: Tensor) -> Tensor:
    order = torch.arange(present.shape[1], device=present.device)
    return attention_bias((order[:, None] >= order).float() * present[:, None])


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, head_width: int) -> None:
        super().__init__()
        self._heads = heads, head_width
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.project = nn.Linear(width, 3 * heads * head_width)
        self.merge = nn.Linear(heads * head_width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(
        self,
        hidden: Tensor,
        bias: Tensor,
        earlier: Tensor | None = None,
        modulation: tuple[Tensor, Tensor] | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The new hidden state and its keys and values. Those `earlier` are attended to as well."""
        projected = self.project(self._normed(0, hidden, modulation))
        split = projected.unflatten(2, (3, *self._heads)).permute(0, 2, 3, 1, 4)
        queries, own = split.split([1, 2], 1)
        read = own if earlier is None else torch.cat([earlier.to(own.dtype), own], 3)
        keys, values = read.unbind(1)
        # On a CPU, torch's fused attention takes five times as long to train in bfloat16.
        scores = queries.squeeze(1) @ keys.transpose(2, 3) * self._heads[1] ** -0.5
        mixed = (scores + bias.to(scores.dtype)).softmax(-1) @ values
        hidden = hidden + self.merge(mixed.transpose(1, 2).flatten(2))
        return hidden + self.mlp(self._normed(1, hidden, modulation)), own

    def _normed(
        self, index: int, hidden: Tensor, modulation: tuple[Tensor, Tensor] | None
    ) -> Tensor:
        normed = self.norms[index](hidden)
        return normed if modulation is None else normed * modulation[0] + modulation[1]
