import json
import math

import numpy as np
import pytest
from pytest import approx
from support import simulations as sim

from bakeoff.stats.ranking import bradley_terry


def games(**tallies):
    """`ab=(wins, ties, losses)` of a against b, on cases 0, 1, 2..."""
    rows = [
        (case, *pairing, outcome)
        for pairing, tally in tallies.items()
        for case, outcome in enumerate(np.repeat([1, 0.5, 0], tally))
    ]
    return [np.array(column) for column in zip(*rows, strict=True)]


def test_ratings_match_evalica():
    ranking = bradley_terry(*games(ab=(12, 3, 5), ac=(9, 1, 4), bc=(6, 4, 7), cd=(10, 0, 2), bd=(5, 2, 3)))
    assert [rated.system for rated in ranking] == ["a", "c", "b", "d"]
    # evalica 0.4.2's scores, as 400 log10 with a mean of 1000
    assert [rated.rating.value for rated in ranking] == approx([1135.87771, 1032.30035, 989.80794, 842.01400])


def test_intervals_cover_the_true_ratings():
    assert sim.rating_coverage(runs=30, n=40) >= 0.9


def test_equal_systems_seldom_split_into_tiers():
    assert sim.false_tiers(runs=50, n=30, systems=4) <= 0.1


def test_systems_that_cannot_be_told_apart_share_a_tier():
    ranking = bradley_terry(*sim.tournament(np.random.default_rng(0), [2, 0, 0, -2], 150))
    assert [rated.tier for rated in ranking] == [1, 2, 2, 3]
    assert [len(rated.beats) for rated in ranking] == [3, 1, 1, 0]


def test_more_games_on_the_same_cases_are_not_more_evidence():
    once = sim.tournament(np.random.default_rng(0), [1, 0, -1], 40)
    thrice = [np.tile(column, 3) for column in once]
    for x, y in zip(bradley_terry(*once), bradley_terry(*thrice), strict=True):
        assert (x.rating.low, x.rating.high, x.rating.n) == approx((y.rating.low, y.rating.high, 40))


def test_the_result_is_seeded_and_does_not_depend_on_who_is_listed_first():
    cases, first, second, outcomes = games(ab=(12, 3, 5), ac=(9, 1, 4), bc=(6, 4, 7))
    assert bradley_terry(cases, first, second, outcomes) == bradley_terry(cases, second, first, 1 - outcomes)


@pytest.mark.parametrize(("n", "tiers"), [(1, [1, 1, 1]), (3, [1, 1, 1]), (30, [1, 2, 3])])
def test_unbeaten_and_winless_systems_get_finite_ratings(n, tiers):
    ranking = bradley_terry(*games(ab=(n, 0, 0), ac=(n, 0, 0), bc=(n, 0, 0)))
    assert [(rated.system, rated.tier) for rated in ranking] == list(zip("abc", tiers, strict=True))
    for rated in ranking:
        json.dumps(rated.rating.to_dict(), allow_nan=False)
        assert rated.rating.low < rated.rating.value < rated.rating.high
        assert "tied case added" in rated.rating.method


def test_groups_that_never_met_are_not_compared():
    ranking = bradley_terry(*games(ab=(40, 0, 5), xy=(0, 9, 0), yz=(0, 9, 0)))
    assert [(rated.system, rated.group, rated.tier, rated.beats) for rated in ranking] == [
        ("x", 1, 1, ()),
        ("y", 1, 1, ()),
        ("z", 1, 1, ()),
        ("a", 2, 1, ("b",)),
        ("b", 2, 2, ()),
    ]


def test_failed_games_are_left_out_and_counted():
    ranking = bradley_terry([0, 1, 2, 2], list("aaaa"), list("bbbc"), [1, 0.5, math.nan, math.nan])
    assert [(rated.system, rated.rating.n, rated.rating.left_out) for rated in ranking] == [
        ("a", 2, 1),
        ("b", 2, 1),
    ]


def test_many_cases_give_the_textbook_interval():
    best = bradley_terry(*games(ab=(6000, 0, 4000)))[0].rating
    error = 200 / math.log(10) * math.sqrt(1 / 6000 + 1 / 4000)
    assert best.high - best.low == approx(2 * 1.96 * error, rel=0.1)
