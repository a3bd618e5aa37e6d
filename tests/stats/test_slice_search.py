from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import chi2_contingency

from bakeoff.stats.slice_search import SliceSearch, Standout


def standouts(slices, outcomes, weights=None, alpha=0.05, seed=0, cases=None):
    membership = csr_array(np.array([np.isin(np.arange(len(outcomes)), each) for each in slices], np.float32))
    weights = np.ones(len(slices)) if weights is None else np.array(weights, float)
    cases = np.ones(len(outcomes)) if cases is None else np.array(cases, float)
    search = SliceSearch(membership, weights, np.array(outcomes, float), cases, seed)
    return list(search.standouts(alpha, 0.05))


def windows(count, width, step):
    return [range(start, start + width) for start in range(0, count - width + 1, step)]


def test_the_p_value_is_that_of_every_possible_shuffle():
    slices, weights, losses = [range(5), range(3, 9), range(8, 14)], [3, 1, 1], (0, 1, 2, 3, 6, 12)

    def evidence(lost):
        total = 0
        for rows, weight in zip(slices, weights, strict=True):
            inside = len(set(rows) & set(lost))
            table = [[inside, len(rows) - inside], [6 - inside, 8 - len(rows) + inside]]
            g = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
            total += weight * np.exp(g / 2) * (0.25 if inside / len(rows) < 6 / 14 else 1)
        return total

    exact = np.mean([evidence(each) >= evidence(losses) - 1e-9 for each in combinations(range(14), 6)])
    outcomes = [row not in losses for row in range(14)]
    found = [standouts(slices, outcomes, weights, alpha=0.5, seed=seed)[0] for seed in range(10)]
    assert {each.slice for each in found} == {0}
    assert np.mean([each.p_value for each in found]) == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize("rate", [0.5, 0.1])
def test_overlapping_slices_of_noise_stand_out_no_more_often_than_alpha(rate):
    draws = np.random.default_rng(0)
    runs = [standouts(windows(200, 20, 5), draws.random(200) < rate, seed=seed) for seed in range(300)]
    assert sum(map(bool, runs)) <= 24  # 15 are expected, and over 24 has a chance of 1%


def test_separate_differences_are_each_listed_once_and_the_strongest_first():
    outcomes = [0 if row < 60 else 1 if 300 <= row < 330 else row % 2 for row in range(600)]
    slices = [*windows(600, 60, 10), *windows(600, 30, 10)]
    assert [slices[each.slice] for each in standouts(slices, outcomes)] == [range(60), range(300, 330)]


def test_of_a_slice_and_its_complement_the_lower_is_listed():
    outcomes = [row < 50 or row % 5 == 0 for row in range(100)]
    assert [each.slice for each in standouts([range(50), range(50, 100)], outcomes)] == [1]


def test_a_slice_with_weight_is_not_drowned_by_thousands_without():
    draws = np.random.default_rng(0)
    slices = [range(40), *(draws.choice(400, 40, replace=False) for _ in range(2000))]
    outcomes = [row < 9 if row < 40 else row % 2 for row in range(400)]
    assert standouts(slices, outcomes) == []
    assert [each.slice for each in standouts(slices, outcomes, [2000] + [1] * 2000)] == [0]


def test_the_listed_slice_is_central_and_not_the_one_with_the_luckiest_edge():
    outcomes = [row >= 40 and row % 2 for row in range(200)]
    lucky = [*range(20), *range(40, 76, 2)]  # 38 losses, half of them scattered
    nearly_right = [[row for row in range(40) if row // 4 != gap] for gap in range(10)]  # 36 losses each
    assert standouts([lucky, nearly_right[0]], outcomes)[0].slice == 0
    assert standouts([lucky, *nearly_right], outcomes)[0].slice > 0


def test_a_few_losses_among_ties_stand_out_as_they_would_among_wins():
    among_ties = [0 if row < 10 else 0.5 for row in range(400)]
    assert standouts(windows(400, 40, 40), among_ties) == [Standout(0, is_lower=True, p_value=0.001)]


def test_a_small_gap_in_steady_outcomes_stands_out():
    outcomes = np.random.default_rng(0).normal([0.38] * 40 + [0.5] * 360, 0.1)
    assert [each.slice for each in standouts(windows(400, 40, 40), outcomes)] == [0]


def test_single_cases_among_means_of_many_stand_out_only_if_they_differ():
    cases, draws = np.array([1] * 15 + [10] * 85), np.random.default_rng(0)
    slices = [range(15), *(range(15 + start, 100, 5) for start in range(5))]

    def listed(rate_of_singles, seed):
        outcomes = draws.binomial(cases, np.where(cases == 1, rate_of_singles, 0.5)) / cases
        return standouts(slices, outcomes, cases=cases, seed=seed)

    assert sum(bool(listed(0.5, seed)) for seed in range(300)) <= 24
    assert [each.slice for each in listed(0, 0)] == [0]
