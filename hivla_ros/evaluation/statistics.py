"""Intervals and percentiles for reports."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np


def wilson_interval(successes: int, trials: int, z: float = 1.96) -> tuple[float, float]:
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def percentiles_ms(seconds: Sequence[float]) -> dict[str, float]:
    values = np.percentile(seconds, [50, 99, 100]) * 1000
    return dict(zip(['p50', 'p99', 'max'], values.round(3).tolist(), strict=True))


def paired_difference(pairs: Sequence[tuple[bool, bool]]) -> tuple[float, float, float]:
    """The first's success rate less the second's, and its 95 % interval.

    This is Newcombe's square-and-add of two Wilson intervals, allowing for their correlation.
    """
    count, cells = len(pairs), Counter(pairs)
    both, neither = cells[True, True], cells[False, False]
    first, second = both + cells[True, False], both + cells[False, True]
    agreement = both * neither - cells[True, False] * cells[False, True]
    spread = math.sqrt(first * (count - first) * second * (count - second))
    corrected = max(agreement - count / 2, 0) if agreement > 0 else agreement
    correlation = corrected / spread if spread else 0.0

    def reach(one: float, other: float) -> float:
        return math.sqrt(max(0.0, one**2 - 2 * correlation * one * other + other**2))

    (low, high), (other_low, other_high) = (wilson_interval(n, count) for n in (first, second))
    rate, other_rate = first / count, second / count
    return (
        rate - other_rate,
        rate - other_rate - reach(rate - low, other_high - other_rate),
        rate - other_rate + reach(high - rate, other_rate - other_low),
    )


def mcnemar_p(wins: int, losses: int) -> float:
    """The exact two-sided chance of so uneven a split of the pairs that differ."""
    count, term, tail = wins + losses, 1, 0
    for fewer in range(min(wins, losses) + 1):
        tail, term = tail + term, term * (count - fewer) // (fewer + 1)
    return min(1.0, 2 * tail / 2**count)


def holm(chances: Sequence[float]) -> list[float]:
    """P-values raised so that all of them together mislead no more often than one would."""
    adjusted, highest = [0.0] * len(chances), 0.0
    for rank, index in enumerate(np.argsort(chances)):
        adjusted[index] = highest = max(highest, min(1.0, (len(chances) - rank) * chances[index]))
    return adjusted
