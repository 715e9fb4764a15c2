"""Stands in for SmolVLM2's own connector, whose pooling loses a thing of a dozen pixels.

It draws maps over the picture. A plain map says where one thing is, if anywhere; a trait's map says
of each cell whether something holds there. A term asks whether a thing is where some traits hold.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import PATCH, AdapterConfig, Term

_NOT_THERE = 6.0
_NEVER = 1e-30


class Connector(nn.Module):
    def __init__(self, config: AdapterConfig) -> None:
        super().__init__()
        shape = smolvlm.read_shape(config)
        vision_width, text_width = shape.vision_config.hidden_size, shape.text_config.hidden_size
        self._maps, outputs = config.maps, config.maps + config.traits
        self.cell = PATCH // 2 if config.fine else PATCH
        self.fine = _FineMaps(vision_width, outputs) if config.fine else None
        if not self.fine:
            self.narrow = nn.Sequential(
                nn.LayerNorm(vision_width, elementwise_affine=False),
                nn.Linear(vision_width, 128),
                nn.GELU(),
            )
            self.maps = nn.Sequential(
                *_layer(128, 64, nn.GELU), *_layer(64, 64, nn.GELU), nn.Conv2d(64, outputs, 1)
            )
        self.embed = nn.Linear(len(config.terms_by_command()[0]), text_width)

    def heat(self, patches: Tensor, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for each plain map's cells and one for "not there", and for each trait's cells.

        Both arguments are (batch, rows, columns, channels).
        """
        if self.fine:
            cells = self.fine(patches, pictures)
        else:
            cells = self.maps(self.narrow(patches.float()).permute(0, 3, 1, 2))
        cells = cells.contiguous().flatten(2).float()
        heat = nn.functional.pad(cells[:, : self._maps], (0, 1), value=_NOT_THERE)
        return heat, cells[:, self._maps :]

    def forward(self, evidence: Tensor) -> Tensor:
        """One token for each picture."""
        return self.embed(evidence.sigmoid() - 0.3)


class _FineMaps(nn.Module):
    """Reads the pixels beside the patches, and has four cells to a patch."""

    def __init__(self, vision_width: int, outputs: int) -> None:
        super().__init__()
        self.near = nn.Sequential(
            nn.Conv2d(3, 32, 4, stride=4), nn.ReLU(inplace=True), *_layer(32, 48, stride=2)
        )
        self.down = nn.Sequential(*_layer(48, 64, stride=2))
        self.narrow = nn.Sequential(
            nn.LayerNorm(vision_width, elementwise_affine=False), nn.Linear(vision_width, 64)
        )
        self.around = nn.ModuleList(nn.Sequential(*_layer(64, 64, reach=n)) for n in (1, 2, 1))
        self.whole = nn.Linear(64, 64)
        self.up = nn.Conv2d(64, 48, 1)
        self.maps = nn.Sequential(*_layer(48, 48), nn.Conv2d(48, outputs, 1))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, patches: Tensor, pictures: Tensor) -> Tensor:
        dtype = torch.bfloat16 if torch.is_autocast_enabled('cpu') else torch.float32
        near = self.near(pictures.permute(0, 3, 1, 2).to(dtype).sub_(128).div_(64))
        seen = self.narrow(patches.to(dtype)).permute(0, 3, 1, 2).relu()
        wide = self.down(near) + nn.functional.dropout2d(seen, 0.2, self.training)
        for layer in self.around[:-1]:
            wide = wide + layer(wide)
        # What a gripper hides can be told only from the rest of the table.
        wide = wide + self.around[-1](wide + self.whole(wide.amax((2, 3)))[..., None, None])
        return self.maps(near + nn.functional.interpolate(self.up(wide), scale_factor=2.0))


def _layer(
    inputs: int, outputs: int, bend: type[nn.Module] = nn.ReLU, stride: int = 1, reach: int = 1
) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, stride, reach, reach), nn.BatchNorm2d(outputs), bend()]


def evidence_in(heat: Tensor) -> Tensor:
    """For each plain map, the logit that it has found something."""
    return heat[..., :-1].logsumexp(-1) - heat[..., -1]


class Terms:
    """Weighs the terms of all commands at once, each of them once."""

    def __init__(
        self, by_command: Sequence[Sequence[Term]], traits: int, expectation: float = 0.0
    ) -> None:
        terms = sorted({term for each in by_command for term in each})
        self.of_command = torch.tensor([[terms.index(t) for t in each] for each in by_command])
        self._maps = [term[0] for term in terms]
        # For the first terms only: the others must still tell when a thing is missing.
        self._absence = torch.ones(len(terms))
        self._absence[self.of_command[:, 0]] = math.exp(-expectation)
        self._needs = torch.zeros(len(terms), traits)
        for row, (_, *needed) in enumerate(terms):
            self._needs[row, needed] = 1

    def evidence(self, heat: Tensor, traits: Tensor) -> Tensor:
        """(batch, terms): the logit that the thing is in a cell that has all of the traits."""
        where = heat.softmax(-1)[:, self._maps]
        holds = (self._needs @ nn.functional.logsigmoid(traits)).exp()
        true = (where[..., :-1] * holds).sum(-1)
        false = (where[..., :-1] * (1 - holds)).sum(-1) + where[..., -1] * self._absence
        return true.clamp(min=_NEVER).log() - false.clamp(min=_NEVER).log()
