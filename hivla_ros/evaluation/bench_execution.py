"""Success, time and jerk for each way of playing chunks under added delay, in lockstep."""

import logging
import time
import typing
from pathlib import Path
from typing import Any

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import Method
from hivla_ros.contract.settings import PRETRAINED, Settings, make_settings
from hivla_ros.evaluation.episodes import Conditions, run_lockstep
from hivla_ros.evaluation.execution_plot import draw
from hivla_ros.evaluation.scoring import EpisodeResult, summarise
from hivla_ros.sim.tasks import draw_task

log = logging.getLogger(__name__)
DELAYS_MS = (0, 100, 200, 400)
EPISODES, DEFAULT_EPISODES = 40, 100
"""For each cell at 60 `seconds`, which scales them."""
MAX_LOSS = 0.05


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    each, of_default = (max(1, round(n * seconds / 60)) for n in (EPISODES, DEFAULT_EPISODES))
    results = {'auto': _row(settings, 'auto', of_default)}
    refused = {}
    for method in typing.get_args(Method):
        try:
            results[method] = _row(settings, method, each)
        except BadInputError as error:
            refused[method] = str(error)
    table = {
        method: {delay: _cell(episodes) for delay, episodes in row.items()}
        for method, row in results.items()
    }
    plot = Path('runs', time.strftime('execution-%Y%m%d-%H%M%S.png'))
    plot.parent.mkdir(exist_ok=True)
    draw(table).save(plot)
    prompt, late = (table['auto'][delay]['successes'] / of_default for delay in (0, 200))
    ours, waiting = (_cell(results[name][200][:each]) for name in ('auto', 'stop_and_go'))
    return {
        'speedup': round(waiting['seconds'] / ours['seconds'], 2),
        'baseline': "stop_and_go's time for the same tasks, at 200 ms",
        'planner_and_detector': 'oracles, which read simulator state',
        'first_seed': settings.seed,
        **{f'{name} at {ms} ms': cell for name, row in table.items() for ms, cell in row.items()},
        'refused': refused or None,
        'points_lost_at_200_ms': round(100 * (prompt - late), 1),
        'plot': str(plot),
        'passed': prompt > 0.5 and round(prompt - late, 6) < MAX_LOSS,
    }


def _row(settings: Settings, method: str, count: int) -> dict[int, list[EpisodeResult]]:
    """Every cell starts from the same seed, so that the comparisons are paired."""
    tasks = [
        (seed, draw_task('short', seed)) for seed in range(settings.seed, settings.seed + count)
    ]
    changes: dict[str, Any] = {'controller.execution': method}
    if method == 'trained_prefix' and not settings.policy:
        changes['policy'] = str(PRETRAINED / 'policy_with_prefix')
    row = {}
    for delay in DELAYS_MS:
        changes['controller.added_delay'] = delay / 1000
        chosen = make_settings(settings.model_dump(), changes)
        row[delay] = list(run_lockstep(chosen, tasks, Conditions('oracle')))
        log.info('%s at %d ms: %s', method, delay, _cell(row[delay]))
    return row


def _cell(results: list[EpisodeResult]) -> dict[str, Any]:
    """Time and jerk are means over all the episodes, failed ones included."""
    summary = summarise(results)
    return {key: summary[key] for key in ('successes', 'episodes', 'interval')} | {
        'seconds': summary['mean_seconds'],
        'jerk': summary['mean_jerk'],
        'played_by': ', '.join(summary['execution']),
    }
