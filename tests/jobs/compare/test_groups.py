"""Rows that ask the same are one observation."""

import random

from support import simulations
from support.scripted import Recording, fair, pairs

import bakeoff


def sampler(seed):
    draw = random.Random(seed)

    async def sample(prompt):
        return f"Of quality {draw.randrange(10)}"

    return sample


def test_three_prompts_listed_many_times_name_no_winner_between_equal_samplers():
    rows = [{"prompt": f"Question {number}"} for number in range(3)] * 50
    for seed in range(5):
        system = sampler(seed)
        summary = bakeoff.compare(rows, a=system, b=system, judge=fair).to_dict()
        assert (summary["winner"], summary["groups"], summary["win_rate_b"]["n"]) == (None, 3, 3)
        assert min(summary["wins_a"], summary["wins_b"]) > 30  # so each copy had responses of its own


def test_one_row_copied_passes_no_gate_early_or_not():
    for stop_early in (False, True):
        result = bakeoff.compare(pairs("b") * 100, judge=fair, gate="better", stop_early=stop_early)
        assert (result.exit_status, result.to_dict()["winner"]) == (1, None)
        assert "100 cases form 1 group" in " ".join(str(result).split())


def test_a_group_column_overrides_the_content():
    joined = bakeoff.compare(pairs("b" * 20, group=["x", "y"] * 10), judge=fair).to_dict()
    parted = bakeoff.compare([{**pairs("b")[0], "group": n} for n in range(20)], judge=fair).to_dict()
    assert [(x["groups"], x["winner"]) for x in (joined, parted)] == [(2, None), (20, "b")]


def test_a_large_group_weighs_no_more_than_a_small_one():
    rows = pairs("abbb")
    summary = bakeoff.compare(rows + rows[:1] * 96, judge=fair).to_dict()
    assert (summary["wins_a"], summary["win_rate_b"]["value"]) == (97, 0.75)


def test_samples_are_drawn_apart_and_count_once():
    writer = Recording(lambda prompt: "Of quality 5")
    summary = bakeoff.compare(pairs("aaa"), b=writer, judge=fair, samples=4).to_dict()
    assert (len(writer.prompts), summary["wins_b"], summary["groups"], summary["winner"]) == (12, 12, 3, None)


def test_a_ranking_of_copies_has_one_tier():
    rows = [{"prompt": "Question", **{x: f"quality {q}" for q, x in enumerate("xyz")}}] * 50
    summary = bakeoff.rank(rows, system=list("xyz"), judge=fair).to_dict()
    assert {each["tier"] for each in summary["systems"]} == {1}


def test_the_interval_holds_with_unequal_groups():
    coverage, winners = simulations.grouped(400, 20, 0.5)
    assert (coverage >= 0.94, winners <= 0.05) == (True, True)
