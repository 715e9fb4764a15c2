"""The action expert: a transformer over a chunk's rows that also attends to the backbone."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from hivla_ros.policy.manifest import Manifest
from hivla_ros.policy.vla.backbone import Backbone
from hivla_ros.policy.vla.layers import Layer, Memory, attention_bias


class Situation(NamedTuple):
    """All in the network's own scale."""

    memory: Memory
    state: Tensor
    prefix: Tensor
    """A chunk whose `known` rows are committed."""
    known: Tensor
    """(batch, rows, 1)."""


def rows_per_token(manifest: Manifest) -> int:
    assert manifest.design is not None
    return math.ceil(manifest.chunk_length / manifest.design.action_tokens)


class Expert(nn.Module):
    def __init__(self, manifest: Manifest, backbone: Backbone, hint: int, outputs: int = 1) -> None:
        """`hint` is the width of what modulates it, and `outputs` the values for each action."""
        super().__init__()
        assert manifest.design is not None
        design, joints, width = manifest.design, len(manifest.joints), manifest.design.width
        self._rows, self._tokens = rows_per_token(manifest), design.action_tokens
        self.from_rows = nn.Linear(self._rows * (joints + 1), width)
        self.positions = nn.Parameter(0.2 * torch.randn(self._tokens, width))
        self.condition = nn.Sequential(
            nn.Linear(joints + hint, width), nn.GELU(), nn.Linear(width, 3 * width)
        )
        self.layers = nn.ModuleList(
            Layer(width, backbone.heads, backbone.head_width) for _ in range(design.layers)
        )
        self.out = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, self._rows * joints * outputs)
        )

    def forward(self, rows: Tensor, hint: Tensor, situation: Situation) -> Tensor:
        """`rows` is (batch, draws, rows, joints). The draws share the memory and nothing else."""
        (batch, draws, length, _), memory = rows.shape, situation.memory
        known = situation.known[:, None].expand(-1, draws, -1, -1)
        marked = torch.cat([known * situation.prefix[:, None] + (1 - known) * rows, known], 3)
        marked = pad(marked, (0, 0, 0, self._rows * self._tokens - length))
        state = situation.state[:, None].expand(-1, draws, -1)
        condition = self.condition(torch.cat([state, hint], 2))[:, :, None]
        start, scale, shift = condition.expand(-1, -1, self._tokens, -1).flatten(1, 2).chunk(3, 2)
        hidden = self.from_rows(marked.reshape(batch, draws * self._tokens, -1)) + start
        hidden = hidden + self.positions.repeat(draws, 1).to(hidden.dtype)
        draw = torch.arange(draws * self._tokens, device=rows.device) // self._tokens
        own = (draw[:, None] == draw).float().expand(batch, -1, -1)
        bias = attention_bias(
            torch.cat([memory.present[:, None].expand(-1, len(draw), -1), own], 2)
        )
        modulation = 1 + scale, shift
        for layer, earlier in zip(self.layers, memory.cache, strict=True):
            hidden, _ = layer(hidden, bias, earlier, modulation)
        output = self.out(hidden).float().reshape(batch, draws, self._rows * self._tokens, -1)
        return output[:, :, :length]
