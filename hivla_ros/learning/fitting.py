"""The optimisation loop that every model shares: stages, checkpoints and exact resume."""

import logging
import math
import random
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm  # type: ignore[import-untyped]
from tqdm.contrib.logging import logging_redirect_tqdm  # type: ignore[import-untyped]

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.learning import checkpoints, curves
from hivla_ros.learning.team import Team

log = logging.getLogger(__name__)
Losses = dict[str, Tensor]
REPORTS = 20
WORK = 'training'
"""The folder, inside the result's, that holds what only an unfinished run needs."""


def split_by_episode(episodes: Array, share: float = 0.1) -> Array:
    """True for the episode numbers that are held out: evenly spread, and stable as data grows."""
    return np.floor((episodes + 1) * share + 1e-9) > np.floor(episodes * share + 1e-9)


@dataclass
class Run:
    """A recipe resumes by running again: `fit` restores what each stage had reached."""

    folder: Path
    seed: int = 0
    team: Team = field(default_factory=Team)
    checkpoint_seconds: float = 120.0
    _curves: list[curves.Point] = field(default_factory=list)

    @property
    def work(self) -> Path:
        (self.folder / WORK).mkdir(parents=True, exist_ok=True)
        return self.folder / WORK

    def seed_for(self, *place: object) -> int:
        return zlib.crc32(repr((self.seed, *place)).encode())

    def fit(
        self,
        stage: str,
        module: nn.Module,
        losses: Callable[[int], Losses],
        steps: int,
        learning_rate: float,
        save: Callable[[], None],
        validate: Callable[[], Mapping[str, float]] | None = None,
        weight_decay: float = 0.01,
    ) -> dict[str, float]:
        """Minimise the sum of `losses(step)`, and return the last report.

        `stage` is unique in the run. The losses may depend only on the weights, the step and the
        global generators of torch and `random`, which are seeded for each step and process.
        `save` writes the model for use, at each checkpoint and so after the last step.
        """
        trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
        optimiser = torch.optim.AdamW(
            trained, learning_rate, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True
        )
        path = self.work / f'{stage}.safetensors'
        progress = checkpoints.restore(path, module, optimiser)
        due = time.monotonic() + self.checkpoint_seconds
        with logging_redirect_tqdm():
            for step in tqdm(
                range(progress.step, steps), stage, steps, initial=progress.step, leave=False,
                disable=None if self.team.leads else True,
            ):  # fmt: skip
                started = time.monotonic()
                self._reseed(stage, step, self.team.rank)
                optimiser.param_groups[0]['lr'] = learning_rate * _schedule(step, steps)
                named = self._descend(losses(step), trained, optimiser, f'{step + 1} of {stage}')
                progress.add(named, time.monotonic() - started)
                last = progress.step == steps
                if last or progress.step % math.ceil(steps / REPORTS) == 0:
                    self._report(stage, steps, progress, validate)
                if self.team.leads and (last or time.monotonic() >= due):
                    started = time.monotonic()
                    save()
                    checkpoints.store(path, module, optimiser, progress)
                    # A large model is saved less often, so that saving stays a small share.
                    spent = time.monotonic() - started
                    due = started + spent + self.checkpoint_seconds * max(1.0, spent / 6)
        self._curves += progress.reports
        self.team.share(module.buffers())
        self._reseed(stage)
        return progress.reports[-1].values if progress.reports else {}

    def _reseed(self, *place: object) -> None:
        torch.manual_seed(self.seed_for(*place))
        random.seed(self.seed_for(*place))

    def _descend(
        self, named: Losses, trained: list[nn.Parameter], optimiser: torch.optim.Optimizer, at: str
    ) -> dict[str, float]:
        optimiser.zero_grad()
        torch.stack(list(named.values())).sum().backward()
        self.team.average_gradients(trained)
        values = {name: value.item() for name, value in named.items()}
        if not math.isfinite(nn.utils.clip_grad_norm_(trained, 1.0).item() + sum(values.values())):
            raise HivlaError(
                f'The loss is not finite at step {at}. Check the data for outliers with '
                '`hivla data info`, or lower the learning rate.'
            )
        optimiser.step()
        return values

    def _report(
        self,
        stage: str,
        steps: int,
        progress: checkpoints.Progress,
        validate: Callable[[], Mapping[str, float]] | None,
    ) -> None:
        values = {name: total / count for name, (total, count) in progress.sums.items()}
        progress.sums.clear()
        if validate and self.team.leads:
            with torch.no_grad():
                values |= {f'held_out_{name}': value for name, value in validate().items()}
        progress.reports.append(curves.Point(stage, progress.step, progress.seconds, values))
        if self.team.leads:
            left = progress.seconds * (steps / progress.step - 1)
            shown = '  '.join(f'{name} {value:.4f}' for name, value in values.items())
            log.info('%s %d/%d  %.0f s left  %s', stage, progress.step, steps, left, shown)
            curves.write(self.folder, self._curves + progress.reports)


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, a plateau, and a long fall."""
    return min((step + 1) / max(1, steps // 30), 1.0, (steps - step) / (0.7 * steps))
