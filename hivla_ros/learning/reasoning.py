"""Embodied reasoning as supervision. None of this is saved with a policy or run with it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, l1_loss

from hivla_ros.contract.arrays import Array
from hivla_ros.policy.network import TEXT_WIDTH, WIDTH


def geometry_label(places: Array, paths: Array) -> Array:
    """From the item's, the goal's and the hand's position, and the hands' coming positions."""
    # What decides a grasp or a release is the last few centimetres.
    close_up = 3 * (places[:2] - places[2]).clip(-0.05, 0.05)
    return np.concatenate([places[:2].clip(-0.4, 0.4).ravel(), close_up.ravel(), paths.ravel()])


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


class ReasoningHeads(nn.Module):
    """Reads the subtask, each arm's phase, object positions and future paths from the policy."""

    def __init__(self, labels: Mapping[str, Array]) -> None:
        super().__init__()
        self.subtask = nn.Linear(TEXT_WIDTH, int(labels['subtask'].max()) + 1)
        self.phases = nn.Linear(
            WIDTH, labels['phases'].shape[1] * (int(labels['phases'].max()) + 1)
        )
        self.geometry = nn.Linear(WIDTH, labels['geometry'].shape[1])

    def forward(
        self, features: Tensor, hidden: Tensor, labels: Mapping[str, Tensor]
    ) -> dict[str, Tensor]:
        phases = self.phases(hidden).float().view(len(hidden), -1, labels['phases'].shape[1])
        subtask = self.subtask(features[:, -TEXT_WIDTH:]).float()
        return {
            'subtask': 0.5 * cross_entropy(subtask, labels['subtask'].long()),
            'phase': 0.1 * cross_entropy(phases, labels['phases'].long()),
            'geometry': l1_loss(self.geometry(hidden).float(), 10 * labels['geometry']),
        }
