"""Trains the direct head by its absolute error, with reasoning read from its hidden state."""

from collections.abc import Mapping

from torch import Tensor, nn

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.batches import Batch
from hivla_ros.learning.fitting import Losses
from hivla_ros.learning.objective import Objective
from hivla_ros.learning.reasoning import ReasoningHeads
from hivla_ros.learning.recipe import Recipe
from hivla_ros.policy.manifest import LEAST_SCALE, Manifest
from hivla_ros.policy.network import PolicyNetwork
from hivla_ros.policy.preprocessing import Tokenizer


class DirectObjective(Objective):
    network: PolicyNetwork
    learning_rate, head_batches = 3e-3, 8

    def __init__(self, manifest: Manifest, recipe: Recipe, columns: Mapping[str, Array]) -> None:
        super().__init__(manifest, recipe)
        self.network = PolicyNetwork(manifest)
        self.units = self.network.head.units
        self.encoders = {'command': Tokenizer(manifest.vocabulary)}
        self.reasoning = ReasoningHeads(columns) if 'geometry' in columns else None

    def losses(self, batch: Batch, prefix: bool = False) -> Losses:
        features, named = self.perceive(batch)
        state, wanted, weights = self.lesson(batch, prefix)
        chunk, hidden = self.network.head(features, state)
        error = (chunk - wanted).abs() / self.units.action_scale.clamp(min=LEAST_SCALE)
        named['action'] = (weights * error).mean()
        if self.reasoning and not prefix:
            named |= self.reasoning(features, hidden, batch)
        return named

    def predict(self, batch: Batch) -> Tensor:
        return self.network.head(self.perceive(batch)[0], batch['state'])[0]

    def head(self) -> nn.Module:
        return nn.ModuleList(filter(None, [self.network.head, self.reasoning]))
