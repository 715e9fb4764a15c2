"""ERVLA's losses: the head's, the reasoning text's, and those of the choice and score heads."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, pad

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.base_model import BaseModel, merged_weights
from hivla_ros.learning.batches import Batch
from hivla_ros.learning.fitting import Losses
from hivla_ros.learning.objective import Objective
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.samples import vocabulary_of
from hivla_ros.policy.manifest import Manifest
from hivla_ros.policy.preprocessing import FIRST_WORD, PADDING, UNKNOWN, Tokenizer
from hivla_ros.policy.vla.expert import rows_per_token
from hivla_ros.policy.vla.layers import Memory
from hivla_ros.policy.vla.network import Sight, Thought, VlaNetwork

CANDIDATES, MAX_REASONING = 5, 224
_WEIGHT = 0.5


class ChoiceHeads(nn.Module):
    """Several guesses at the chunk from the backbone itself, and how wrong each will be."""

    def __init__(self, manifest: Manifest, width: int) -> None:
        super().__init__()
        self.joints = len(manifest.joints)
        self.guess, self.score = (
            nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, outputs))
            for outputs in (rows_per_token(manifest) * CANDIDATES * self.joints, CANDIDATES)
        )

    def forward(self, queries: Tensor, chunk: Tensor, weights: Tensor) -> Losses:
        guesses = self.guess(queries[:, :-1]).float().view(len(chunk), -1, CANDIDATES, self.joints)
        gaps = (guesses[:, : chunk.shape[1]] - chunk[:, :, None]).abs()
        errors = (weights[:, :, None] * gaps).mean((1, 3))
        return {
            'choice': _WEIGHT * errors.amin(1).mean(),
            'score': _WEIGHT * mse_loss(self.score(queries[:, -1]).float(), errors.detach() / 4),
        }


class VlaObjective(Objective):
    network: VlaNetwork

    def __init__(
        self,
        manifest: Manifest,
        recipe: Recipe,
        columns: Mapping[str, Array],
        base: BaseModel | None,
    ) -> None:
        super().__init__(manifest, recipe)
        backbone = base.backbone(manifest) if base else None
        self.network = VlaNetwork(manifest, backbone)
        self.units, width = self.network.units, self.network.backbone.width
        self.choice = ChoiceHeads(manifest, width) if recipe.choice else None
        self.opener = nn.Parameter(0.2 * torch.randn(width))
        self._has_vlm = base is not None
        if base and backbone:
            self.embed, self.speak = backbone.embed, base.speaker
            commands = reasoning = base.tokenizer_file
            self.learning_rate, self.head_batches = 6e-4 if recipe.tuning == 'lora' else 1e-4, 4
            self.encoders = {
                'command': Tokenizer(commands),
                'reasoning': Tokenizer(reasoning, MAX_REASONING),
            }
        else:
            known = vocabulary_of(columns['reasoning']) if 'reasoning' in columns else []
            self.embed = nn.Embedding(FIRST_WORD + len(known), width)
            self.speak = nn.Linear(width, len(known) or 1)
            self.learning_rate, self.head_batches = 2e-3, 2
            self.encoders = {
                'command': Tokenizer(manifest.vocabulary),
                'reasoning': Tokenizer(known, MAX_REASONING),
            }

    def losses(self, batch: Batch) -> Losses:
        state, chunk, weights = self.lesson(batch, self.recipe.prefix)
        chunk = self.units.scaled(chunk, state)
        weights = weights * (self.units.action_scale > 0)
        if 'memory' in batch:
            return self._action_losses(_remembered(batch), state, chunk, weights)
        sight, named = self._see(batch)
        told = torch.zeros(len(state), dtype=torch.bool, device=state.device)
        if 'reasoning' in batch:
            kept = torch.rand_like(told.float()) >= self.recipe.reasoning_dropout
            told = kept & (batch['reasoning'][:, 0] != PADDING)
        totals: dict[str, Tensor] = defaultdict(lambda: state.new_zeros(()), named)
        # The two kinds go apart, so that those without reasoning pay for no padding.
        for rows, tells in ((told, True), (~told, False)):
            if rows.any():
                part = Sight(*(x if x is None else x[rows] for x in sight))  # type: ignore[arg-type]
                text = _trimmed(batch['reasoning'][rows]) if tells else None
                thought, own = self._think(part, state[rows], text)
                own |= self._action_losses(thought.memory, state[rows], chunk[rows], weights[rows])
                if self.choice:
                    own |= self.choice(thought.queries, chunk[rows], weights[rows])
                for name, loss in own.items():
                    totals[name] = totals[name] + loss * rows.float().mean()
        return dict(totals)

    def predict(self, batch: Batch) -> Tensor:
        return self.network.act(self._memory(batch), batch['state'])

    def head(self) -> nn.Module:
        if self._has_vlm:
            return self.network.head
        parts = nn.ModuleList(part for part in self.children() if part is not self.network)
        parts.extend(
            part for part in self.network.children() if part is not self.network.perception
        )
        return parts.append(nn.ParameterList([self.opener, self.network.queries]))

    def fixed(self, batch: Batch) -> Batch:
        if not self._has_vlm or self.recipe.tuning == 'whole':
            return {}
        pictures = self.network.backbone.look(batch['views'])
        assert pictures is not None
        return {'pictures': pictures}

    def frozen(self, batch: Batch) -> Batch:
        if not self._has_vlm:
            return super().frozen(batch)
        memory = self._memory(batch, trim=False)
        return {'memory': torch.stack(memory.cache, 1).half(), 'present': memory.present}

    def weights(self) -> dict[str, Tensor]:
        return merged_weights(self.network)

    def _see(self, batch: Batch, trim: bool = True) -> tuple[Sight, Losses]:
        features, named = self.perceive(batch)
        pictures = batch.get('pictures')
        if pictures is None and self._has_vlm:
            pictures = self.network.backbone.look(batch['views'])
        tokens = _trimmed(batch['command']) if trim else batch['command']
        return Sight(features, pictures, tokens), named

    def _memory(self, batch: Batch, trim: bool = True) -> Memory:
        if 'memory' in batch:
            return _remembered(batch)
        return self.network.think(self._see(batch, trim)[0], batch['state']).memory

    def _think(self, sight: Sight, state: Tensor, text: Tensor | None) -> tuple[Thought, Losses]:
        if text is None:
            return self.network.think(sight, state, queries=self.recipe.choice), {}
        embedded = torch.cat([self.opener.expand(len(text), 1, -1), self.embed(text)], 1)
        present = pad((text != PADDING).float(), (1, 0), value=1)
        thought = self.network.think(sight, state, (embedded, present), self.recipe.choice)
        scored = text > UNKNOWN
        logits = self.speak(thought.reasoning[:, :-1][scored]).float()
        total = cross_entropy(logits, (text[scored] - FIRST_WORD).long(), reduction='sum')
        return thought, {'reasoning': 4 * _WEIGHT * total / scored.sum().clamp(min=1)}

    def _action_losses(
        self, memory: Memory, state: Tensor, chunk: Tensor, weights: Tensor
    ) -> Losses:
        errors, more = self.network.head.errors(self.network.situation(memory, state), chunk)
        return {'action': _WEIGHT * (weights * errors).mean()} | more


def _trimmed(tokens: Tensor) -> Tensor:
    return tokens[:, : _longest(tokens != PADDING)]


def _remembered(batch: Batch) -> Memory:
    memory = Memory(list(batch['memory'].unbind(1)), batch['present'])
    return memory.first(_longest(batch['present'] > 0))


def _longest(present: Tensor) -> int:
    places = torch.arange(1, present.shape[1] + 1, device=present.device)
    return max(1, int((present * places).max()))
