"""Trains a policy network on samples: first whole, then its action head alone."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from hivla_ros.learning.fitting import fit
from hivla_ros.learning.reasoning import ReasoningHeads, point_loss
from hivla_ros.learning.samples import Samples
from hivla_ros.policy.manifest import Manifest
from hivla_ros.policy.network import STRIDE, PolicyNetwork
from hivla_ros.policy.preprocessing import PADDING, UNKNOWN, Tokenizer

Losses = dict[str, Tensor]
_WORD_DROPOUT = 0.01
_STRAY, _MENDING = 0.25, 0.15
"""A prefix's error as a share of the actions' spread, and the time constant of its mending."""


class PolicyTrainer:
    def __init__(
        self, manifest: Manifest, samples: Samples, checkpoint: Callable[[PolicyNetwork], None]
    ) -> None:
        self.network = PolicyNetwork(manifest).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._manifest, self._samples = manifest, samples
        self._checkpoint = lambda: checkpoint(self.network)
        self._features = torch.empty(0, self.network.perception.features)
        labels = self._labels()
        self._reasoning = ReasoningHeads(labels) if 'geometry' in labels else None

    def train_whole(self, steps: int, batch: int = 32) -> dict[str, float]:
        labels, views = self._labels(), self._samples.views
        columns, rows = (side // STRIDE for side in self._manifest.image_size)

        def losses() -> Iterator[Losses]:
            for chosen in _batches(len(views), batch):
                wanted = {name: column[chosen] for name, column in labels.items()}
                tokens = wanted['tokens']
                dropped = (torch.rand(tokens.shape) < _WORD_DROPOUT) & (tokens != PADDING)
                with torch.autocast('cpu', torch.bfloat16):
                    features, logits = self.network.perception(
                        torch.from_numpy(views[chosen.numpy()]),
                        tokens.masked_fill(dropped, UNKNOWN),
                    )
                    named = self._head_losses(features, wanted)
                if 'points' in wanted:
                    labelled = logits[:, :, : wanted['points'].shape[2]]
                    named['points'] = point_loss(labelled, wanted['points'], (columns, rows))
                yield named

        self.network.train()
        self._features = self._features[:0]
        return self._fit(self.network, losses(), steps, 3e-3)

    def train_head(self, steps: int, batch: int = 256) -> dict[str, float]:
        """With perception frozen its output is computed once, and a step costs a hundredth."""
        losses = self._on_features(self._head_losses, batch)
        return self._fit(self.network.head, losses, steps, 1.5e-3)

    def train_prefix(self, steps: int, batch: int = 256) -> dict[str, float]:
        """Teach a trained head to go on from the goals that are played while it is asked."""
        losses = self._on_features(self._prefix_losses, batch)
        return fit(self.network.head.parameters(), losses, steps, 6e-4, self._checkpoint, 0.05)

    def _on_features(
        self, losses: Callable[[Tensor, dict[str, Tensor]], Losses], batch: int
    ) -> Iterator[Losses]:
        labels, views = self._labels(), self._samples.views
        self.network.eval()
        with torch.no_grad():
            fresh = [
                self.network.perception(
                    torch.from_numpy(views[rows.numpy()]), labels['tokens'][rows]
                )[0]
                for rows in torch.arange(len(self._features), len(views)).split(16)
                if len(rows)
            ]
        self._features = torch.cat([self._features, *fresh])
        del labels['tokens']
        labels.pop('points', None)
        # A little noise keeps the head from telling samples apart by chance detail.
        noise = 0.02 * self._features.std(0)
        for chosen in _batches(len(views), batch):
            features = self._features[chosen]
            with torch.autocast('cpu', torch.bfloat16):
                named = losses(
                    features + noise * torch.randn_like(features),
                    {name: column[chosen] for name, column in labels.items()},
                )
            yield named

    def _prefix_losses(self, features: Tensor, wanted: dict[str, Tensor]) -> Losses:
        head, slots, chunk = self.network.head, self._manifest.max_prefix, wanted['chunk']
        count, length, joints = chunk.shape
        rows, frozen = torch.arange(length)[:, None], torch.randint(slots + 1, (count, 1, 1))
        beyond = rows - frozen
        # A real prefix comes from an earlier chunk, and is a little off. The labels lead back from
        # such an error, or the head would learn to follow its prefix and ignore its pictures.
        offset, drift = torch.randn(2, count, 1, joints) * torch.rand(count, 1, 1) * (frozen > 0)
        stray = _STRAY * head.anchor * head.action_scale
        stray = stray * (offset + drift * torch.minimum(rows, frozen - 1) / slots)
        chunk = chunk + stray * torch.exp(
            -(beyond + 1).clamp(min=0) / _MENDING / self._manifest.rate
        )
        used = (beyond < 0).float()
        prefix = torch.cat([used * chunk, used], 2)[:, :slots]
        found, _ = head(features, torch.cat([wanted['state'], prefix.flatten(1)], 1))
        error = (found - chunk).abs() / head.action_scale.clamp(min=0.01)
        return {'action': ((6 - 4 * beyond / (length - 1)) * (1 - used) * error).mean()}

    def _fit(
        self, module: torch.nn.Module, losses: Iterator[Losses], steps: int, rate: float
    ) -> dict[str, float]:
        extra = self._reasoning.parameters() if self._reasoning else ()
        return fit([*module.parameters(), *extra], losses, steps, rate, self._checkpoint, 0.05)

    def _head_losses(self, features: Tensor, wanted: dict[str, Tensor]) -> Losses:
        head = self.network.head
        chunk, hidden = head(features, wanted['state'])
        error = (chunk - wanted['chunk']).abs() / head.action_scale.clamp(min=0.01)
        # Only a chunk's first rows are likely to be played before the next one arrives.
        emphasis = torch.linspace(6, 2, error.shape[1])[:, None]
        named = {'action': (emphasis * error).mean()}
        return named | (self._reasoning(features, hidden, wanted) if self._reasoning else {})

    def _labels(self) -> dict[str, Tensor]:
        tokenize = Tokenizer(self._manifest.vocabulary)
        tokens = np.stack([tokenize(command) for command in self._samples.commands])
        columns = self._samples.columns | {'tokens': tokens}
        return {name: torch.from_numpy(column) for name, column in columns.items()}


def _batches(count: int, size: int) -> Iterator[Tensor]:
    while True:
        yield from torch.randperm(count).split(size)[: max(1, count // size)]
