"""What the trainer needs from a network, and the losses that do not depend on its kind."""

import abc

import torch
from torch import Tensor, nn

from hivla_ros.learning.batches import Batch, Encoders
from hivla_ros.learning.fitting import Losses
from hivla_ros.learning.reasoning import point_loss, slant_loss
from hivla_ros.learning.recipe import Recipe
from hivla_ros.policy.manifest import Manifest
from hivla_ros.policy.network import STRIDE, PolicyNetwork, Units, contexts_in
from hivla_ros.policy.preprocessing import PADDING, UNKNOWN
from hivla_ros.policy.vla.network import VlaNetwork

_WORD_DROPOUT, _FEATURE_NOISE = 0.01, 0.02
_STRAY, _MENDING = 0.25, 0.15
"""A prefix's error as a share of the actions' spread, and the time constant of its mending."""


class Objective(nn.Module, abc.ABC):
    """Holds the network and the parts that only training uses.

    A batch may hold what `fixed` or `frozen` gave for its rows, in place of the pictures.
    """

    network: PolicyNetwork | VlaNetwork
    units: Units
    encoders: Encoders
    learning_rate: float
    head_batches: int
    """How many times larger a batch is once the costly part is frozen."""

    def __init__(self, manifest: Manifest, recipe: Recipe) -> None:
        super().__init__()
        self.manifest, self.recipe = manifest, recipe

    @abc.abstractmethod
    def losses(self, batch: Batch) -> Losses: ...

    @abc.abstractmethod
    def predict(self, batch: Batch) -> Tensor: ...

    @abc.abstractmethod
    def head(self) -> nn.Module:
        """All that still learns once the costly part is frozen."""

    def fixed(self, batch: Batch) -> Batch:
        """What the parts that never learn make of a batch."""
        return {}

    def frozen(self, batch: Batch) -> Batch:
        """What the costly part makes of a batch."""
        return {'features': self.perceive(batch)[0]}

    def weights(self) -> dict[str, Tensor]:
        return dict(self.network.state_dict())

    def perceive(self, batch: Batch) -> tuple[Tensor, Losses]:
        """The heat maps' features, and their loss on any labelled points."""
        if 'features' in batch:
            features = batch['features']
            # A little noise keeps the head from telling samples apart by chance detail.
            noise = _FEATURE_NOISE * features.std(0, correction=0) if self.training else 0
            return features + noise * torch.randn_like(features), {}
        views, tokens = batch['views'], batch['command']
        if self.training:
            dropped = (torch.rand_like(tokens.float()) < _WORD_DROPOUT) & (tokens != PADDING)
            tokens = tokens.masked_fill(dropped, UNKNOWN)
            if jitter := self.recipe.colour_jitter:
                gains = torch.rand(*views.shape[:2], 1, 1, 3, device=views.device) * 2 - 1
                views = (views * (1 + jitter * gains)).clamp(max=255)
        features, logits = self.network.perception(views, tokens)
        if 'points' not in batch:
            return features, {}
        columns, rows = (side // STRIDE for side in self.manifest.image_size)
        labelled = logits[:, :, : batch['points'].shape[2]]
        losses = {'points': point_loss(labelled, batch['points'], (columns, rows))}
        if 'slants' in batch:
            losses['slants'] = 2 * slant_loss(
                contexts_in(features, views.shape[1]), batch['slants']
            )
        return features, losses

    def lesson(self, batch: Batch, prefix: bool) -> tuple[Tensor, Tensor, Tensor]:
        """The network's `state`, the chunk that it should give, and the weight of each row."""
        state, chunk, units = batch['state'], batch['chunk'], self.units
        count, length, joints = chunk.shape
        state = state + self.recipe.state_noise * units.anchor * torch.randn_like(state)
        rows = torch.arange(length, device=chunk.device)[:, None]
        frozen = torch.randint(units.slots * prefix + 1, (count, 1, 1), device=chunk.device)
        beyond = rows - frozen
        # Only a chunk's first free rows are likely to be played before the next one arrives.
        weights = (6 - 4 * beyond / (length - 1)) * (beyond >= 0)
        if not prefix:
            return state, chunk, weights
        # A real prefix comes from an earlier chunk, and is a little off. The labels lead back from
        # such an error, or the head would learn to follow its prefix and ignore its pictures.
        size = torch.rand_like(frozen.float()) * (frozen > 0) * _STRAY
        offset, drift = size * torch.randn(2, count, 1, joints, device=chunk.device)
        stray = offset + drift * torch.minimum(rows, frozen - 1) / units.slots
        mending = torch.exp(-(beyond + 1).clamp(min=0) / _MENDING / self.manifest.rate)
        chunk = chunk + units.anchor * units.action_scale * stray * mending
        used = (beyond < 0).float()
        slots = torch.cat([used * chunk, used], 2)[:, : units.slots]
        return torch.cat([state, slots.flatten(1)], 1), chunk, weights
