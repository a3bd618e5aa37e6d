import math

import numpy as np
import pytest
from pytest import approx
from support import simulations as sim

from bakeoff.stats import SequentialTest, win_rate
from bakeoff.stats.sequential import cases_to_decide


def test_looking_after_every_case_seldom_names_a_false_winner():
    assert sim.false_stops(runs=300, n=300, ties=0) <= 0.05


def test_the_interval_holds_at_the_stop():
    decided, coverage, _ = sim.stops_at(runs=100, rate=0.7)
    assert decided == 1
    assert coverage >= 0.95


@pytest.mark.parametrize(
    ("model", "bar"), [("FuseChat-Gemma-2-9B-Instruct", 50), ("FuseChat-Llama-3.1-8B-Instruct", 100)]
)
def test_recorded_races_are_decided_early(shared_data, model, bar):
    assert sim.median_cases_to_decide(sim.alpacaeval(shared_data)[model][0], runs=200) <= bar


@pytest.mark.parametrize(("outcome", "winner"), [(1, "a"), (0, "b")])
def test_the_decision_and_its_estimate_stand_whatever_comes_later(outcome, winner):
    test, decided, cases = sim.stop_early([outcome] * 50)
    # After 8 wins the stakes have grown 25.9 times and after 9, 43.8 times; the goal is 40.
    assert (decided, cases) == (winner, 9)
    at_stop = test.estimate()
    assert {test.update(1 - outcome) for _ in range(100)} == {winner}
    assert test.estimate() == at_stop


def test_the_interval_excludes_a_half_just_when_there_is_a_winner():
    test = SequentialTest()
    for outcome in sim.draw_outcomes(np.random.default_rng(0), 150, 0.7, 0.2):
        winner = test.update(outcome)
        assert (winner == "a") == (test.estimate().low > 0.5)
    assert winner == "a"


def test_ties_and_failures_decide_nothing():
    test, winner, _ = sim.stop_early([0.5, math.nan, None] * 200)
    estimate = test.estimate()
    assert (winner, estimate.value, estimate.n, estimate.left_out) == (None, 0.5, 200, 400)


def test_a_lead_of_one_point_is_found_in_the_end():
    assert 10_000 < cases_to_decide([1] * 51 + [0] * 49, sequential=True) < 100_000


def test_the_forecast_comes_true_if_the_cases_go_on_alike():
    pattern = [1, 0, 1, 0.5, 0, 1, 0.5, 1, 0, 0.5]
    total = 20 + cases_to_decide(pattern * 2)
    assert win_rate(pattern * (total // 10 - 1)).low < 0.5 < win_rate(pattern * (total // 10 + 1)).low
    total = 20 + cases_to_decide(pattern * 2, sequential=True)
    assert sim.stop_early(pattern * 500)[2] == approx(total, rel=0.05)


@pytest.mark.parametrize("sequential", [False, True])
def test_the_forecast_with_no_lead_a_winner_or_sides_swapped(sequential):
    assert cases_to_decide([1, 0, 0.5], sequential=sequential) is None
    assert cases_to_decide([0] * 30, sequential=sequential) == 0
    assert cases_to_decide([1, 1, 0], sequential=sequential) == cases_to_decide(
        [0, 0, 1], sequential=sequential
    )
