"""The optimisation loop that the policy and both adapters share."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import torch

from hivla_ros.contract.errors import HivlaError

log = logging.getLogger(__name__)
REPORTS = 20


def fit(
    parameters: Iterable[torch.nn.Parameter],
    losses: Iterator[dict[str, torch.Tensor]],
    steps: int,
    learning_rate: float,
    checkpoint: Callable[[], None],
    weight_decay: float = 0.01,
) -> dict[str, float]:
    """Minimise the sum of each batch's named losses, and return their last means.

    `checkpoint` is called with each progress report, and so after the last step.
    """
    trained = [parameter for parameter in parameters if parameter.requires_grad]
    optimiser = torch.optim.AdamW(
        trained, learning_rate, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True
    )
    warm_up = max(1, steps // 30)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, 1.0, (steps - step) / (0.7 * steps))
    )
    history: dict[str, list[float]] = defaultdict(list)
    means, started = {}, time.monotonic()
    for step, named in zip(range(1, steps + 1), losses, strict=False):
        loss = torch.stack(list(named.values())).sum()
        if not math.isfinite(loss.item()):
            raise HivlaError(f'The loss is not finite at step {step}. Check the data for outliers.')
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        schedule.step()
        for name, value in named.items():
            history[name].append(value.item())
        if step % math.ceil(steps / REPORTS) == 0 or step == steps:
            means = {name: sum(values) / len(values) for name, values in history.items()}
            history.clear()
            report = '  '.join(f'{name} {value:.4f}' for name, value in means.items())
            log.info('step %d/%d  %.0f s  %s', step, steps, time.monotonic() - started, report)
            checkpoint()
    return means
