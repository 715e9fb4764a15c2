import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.evaluation.statistics import holm, mcnemar_p, paired_difference

CELLS = [(True, True), (True, False), (False, True), (False, False)]


def pairs_of(*counts):
    return [cell for cell, count in zip(CELLS, counts, strict=True) for _ in range(count)]


@pytest.mark.parametrize(
    ('counts', 'expected'),
    [((36, 12, 2, 0), (0.2, 0.0569, 0.3404)), ((20, 12, 2, 16), (0.2, 0.0562, 0.3292))],
)
def test_the_paired_interval_is_newcombes(counts, expected):
    assert paired_difference(pairs_of(*counts)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize('chances', [(0.5, 0.2, 0.1, 0.2), (0.9, 0.05, 0.04, 0.01), (0.25,) * 4])
def test_it_covers_the_true_difference_about_95_times_in_100(chances):
    count, covered = 20, 0.0
    for some in itertools.product(range(count + 1), repeat=3):
        if sum(some) <= count:
            counts = (*some, count - sum(some))
            _, low, high = paired_difference(pairs_of(*counts))
            terms = (p**n / math.factorial(n) for p, n in zip(chances, counts, strict=True))
            if low <= chances[1] - chances[2] <= high:
                covered += math.factorial(count) * math.prod(terms)
    assert covered > 0.935


@given(st.lists(st.sampled_from(CELLS), min_size=1))
def test_swapping_the_sides_mirrors_the_interval(pairs):
    difference, low, high = paired_difference(pairs)
    assert -1 - 1e-9 <= low <= difference <= high <= 1 + 1e-9 and low < high
    mirrored = paired_difference([pair[::-1] for pair in pairs])
    assert mirrored == pytest.approx((-difference, -high, -low))


def test_mcnemars_test_is_exact():
    assert mcnemar_p(12, 2) == pytest.approx(2 * (1 + 14 + 91) / 2**14)
    assert (mcnemar_p(0, 0), mcnemar_p(3, 3), mcnemar_p(0, 6)) == (1, 1, 1 / 32)
    assert mcnemar_p(3000, 3000) == 1


def test_holms_correction_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
