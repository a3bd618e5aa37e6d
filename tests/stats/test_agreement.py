import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa
from support import simulations as sim

from bakeoff.stats.agreement import (
    auc,
    cohen_kappa,
    length_bias,
    paired_test,
    panel_weights,
    pooled_rate,
    rank_correlation,
)


def test_kappa_matches_statsmodels():
    table = np.array([[600, 50, 120], [30, 90, 40], [200, 60, 500]])
    a, b = (np.repeat(index.ravel() / 2, table.ravel()) for index in np.indices((3, 3)))
    ours, theirs = cohen_kappa(a, b), cohens_kappa(table)
    assert ours.value == approx(theirs.kappa)
    assert (ours.low, ours.high) == approx((theirs.kappa_low, theirs.kappa_upp), abs=0.002)


def test_kappa_at_its_edges():
    perfect = cohen_kappa([1, 0, 1, 0, None], [1, 0, 1, 0, 1])
    assert (perfect.value, perfect.high, perfect.n, perfect.left_out) == (1, 1, 4, 1)
    assert perfect.low < 0.3
    assert cohen_kappa([0, 0, 0, 0], [0, 0, 0, 1]).value == 0
    assert cohen_kappa([1, 1], [1, 1]) is None


def test_rank_correlation_matches_scipy_with_ties():
    rng = np.random.default_rng(0)
    a = rng.integers(1, 6, 80)
    b = a + rng.integers(-2, 3, 80)
    assert rank_correlation(a, b).value == approx(stats.spearmanr(a, b).statistic)
    assert (rank_correlation([1, 1, 1], [1, 2, 3]), rank_correlation(range(5), range(5)).low < 0) == (
        None,
        True,
    )


def test_a_case_repeated_within_its_group_changes_no_figure():
    rng = np.random.default_rng(0)
    truth, judge, lengths = rng.integers(0, 2, (3, 60))
    sureness, copies = rng.normal(size=60), rng.integers(1, 9, 60)
    for figure, columns in [
        (cohen_kappa, (judge, truth)),
        (auc, (sureness, truth)),
        (rank_correlation, (sureness, truth)),
        (length_bias, (judge, truth, lengths, 1 - lengths)),
    ]:
        once = figure(*columns)
        repeated = figure(*(np.repeat(each, copies) for each in columns), np.repeat(1 / copies, copies))
        assert (repeated.value, repeated.low, repeated.n) == approx((once.value, once.low, 60))


def test_a_pooled_rate_covers_the_truth_with_unequal_groups():
    rng = np.random.default_rng(0)
    rates = [pooled_rate(rng.random(40) < 0.7, rng.geometric(0.2, 40)) for _ in range(300)]
    assert np.mean([each.low <= 0.7 <= each.high for each in rates]) >= 0.94
    assert pooled_rate([1, 0], [3, 1]).value == 0.75


def test_audit_intervals_cover_the_truth():
    assert min(sim.audit_coverage(runs=200, n=100).values()) >= 0.92


def test_the_paired_test_is_close_to_mcnemars():
    a, b = np.repeat([1, 1, 0, 0], [200, 30, 50, 70]), np.repeat([1, 0, 1, 0], [200, 30, 50, 70])
    result = paired_test(a, b)
    assert result.p_value == approx(mcnemar([[200, 30], [50, 70]]).pvalue, abs=0.005)
    assert result.difference.value == approx(20 / 350)
    assert result.difference.low > 0
    assert paired_test(b, a).difference.high == approx(-result.difference.low)
    assert paired_test(a, a).p_value == 1


def test_auc_matches_mann_whitney_with_tied_confidences():
    rng = np.random.default_rng(0)
    right = rng.random(200) < 0.7
    confidence = rng.integers(0, 3, 200) + right
    u = stats.mannwhitneyu(confidence[right], confidence[~right]).statistic
    assert auc(confidence, right).value == approx(u / right.sum() / (~right).sum())


def test_auc_at_its_edges():
    assert auc([1, 2], [1, 1]) is None
    assert auc([1, 1, 1], [1, 0, 1]).value == 0.5
    lucky = auc([3, 2, 1], [1, 1, 0])
    assert lucky.value == 1
    assert lucky.low < 0.5


@pytest.fixture
def pairs():
    """The right answer is usually A, and usually the longer."""
    rng = np.random.default_rng(0)
    truth = sim.draw_outcomes(rng, 4000, 0.7)
    return rng, truth, sim.judge_of(rng, truth, 0.85)


def test_errors_that_are_unrelated_to_length_show_no_length_bias(pairs):
    rng, truth, a_longer = pairs
    for judge in (truth, sim.judge_of(rng, truth, 0.7), np.ones(4000)):
        bias = length_bias(judge, truth, a_longer, 1 - a_longer)
        assert bias.low < 0 < bias.high
        assert bias.value == approx(0, abs=0.04)


@pytest.mark.parametrize("share", [0.3, 1])
def test_length_bias_is_the_share_of_cases_decided_by_length(pairs, share):
    rng, truth, a_longer = pairs
    judge = np.where(rng.random(4000) < share, a_longer, truth)
    bias = length_bias(judge, truth, a_longer, 1 - a_longer)
    assert bias.value == approx(share, abs=0.04)
    swapped = length_bias(1 - judge, 1 - truth, 1 - a_longer, a_longer)
    assert (swapped.value, swapped.low, swapped.high) == approx((bias.value, bias.low, bias.high))


def test_length_bias_is_unknown_if_the_right_answer_is_always_the_longer():
    assert length_bias([1, 0], [1, 0], [9, 1], [1, 9]) is None


def test_a_weighted_panel_is_not_outvoted_by_weak_judges_that_err_together(pairs):
    rng, truth, _ = pairs
    good, weak = sim.judge_of(rng, truth, 0.9), sim.judge_of(rng, truth, 0.6)
    panel = panel_weights(np.column_stack([good, weak, weak, 1 - good]), truth)
    assert sum(panel.weights) == approx(1)
    assert panel.weights[0] > 0.7
    assert panel.weights[3] == 0
    assert panel.held_out.tolist() == good.tolist()


def test_a_panel_of_guessers_is_not_flattered_by_its_own_labels():
    rng, accuracies = np.random.default_rng(0), []
    for _ in range(10):
        truth = rng.integers(0, 2, 40)
        accuracies.append(np.mean(panel_weights(rng.integers(0, 2, (40, 30)), truth).held_out == truth))
    assert np.mean(accuracies) < 0.6


def test_a_failed_judge_abstains_and_all_failing_is_no_tie():
    panel = panel_weights([[1, 1], [0, math.nan], [math.nan, math.nan], [1, 1]], [1, 0, 1, math.nan])
    assert panel.held_out == approx([1, 0, math.nan, 1], nan_ok=True)
