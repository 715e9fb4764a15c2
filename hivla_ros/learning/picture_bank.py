"""The detector's pictures, encoded once, with what is known of each and the connector's losses."""

import logging
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus
from tqdm import tqdm  # type: ignore[import-untyped]

from hivla_ros.agent.adapter import PATCH
from hivla_ros.agent.connector import Connector, Terms, evidence_in
from hivla_ros.agent.step_checker import Answer, StepChecker
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.reasoning import point_loss

log = logging.getLogger(__name__)
YES, NO, CANNOT = (Answer._fields.index(word) for word in ('yes', 'no', 'cannot'))
UNKNOWN, UNCHANGED = -1, -2
Use = Literal['connector', 'language', 'held_out']
BATCH = 32
_BACKLOG, _SHIFT, _TRAIT_WEIGHT = 64, 4, 3.0


@dataclass(frozen=True)
class Truth:
    """What is known of one picture."""

    uses: tuple[Use, ...]
    answers: Array
    """For each command: YES, NO, CANNOT or UNKNOWN."""
    found: Array
    """For each map: YES, NO, UNKNOWN, or UNCHANGED since the picture that `earlier` numbers."""
    points: Array
    """(maps, 2): where it is found, in shares of the crop. NaN if nowhere, or not known."""
    earlier: int = 0
    probes: Array = field(default_factory=lambda: np.zeros((0, 2)))
    """Points, in shares of the crop, at which some traits are known."""
    traits: Array = field(default_factory=lambda: np.zeros((0, 0), np.int8))
    """(probes, traits): YES, NO or UNKNOWN."""


def encoded(
    checker: StepChecker, examples: Iterable[tuple[Images, Truth]], run: Run
) -> tuple[Array, list[Truth]]:
    """Records of `patches`, as the bits of bfloat16, and `pixels` if the connector reads those.

    They stay on disk: they are large, and a resumed run reuses them.
    """
    path, truths, waiting = run.work / 'patches', list[Truth](), deque[Future[None]]()

    def store(index: int, picture: Array) -> None:
        with path.open('ab') as file:
            if file.tell() < (index + 1) * layout.itemsize:
                patches = checker.patches(picture).bfloat16().view(torch.int16).numpy()
                file.truncate(index * layout.itemsize)
                file.write(np.array((patches, picture[:kept_rows]), layout).tobytes())

    log.info('Encoding the pictures')
    threads = torch.get_num_threads()
    # One core makes the next pictures while the others encode.
    with ThreadPoolExecutor(
        1, initializer=torch.set_num_threads, initargs=(max(1, threads - 1),)
    ) as pool:
        for images, truth in tqdm(examples, unit=' pictures', leave=False, disable=None):
            picture = checker.picture(images)
            if not truths:
                kept_rows = len(picture) if checker.reads_pixels else 0
                layout = np.dtype([
                    ('patches', np.int16, tuple(checker.patches(picture).shape)),
                    ('pixels', np.uint8, picture[:kept_rows].shape),
                ])  # fmt: skip
            if run.team.leads:
                waiting.append(pool.submit(store, len(truths), picture))
            if len(waiting) > _BACKLOG:
                waiting.popleft().result()
            truths.append(truth)
        for job in waiting:
            job.result()
    torch.set_num_threads(threads)
    run.team.wait()
    return np.memmap(path, layout, 'r', shape=len(truths)), truths


class Bank:
    def __init__(self, connector: Connector, records: Array, truths: Sequence[Truth]) -> None:
        self._connector, self._records = connector, records
        self.answers, self._found, points, self._earlier, probes, self._traits = (
            torch.tensor(np.array([getattr(truth, name) for truth in truths]))
            for name in ('answers', 'found', 'points', 'earlier', 'probes', 'traits')
        )
        self._points, self._probes = points.float(), probes.float()
        self._size = torch.tensor(records['patches'].shape[2:0:-1]) * PATCH
        self._grid = int(self._size[0]) // connector.cell, int(self._size[1]) // connector.cell
        self._rows = dict[str, list[int]]()
        for row, truth in enumerate(truths):
            for use in truth.uses:
                self._rows.setdefault(use, []).append(row)

    def rows(self, use: Use) -> Tensor:
        return torch.tensor(self._rows.get(use, []), dtype=torch.long)

    @torch.no_grad()
    def evidence(self, terms: Terms) -> Tensor:
        """(pictures, terms). It is left at zero where only the connector learns from a picture."""
        evidence = torch.zeros(len(self._found), int(terms.of_command.max()) + 1)
        for rows in torch.cat([self.rows('language'), self.rows('held_out')]).split(BATCH):
            evidence[rows] = terms.evidence(*self._connector.heat(*self._inputs(rows)))
        return evidence

    def grounding_losses(self, rows: Tensor, compare: bool) -> dict[str, Tensor]:
        found, (patches, pixels) = self._found[rows], self._inputs(rows)
        points, probes = self._points[rows], self._probes[rows]
        if self._connector.fine and self._connector.training:
            patches, pixels, points, probes = self._varied(patches, pixels, points, probes)
        heat, traits = self._connector.heat(patches, pixels)
        if compare and (found == UNCHANGED).any():
            earlier, which = self._earlier[rows].unique(return_inverse=True)
            with torch.no_grad():
                self._connector.eval()
                absent = evidence_in(self._connector.heat(*self._inputs(earlier))[0])[which] < 0
                self._connector.train()
            found = found.masked_fill((found == UNCHANGED) & absent, NO)
        anywhere = (found == YES) & points[..., 0].isnan()
        placed = (found >= 0) & ~anywhere
        total = softplus(-evidence_in(heat[anywhere])).sum()
        if placed.any():
            total = total + placed.sum() * point_loss(heat[placed], points[placed], self._grid)
        losses = {'grounding': total / (found >= 0).sum().clamp(min=1)}
        if traits.numel():
            losses['traits'] = self._trait_loss(traits, probes, self._traits[rows])
        return losses

    def _trait_loss(self, traits: Tensor, probes: Tensor, labels: Tensor) -> Tensor:
        """Each of a probe's four nearest cells must be right alone, as any may be the one read."""
        cells = torch.tensor(self._grid)
        # One of the four is drawn, as often as `point_loss` gives it the thing.
        at = (probes * cells - 0.5 + torch.rand_like(probes)).long().clamp(0 * cells, cells - 1)
        logits = traits.take_along_dim((at[..., 1] * cells[0] + at[..., 0])[:, None], -1).mT
        losses = binary_cross_entropy_with_logits(logits, (labels == YES).float(), reduction='none')
        known = labels != UNKNOWN
        return ((losses * known).sum((0, 1)) / (known.sum((0, 1)) + BATCH)).mean() * _TRAIT_WEIGHT

    def _varied(
        self, patches: Tensor, pixels: Tensor, points: Tensor, probes: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Shifted by less than a cell, and half are mirrored. Patches are only moved whole."""
        shift = torch.randint(-_SHIFT, _SHIFT + 1, (2,))
        pixels = pixels.roll(shift.tolist(), (2, 1))
        points, probes = points + shift / self._size, probes + shift / self._size
        half = len(pixels) // 2
        for maps in (patches, pixels):
            maps[:half] = maps[:half].flip(2)
        for each in (points, probes):
            each[:half, :, 0] = 1 - each[:half, :, 0]
        return patches, pixels, points, probes

    def _inputs(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        patches, pixels = (
            torch.from_numpy(np.stack([self._records[name][row] for row in rows.tolist()]))
            for name in ('patches', 'pixels')
        )
        return patches.view(torch.bfloat16), pixels
