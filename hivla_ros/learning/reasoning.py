"""Embodied reasoning as supervision. None of this is saved with a policy or run with it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, l1_loss

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.network import TEXT_WIDTH, WIDTH

_MOST_PHASES = 8
_NO_AXES = np.empty((0, 2))
SEVERAL = -1
"""In place of the number of a command's item or place, for a task that has more than one."""


def doubled(axes: Array) -> Array:
    """(..., 2) directions at twice their angle, so that each is the same as its opposite."""
    x, y = np.moveaxis(axes, -1, 0)
    return np.stack([x * x - y * y, 2 * x * y], -1)


def slant_label(points: Array, further: Array) -> Array:
    """How things lie in a picture, from their points and others a little along them. Or NaN."""
    along = further - points
    return doubled(along / np.linalg.norm(along, axis=-1, keepdims=True).clip(1e-9))


def geometry_label(places: Array, paths: Array, axes: Array = _NO_AXES) -> Array:
    """From the item's, the goal's and the hand's position, and the hands' coming positions.

    `axes` are directions in a plane, and zero where none matters.
    """
    # What decides a grasp or a release is the last few centimetres.
    close_up = 3 * (places[:2] - places[2]).clip(-0.05, 0.05)
    parts = places[:2].clip(-0.4, 0.4), close_up, paths, 0.2 * doubled(axes).T
    return np.concatenate([part.ravel() for part in parts])


def point_loss(logits: Tensor, points: Tensor, grid: tuple[int, int]) -> Tensor:
    """Cross-entropy of heat maps against points, each shared among its four nearest cells.

    `logits` is (..., cells + 1), the last meaning "not seen"; `points` is (..., 2) in fractions of
    the picture, NaN where unseen; `grid` is (columns, rows).
    """
    seen = ~points[..., :1].isnan()
    shares = []
    for axis, cells in enumerate(grid):
        place = (points[..., axis, None].nan_to_num() * cells - 0.5).clamp(0, cells - 1)
        shares.append((1 - (place - torch.arange(cells, device=place.device)).abs()).clamp(min=0))
    heat = (shares[1][..., :, None] * shares[0][..., None, :]).flatten(-2)
    wanted = torch.cat([heat * seen, ~seen], -1)
    return -(wanted * logits.log_softmax(-1)).sum(-1).mean()


def slant_loss(contexts: Tensor, slants: Tensor) -> Tensor:
    """Left to the action loss, the heat maps never learn how a thing lies, and no wrist turns."""
    known = ~slants.isnan()
    errors = (contexts[:, :, : slants.shape[2], :2] - slants.nan_to_num()).square()
    return (errors * known).sum() / known.sum().clamp(min=1)


class ReasoningHeads(nn.Module):
    """Reads the subtask, each arm's phase, object positions and future paths from the policy."""

    codes: Tensor

    def __init__(self, labels: Mapping[str, Array]) -> None:
        super().__init__()
        if (roles := labels.get('roles')) is not None:
            shape = int(roles.max()) + 1, TEXT_WIDTH // roles.shape[1]
            self.register_buffer('codes', torch.randn(shape).sign())
        self.phases = nn.Linear(WIDTH, labels['phases'].shape[1] * _MOST_PHASES)
        self.geometry = nn.Linear(WIDTH, labels['geometry'].shape[1])

    def forward(
        self, features: Tensor, hidden: Tensor, labels: Mapping[str, Tensor]
    ) -> dict[str, Tensor]:
        phases = self.phases(hidden).float().view(len(hidden), -1, labels['phases'].shape[1])
        losses = {
            'phase': 0.1 * cross_entropy(phases, labels['phases'].long()),
            'geometry': l1_loss(self.geometry(hidden).float(), 10 * labels['geometry']),
        }
        if 'roles' in labels:
            # The item and the place each have their own part of the command's features, so that
            # a pairing that was never trained looks like a mixture of those that were.
            roles = labels['roles'].long()
            text = features[:, -TEXT_WIDTH:].view(*roles.shape, -1)
            errors = (text - self.codes[roles]).square().mean(-1)
            losses['subtask'] = 2 * (errors * (roles != SEVERAL)).mean()
        return losses
