"""Sums a sweep's episodes up."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hivla_ros.evaluation.blame import CAUSES, IN_TIME, is_overlooked
from hivla_ros.evaluation.statistics import holm, mcnemar_p, paired_difference, wilson_interval
from hivla_ros.evaluation.sweeps.folder import Episode
from hivla_ros.evaluation.sweeps.plan import Plan, changes_of

VERSION = 1
Figures = dict[str, Any]
_SIGNIFICANCE, _CURVE_POINTS = 0.05, 3


def sum_up(plan: Plan, episodes: Sequence[Episode]) -> Figures:
    own: dict[str, list[Episode]] = {variant.name: [] for variant in plan.variants}
    for episode in episodes:
        own[episode.variant].append(episode)
    baseline = plan.variants[0]
    rows: list[Figures] = []
    for variant in plan.variants:
        its, others = own[variant.name], [] if variant is baseline else own[baseline.name]
        by_suite = {
            suite: _success([episode for episode in its if episode.suite == suite], others)
            for suite in plan.suites
        }
        row = {'name': variant.name, 'changes': changes_of(variant, baseline)}
        rows.append(row | _success(its, others) | {'by_suite': by_suite} | diagnose(its))
    compared = [row['paired'] for row in rows if row['paired']]
    for paired, chance in zip(compared, holm([it['p'] for it in compared]), strict=True):
        way = 'better' if paired['difference'] > 0 else 'worse'
        paired.update(p_holm=chance, verdict=way if chance < _SIGNIFICANCE else 'inconclusive')
    return {
        'version': VERSION,
        'mode': plan.mode,
        'suites': list(plan.suites),
        'first_seed': plan.seeds.start,
        'planned': len(plan.cases) * len(plan.variants),
        'finished': len(episodes),
        'baseline': baseline.values,
        'variants': rows,
        'curves': _curves(plan, rows),
    }


def diagnose(episodes: Sequence[Episode]) -> Figures:
    """Why they failed, how well the detector judged, and the share of time spent waiting."""
    causes = Counter(episode.cause for episode in episodes)
    seconds = sum(episode.trace.seconds for episode in episodes)
    waited = sum(episode.trace.waited for episode in episodes)
    return {
        'causes': {cause: causes[cause] for cause in CAUSES},
        'detector': _detector(episodes),
        'waiting': round(waited / seconds, 4) if seconds else None,
    }


def share(count: int, total: int) -> Figures | None:
    if not total:
        return None
    interval = [round(bound, 4) for bound in wilson_interval(count, total)]
    return {'count': count, 'of': total, 'share': round(count / total, 4), 'interval': interval}


def _success(episodes: Sequence[Episode], baseline: Sequence[Episode]) -> Figures:
    theirs = {episode.case: episode.result.success for episode in baseline}
    pairs = [(it.result.success, theirs[it.case]) for it in episodes if it.case in theirs]
    successes = sum(episode.result.success for episode in episodes)
    seconds = [episode.result.seconds for episode in episodes]
    return {
        'episodes': len(episodes),
        'successes': successes,
        'interval': (share(successes, len(episodes)) or {'interval': [0.0, 1.0]})['interval'],
        'mean_seconds': round(float(np.mean(seconds)), 2) if seconds else None,
        'paired': _paired(pairs) if pairs else None,
    }


def _paired(pairs: list[tuple[bool, bool]]) -> Figures:
    difference, *interval = (round(value, 4) for value in paired_difference(pairs))
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    return {
        'pairs': len(pairs),
        'wins': wins,
        'losses': losses,
        'difference': difference,
        'interval': interval,
        'p': mcnemar_p(wins, losses),
    }


def _detector(episodes: Sequence[Episode]) -> Figures | None:
    judged = [
        tried
        for episode in episodes
        for tried in episode.trace.commands
        if tried.verdicts and tried.true_at_end is not None
    ]
    if not judged:
        return None
    right = [tried for tried in judged if tried.confirmed and tried.true_at_end]
    wrong = [tried for tried in judged if tried.confirmed and not tried.true_at_end]
    missed = list(filter(is_overlooked, judged))
    delays = [tried.ended - tried.true_since for tried in right if tried.true_since is not None]
    timed = len(delays) + sum(tried.true_since is not None for tried in missed)
    percentiles = np.percentile(delays, [50, 95, 100]).round(2).tolist() if delays else None
    return {
        'false_endings': share(len(wrong), len(judged)),
        'false_endings_that_settled': sum(tried.settled for tried in wrong),
        'confirmed_in_time': share(sum(delay <= IN_TIME for delay in delays), timed),
        'delay': percentiles and dict(zip(['p50', 'p95', 'max'], percentiles, strict=True)),
        'precision': share(len(right), len(right) + len(wrong)),
        'recall': share(len(right), len(right) + len(missed)),
    }


def _curves(plan: Plan, rows: list[Figures]) -> list[Figures]:
    """Each set of variants that differ in one number alone."""
    baseline, curves = plan.variants[0].values, []
    for key in dict.fromkeys(key for row in rows for key in row['changes']):
        if type(baseline[key]) not in (int, float):
            continue
        groups: dict[str, Figures] = {}
        for row in (row for row in rows if row['episodes']):
            rest = {other: value for other, value in row['changes'].items() if other != key}
            group = groups.setdefault(repr(rest), {'setting': key, 'with': rest, 'points': {}})
            level = row['changes'].get(key, baseline[key])
            group['points'][level] = {'level': level} | share(row['successes'], row['episodes'])  # type: ignore[operator]
        curves += [
            group | {'points': [point for _, point in sorted(group['points'].items())]}
            for group in groups.values()
            if len(group['points']) >= _CURVE_POINTS
        ]
    return curves
