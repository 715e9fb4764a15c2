"""Pictures, command and reasoning are the semantic prefix. The state and the queries follow it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from hivla_ros.policy.manifest import Manifest
from hivla_ros.policy.network import Perception, Units, feature_count
from hivla_ros.policy.vla.backbone import Backbone, SmallBackbone
from hivla_ros.policy.vla.expert import Situation
from hivla_ros.policy.vla.heads import HEADS
from hivla_ros.policy.vla.layers import Memory

_POINT_TOKENS = 4


class Sight(NamedTuple):
    features: Tensor
    """From the heat maps. A VLM's own tokens are too coarse to place a small object."""
    pictures: Tensor | None
    tokens: Tensor


class Thought(NamedTuple):
    memory: Memory
    reasoning: Tensor
    """The hidden state at each token of the reasoning."""
    queries: Tensor
    """The same at each action query, and then at the score query."""


class VlaNetwork(nn.Module):
    def __init__(self, manifest: Manifest, backbone: Backbone | None = None) -> None:
        super().__init__()
        assert manifest.design is not None
        design, self._length = manifest.design, manifest.chunk_length
        self._truncates = design.truncation
        self.units, self.perception = Units(manifest), Perception(manifest)
        self.backbone = backbone or SmallBackbone(design)
        width = self.backbone.width
        self.from_points = nn.Linear(feature_count(manifest), _POINT_TOKENS * width)
        self.from_state = nn.Sequential(
            nn.Linear(len(manifest.joints), width), nn.GELU(), nn.Linear(width, width)
        )
        self.queries = nn.Parameter(0.2 * torch.randn(design.action_tokens + 1, width))
        self.head = HEADS[design.head](manifest, self.backbone)

    def forward(self, views: Tensor, state: Tensor, tokens: Tensor) -> Tensor:
        """One pass of the backbone, with no reasoning."""
        sight = Sight(self.perception(views, tokens)[0], self.backbone.look(views), tokens)
        return self.act(self.think(sight, state).memory, state)

    def think(
        self,
        sight: Sight,
        state: Tensor,
        reasoning: tuple[Tensor, Tensor] | None = None,
        queries: bool = False,
    ) -> Thought:
        """`reasoning` is embedded text, and which of its tokens are present."""
        points = self.from_points(sight.features).unflatten(1, (_POINT_TOKENS, -1))
        parts = [self.backbone.open(sight.pictures, points, sight.tokens)]
        opening = parts[0][0].shape[1]
        parts += [reasoning] if reasoning else []
        semantic = sum(embedded.shape[1] for embedded, _ in parts)
        if queries or not self._truncates:
            own = self.from_state(self.units.state(state))[:, None].float()
            asked = torch.cat([own, self.queries.expand(own.shape[0], -1, -1)], 1)
            parts.append((asked, torch.ones_like(asked[..., 0])))
        sequence = torch.cat([embedded.to(parts[0][0].dtype) for embedded, _ in parts], 1)
        present = torch.cat([present for _, present in parts], 1)
        hidden, cache = self.backbone(sequence, present, sight.pictures)
        memory = Memory(cache, present)
        return Thought(
            memory.first(semantic) if self._truncates else memory,
            hidden[:, opening:semantic],
            hidden[:, semantic + 1 :],
        )

    def act(self, memory: Memory, state: Tensor) -> Tensor:
        return self.units.chunk(self.head(self.situation(memory, state)), state)

    def situation(self, memory: Memory, state: Tensor) -> Situation:
        joints = self.units.state(state)
        if prefix := self.units.prefix(state):
            rest = 0, 0, 0, self._length - self.units.slots
            rows, known = pad(self.units.scaled(prefix[0], state), rest), pad(prefix[1], rest)
        else:
            rows = joints.new_zeros(joints.shape[0], self._length, joints.shape[1])
            known = rows[..., :1]
        return Situation(memory, joints, rows, known)
