"""Four ways to get a chunk from the action expert, each with the error that trains it."""

import abc
import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from hivla_ros.policy.design import HeadName
from hivla_ros.policy.manifest import Manifest
from hivla_ros.policy.vla.backbone import Backbone
from hivla_ros.policy.vla.expert import Expert, Situation

_DRAWS, _WAVES = 4, 8
_LATENT, _KL_WEIGHT = 32, 10.0
_BINS, _REACH, _NEAR = 256, 8.0, 4


class Head(nn.Module, abc.ABC):
    @abc.abstractmethod
    def forward(self, situation: Situation) -> Tensor:
        """A chunk, in the network's own scale."""

    @abc.abstractmethod
    def errors(self, situation: Situation, chunk: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """One for each value of the recorded chunk, and any further losses."""


class Flow(Head):
    """Time runs from noise at 0 to the chunk at 1, along a straight line.

    The expert estimates the clean chunk, from which the velocity follows. Giving the velocity
    itself would spend a narrow network on copying its noise.
    """

    STEPS = 5
    start: Tensor

    def __init__(self, manifest: Manifest, backbone: Backbone) -> None:
        super().__init__()
        self.expert = Expert(manifest, backbone, 2 * _WAVES)
        # One stored draw: engines can then be checked, and successive chunks choose alike.
        start = 0.5 * torch.randn(1, 1, manifest.chunk_length, len(manifest.joints))
        self.register_buffer('start', start)

    def shares(self, time: Tensor) -> tuple[Tensor, Tensor]:
        """Of the chunk and of the noise."""
        return time, 1 - time

    def draw_times(self, uniform: Tensor) -> Tensor:
        return 0.999 * (1 - uniform ** (1 / 1.5))  # One minus Beta(1.5, 1): mostly noisy.

    def forward(self, situation: Situation) -> Tensor:
        rows = self.start.expand(situation.state.shape[0], -1, -1, -1)
        times = [
            torch.full_like(rows[..., :1, :1], step / self.STEPS) for step in range(self.STEPS + 1)
        ]
        for time, later in itertools.pairwise(times):
            clean = self._clean(rows, time, situation)
            (signal, noise), (next_signal, next_noise) = self.shares(time), self.shares(later)
            rows = next_signal * clean + next_noise * (rows - signal * clean) / noise
        return clean[:, 0]

    def errors(self, situation: Situation, chunk: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        chunks = chunk[:, None].expand(-1, _DRAWS, -1, -1)
        time = self.draw_times(torch.rand_like(chunks[..., :1, :1]))
        signal, noise = self.shares(time)
        clean = self._clean(signal * chunks + noise * torch.randn_like(chunks), time, situation)
        # Over the noise's share, this is the velocity's error. A square would let the moments at
        # which a demonstration changes course drown out the millimetres that decide a grasp.
        error = smooth_l1_loss(clean, chunks, reduction='none', beta=0.1) / noise.clamp(min=0.25)
        return error.mean(1), {}

    def _clean(self, rows: Tensor, time: Tensor, situation: Situation) -> Tensor:
        angles = time[..., 0] * torch.arange(1, _WAVES + 1, device=time.device)
        return self.expert(rows, torch.cat([angles.sin(), angles.cos()], 2), situation)


class Diffusion(Flow):
    """A cosine schedule, sampled by DDIM."""

    STEPS = 10

    def shares(self, time: Tensor) -> tuple[Tensor, Tensor]:
        return (time * math.pi / 2).sin(), (time * math.pi / 2).cos()

    def draw_times(self, uniform: Tensor) -> Tensor:
        return 0.999 * uniform


class Cvae(Head):
    """ACT's regression: a latent takes up the demonstrator's style, and is zero when running."""

    def __init__(self, manifest: Manifest, backbone: Backbone) -> None:
        super().__init__()
        self.expert = Expert(manifest, backbone, _LATENT)
        inputs = (manifest.chunk_length + 1) * len(manifest.joints)
        self.encoder = nn.Sequential(nn.Linear(inputs, 256), nn.GELU(), nn.Linear(256, 2 * _LATENT))

    def forward(self, situation: Situation) -> Tensor:
        return self._decode(situation.state.new_zeros(situation.state.shape[0], _LATENT), situation)

    def errors(self, situation: Situation, chunk: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        encoded = self.encoder(torch.cat([situation.state, chunk.flatten(1)], 1))
        mean, log_variance = encoded.float().chunk(2, 1)
        latent = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        divergence = 0.5 * (mean**2 + log_variance.exp() - 1 - log_variance).sum(1).mean()
        return (self._decode(latent, situation) - chunk).abs(), {'kl': _KL_WEIGHT * divergence}

    def _decode(self, latent: Tensor, situation: Situation) -> Tensor:
        blank = torch.zeros_like(situation.prefix[:, None])
        return self.expert(blank, latent[:, None], situation)[:, 0]


class Tokens(Head):
    """Each action is one of 256 bins, which are finest about the mean. All are chosen at once."""

    def __init__(self, manifest: Manifest, backbone: Backbone) -> None:
        super().__init__()
        self.expert = Expert(manifest, backbone, 1, _BINS)
        self._per_unit = (_BINS - 1) / 2 / math.asinh(_REACH)

    def forward(self, situation: Situation) -> Tensor:
        logits = self._logits(situation)
        bins = torch.arange(_BINS, device=logits.device).float()
        # The mean about the best bin: engines that break a near tie differently then still agree.
        best = logits.argmax(-1, keepdim=True).float()
        near = (logits - 10 * ((bins - best).abs() - 4 * _NEAR).clamp(min=0)).softmax(-1)
        place = ((near * bins).sum(-1) - (_BINS - 1) / 2) / self._per_unit
        return (place.exp() - (-place).exp()) / 2

    def errors(self, situation: Situation, chunk: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        place = (chunk.asinh() * self._per_unit + (_BINS - 1) / 2).clamp(0, _BINS - 1)
        # Neighbouring bins share the label, as they mean nearly the same.
        gaps = torch.arange(_BINS, device=chunk.device) - place[..., None]
        wanted = (-((gaps / _NEAR) ** 2) * 2).softmax(-1)
        return -0.25 * (wanted * self._logits(situation).log_softmax(-1)).sum(-1), {}

    def _logits(self, situation: Situation) -> Tensor:
        blank = torch.zeros_like(situation.prefix[:, None])
        return self.expert(blank, blank[..., 0, :1], situation)[:, 0].unflatten(2, (-1, _BINS))


HEADS: dict[HeadName, type[Flow] | type[Cvae] | type[Tokens]] = {
    'flow': Flow,
    'diffusion': Diffusion,
    'cvae': Cvae,
    'tokens': Tokens,
}
