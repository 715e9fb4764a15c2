"""What a backbone offers, and the small one."""

import abc

import torch
from torch import Tensor, nn

from hivla_ros.policy.design import Design
from hivla_ros.policy.vla.layers import Layer, causal_bias

_HEAD_WIDTH = 32
MAX_TOKENS = 256


class Backbone(nn.Module, abc.ABC):
    width: int
    heads: int
    head_width: int

    def look(self, views: Tensor) -> Tensor | None:
        """Its own encoding of the pictures, if it has one."""
        return None

    def open(
        self, pictures: Tensor | None, points: Tensor, tokens: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The embedded start of the sequence, and which of its tokens are present."""
        return points, torch.ones_like(points[..., 0]).float()

    @abc.abstractmethod
    def forward(
        self, sequence: Tensor, present: Tensor, pictures: Tensor | None
    ) -> tuple[Tensor, list[Tensor]]:
        """Causal. The last hidden state, and keys and values for each of the expert's layers."""


class SmallBackbone(Backbone):
    """It reads pictures and command only through the heat maps' features."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.width, self.head_width = design.width, _HEAD_WIDTH
        self.heads = design.width // _HEAD_WIDTH
        self.positions = nn.Embedding(MAX_TOKENS, design.width)
        nn.init.normal_(self.positions.weight, std=0.2)
        self.layers = nn.ModuleList(
            Layer(design.width, self.heads, _HEAD_WIDTH) for _ in range(design.layers)
        )
        self.norm = nn.LayerNorm(design.width)

    def forward(
        self, sequence: Tensor, present: Tensor, pictures: Tensor | None
    ) -> tuple[Tensor, list[Tensor]]:
        places = (torch.cumsum(present, 1) - 1).long().clamp(max=MAX_TOKENS - 1)
        hidden = sequence + self.positions(places).to(sequence.dtype)
        bias, cache = causal_bias(present), []
        for layer in self.layers:
            hidden, own = layer(hidden, bias)
            cache.append(own)
        return self.norm(hidden), cache
