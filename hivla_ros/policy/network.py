"""The small policy: the command picks out points in each picture, and the points give a chunk."""

from typing import Any

import torch
from torch import Tensor, nn

from hivla_ros.policy.manifest import LEAST_SCALE, Manifest
from hivla_ros.policy.preprocessing import FIRST_WORD, MAX_WORDS

KEYPOINTS = 4
STRIDE = 4
TEXT_WIDTH, WIDTH = 48, 256
_CHANNELS = 32
_CONTEXT = 12


def _convolution(inputs: int, outputs: int, kernel: Any, stride: Any = 1) -> nn.Sequential:
    padding = 0 if kernel == stride else kernel // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def feature_count(manifest: Manifest) -> int:
    return len(manifest.cameras) * KEYPOINTS * (3 + _CONTEXT) + TEXT_WIDTH


def contexts_in(features: Tensor, cameras: int) -> Tensor:
    """(batch, cameras, keypoints, width): what each heat map has found at its point."""
    return features[:, cameras * KEYPOINTS * 3 : -TEXT_WIDTH].unflatten(1, (cameras, KEYPOINTS, -1))


class CommandEncoder(nn.Module):
    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary + FIRST_WORD, 32)
        self.phrases = nn.Sequential(
            nn.Conv1d(32, 48, 5, padding=2), nn.ReLU(), nn.Conv1d(48, 96, 5, padding=2), nn.ReLU()
        )
        self.out = nn.Sequential(nn.Linear(96, TEXT_WIDTH), nn.LayerNorm(TEXT_WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        phrases = self.phrases(self.embedding(tokens).transpose(1, 2))
        return self.out(nn.functional.max_pool1d(phrases, MAX_WORDS).flatten(1))


class Perception(nn.Module):
    """Heat maps that depend on the command, read by soft arg-max, since pooling loses position."""

    grid: Tensor

    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        self.cameras = len(manifest.cameras)
        vlm = manifest.vlm
        self.command = CommandEncoder(vlm.vocabulary_size if vlm else len(manifest.vocabulary))
        # Square patches, with each run of pixels read as channels: three would starve SIMD units.
        self.fine = _convolution(3 * STRIDE, _CHANNELS, (STRIDE, 1), (STRIDE, 1))
        self.coarse = nn.Sequential(
            *(_convolution(_CHANNELS, _CHANNELS, *shape) for shape in [(2, 2), (3, 1), (3, 1)])
        )
        self.merge = _convolution(_CHANNELS, _CHANNELS, 1)
        self.queries = nn.Linear(TEXT_WIDTH, self.cameras * KEYPOINTS * _CHANNELS)
        self.absence = nn.Parameter(torch.full((self.cameras, KEYPOINTS, 1), 4.0))
        self.context = nn.Linear(_CHANNELS, _CONTEXT)
        columns, rows = (side // STRIDE for side in manifest.image_size)
        y, x = torch.meshgrid(
            torch.linspace(-1, 1, rows), torch.linspace(-1, 1, columns), indexing='ij'
        )
        grid = torch.stack([x, y, torch.ones_like(x)]).flatten(1)
        self.register_buffer('grid', grid, persistent=False)

    def forward(self, views: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Features, and per camera and keypoint a logit for each cell and one for "not seen"."""
        batch = views.shape[0]
        pixels = views.to(torch.float32, copy=True).div_(128).sub_(1)
        runs = pixels.reshape(batch * self.cameras, views.shape[2], -1, 3 * STRIDE)
        fine = self.fine(runs.permute(0, 3, 1, 2))
        coarse = nn.functional.interpolate(self.coarse(fine), scale_factor=2)
        cells = (
            self.merge(fine + coarse)
            .permute(0, 2, 3, 1)
            .reshape(batch, self.cameras, -1, _CHANNELS)
        )
        with torch.autocast(views.device.type, enabled=False):
            cells, text = cells.float(), self.command(tokens)
            queries = self.queries(text).view(batch, self.cameras, KEYPOINTS, _CHANNELS)
            heat = (queries * 0.5) @ cells.transpose(2, 3)
            logits = torch.cat([heat, self.absence.expand(batch, -1, -1, -1)], -1)
            weights = logits.softmax(-1)[..., :-1]
            points = (self.grid @ weights.flatten(0, 2).T).T.reshape(batch, -1) * 3
            context = self.context(weights @ cells)
            return torch.cat([points, context.flatten(1), text], 1), logits


class Units(nn.Module):
    """Between radians and a network's own scale, and the prefix that follows the joints."""

    state_mean: Tensor
    state_scale: Tensor
    anchor: Tensor
    action_mean: Tensor
    action_scale: Tensor

    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        for name, values in manifest.statistics:
            self.register_buffer(name, torch.tensor(values), persistent=False)
        self.joints, self.slots = len(manifest.joints), manifest.max_prefix

    def state(self, packed: Tensor) -> Tensor:
        return (self._joints(packed) - self.state_mean) / self.state_scale

    def scaled(self, chunk: Tensor, packed: Tensor) -> Tensor:
        return (chunk - self._centre(packed)) / self.action_scale.clamp(min=LEAST_SCALE)

    def prefix(self, packed: Tensor) -> tuple[Tensor, Tensor] | None:
        """Its rows in radians, and 1 for each that is used."""
        if packed.shape[1] == self.joints:
            return None
        slots = packed[:, self.joints :].reshape(-1, self.slots, self.joints + 1)
        rows, used = slots.split(self.joints, 2)
        return rows, used

    def chunk(self, output: Tensor, packed: Tensor) -> Tensor:
        chunk = self._centre(packed) + self.action_scale * output
        if not (prefix := self.prefix(packed)):
            return chunk
        rows, used = prefix
        first = used * rows + (1 - used) * chunk[:, : self.slots]
        return torch.cat([first, chunk[:, self.slots :]], 1)

    def _joints(self, packed: Tensor) -> Tensor:
        return packed[:, : self.joints] if self.slots else packed

    def _centre(self, packed: Tensor) -> Tensor:
        return self.anchor * self._joints(packed)[:, None] + self.action_mean


class ActionHead(nn.Module):
    """The direct head: a residual network from features and joints to a chunk of joint goals."""

    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        self.units = Units(manifest)
        self._shape = manifest.chunk_length, len(manifest.joints)
        self.from_features = nn.Linear(feature_count(manifest), WIDTH)
        self.from_state = nn.Linear(len(manifest.joints), WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH)
            )
            for _ in range(4)
        )
        self.norm = nn.LayerNorm(WIDTH)
        self.out = nn.Linear(WIDTH, self._shape[0] * self._shape[1])
        if slots := manifest.max_prefix:
            # Zeros, so that a trained head can be given a prefix and lose nothing.
            self.from_prefix = nn.Linear(slots * (self._shape[1] + 1), WIDTH, bias=False)
            nn.init.zeros_(self.from_prefix.weight)

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The chunk, and the hidden state that training reads reasoning from."""
        hidden = self.from_features(features) + self.from_state(self.units.state(state))
        if prefix := self.units.prefix(state):
            rows, used = prefix
            scaled = used * self.units.scaled(rows, state)
            hidden = hidden + self.from_prefix(torch.cat([scaled, used], 2).flatten(1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        hidden = self.norm(hidden)
        return self.units.chunk(self.out(hidden).float().view(-1, *self._shape), state), hidden


class PolicyNetwork(nn.Module):
    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        self.perception = Perception(manifest)
        self.head = ActionHead(manifest)

    def forward(self, views: Tensor, state: Tensor, tokens: Tensor) -> Tensor:
        return self.head(self.perception(views, tokens)[0], state)[0]
