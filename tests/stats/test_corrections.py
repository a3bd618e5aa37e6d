import math

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.special import expit
from support import simulations as sim

from bakeoff.stats import human_corrected, length_controlled, win_rate
from bakeoff.stats.length import LOW_OVERLAP, length_overlap


def figures(estimate):
    return estimate.value, estimate.low, estimate.high


def test_length_control_is_close_to_alpacaevals(shared_data):
    assert np.mean(sim.length_control_errors(shared_data)) <= 1.5


def test_the_length_fit_matches_statsmodels():
    rng = np.random.default_rng(0)
    gap = rng.normal(150, 200, 300)
    longer = np.tanh(gap / gap.std())
    outcomes = (rng.random(300) < expit(0.3 + longer)).astype(float)
    model = sm.GLM(outcomes, sm.add_constant(longer), family=sm.families.Binomial())
    intercept = model.fit_regularized(alpha=np.array([0, 12 / 300]), L1_wt=0).params[0]
    assert length_controlled(outcomes, 2000 + gap, [2000] * 300).value == approx(expit(intercept), abs=1e-4)


@pytest.mark.parametrize("n", [50, 500])
def test_a_win_that_is_only_length_does_not_survive(n):
    assert sim.length_control_coverage(runs=200, n=n) >= 0.94


def test_a_win_on_merit_survives():
    rng = np.random.default_rng(0)
    lengths = rng.normal(1100, 200, 300), rng.normal(1000, 200, 300)
    assert length_controlled(sim.draw_outcomes(rng, 300, 0.7), *lengths).low > 0.55
    sweep = length_controlled([1] * 300, *lengths)
    assert (sweep.value, sweep.high) == (1, 1)
    assert sweep.low > 0.9
    assert length_overlap(*lengths) > LOW_OVERLAP


def test_equal_lengths_need_no_control():
    outcomes, lengths = [1, 1, 0, 0.5, math.nan], [5, 9, 2, 0, 1]
    assert length_controlled(outcomes, lengths, lengths) == win_rate(outcomes)
    assert length_overlap(lengths, lengths) == 1


@pytest.mark.parametrize("wins", [80, 100])
def test_where_one_side_is_always_longer_by_as_much_merit_cannot_be_told_from_length(wins):
    estimate = length_controlled(np.arange(100) < wins, [300] * 100, [100] * 100)
    assert estimate.value == approx(wins / 100)
    assert estimate.low < 0.5
    assert length_overlap([300] * 100, [100] * 100) == 0


def test_the_corrected_value_matches_ppi_python():
    counts = [24, 3, 6, 13, 4, 310, 40, 100]
    outcomes = np.repeat([1, 0, 1, 0, 0.5, 1, 0.5, 0], counts)
    labels = np.repeat([1, 1, 0, 0, 0.5] + [math.nan] * 3, counts)
    # ppi_mean_pointestimate of ppi-python 0.2.3
    assert human_corrected(outcomes, labels).value == approx(0.6407204966708657)


@pytest.mark.parametrize("accuracy", [0.96, 0.87, 0.5])
@pytest.mark.parametrize("rate", [0.5, 0.9])
def test_the_corrected_interval_covers_with_50_labels(rate, accuracy):
    assert sim.corrected(300, rate, accuracy)[0] >= 0.93


def test_a_good_judge_multiplies_the_labels_and_a_useless_one_does_no_harm():
    assert sim.corrected(1000, 0.6, 0.87)[1] >= 1.7
    assert sim.corrected(300, 0.6, 0.5)[1] >= 0.95


def test_the_interval_narrows_as_labels_come():
    widths = []
    for labelled in (1, 2, 5, 10, 20, 50, 200, 999):
        estimate = human_corrected(*sim.labelled_sample(np.random.default_rng(0), 0.6, 0.9, labelled))
        widths.append(estimate.high - estimate.low)
    assert widths == sorted(widths, reverse=True)


@pytest.mark.parametrize("labelled", [1, 2, 5, 1000])
def test_very_few_labels_or_all_of_them_stand_alone(labelled):
    outcomes, labels = sim.labelled_sample(np.random.default_rng(0), 0.6, 0.9, labelled)
    assert figures(human_corrected(outcomes, labels)) == figures(win_rate(labels))


def test_a_judge_that_always_says_the_same_adds_nothing():
    labels = [1] * 12 + [0] * 8 + [math.nan] * 80
    assert figures(human_corrected([1] * 100, labels)) == approx(figures(win_rate(labels)))
