"""An early stop answers the question that was asked, whichever calls fail or are slow."""

import asyncio
import random

import pytest
from support.scripted import Recording, fair, pairs

import bakeoff


def drawn(seed, cases, **shares):
    letters = {"a": "a", "b": "b", "failed": "x"}
    return pairs(random.Random(seed).choices([letters[x] for x in shares], shares.values(), k=cases))


@pytest.mark.parametrize("seed", range(3))
def test_it_goes_on_past_a_winner_until_the_gate_is_decided(seed):
    rows = drawn(seed, 1500, a=0.62, b=0.38)
    result = bakeoff.compare(rows, judge=fair, stop_early=True, gate="not-worse:0.22", seed=seed, repeats=1)
    summary = result.to_dict()
    assert (result.exit_status, summary["gate"]["outcome"]) == (0, "passed")
    assert summary["early_stop"]["cases_skipped"] > 500


def test_ties_alone_settle_a_not_worse_gate():
    result = bakeoff.compare(pairs("=" * 300), judge=fair, stop_early=True, gate="not-worse:0.15")
    assert (result.exit_status, result.to_dict()["winner"]) == (0, None)
    assert result.to_dict()["early_stop"]["cases_used"] < 40


def test_a_gate_that_surely_fails_stops_the_run():
    result = bakeoff.compare(pairs("a" * 300), judge=fair, stop_early=True, gate="not-worse")
    assert (result.exit_status, result.to_dict()["gate"]["outcome"]) == (1, "worse")
    assert result.to_dict()["early_stop"]["cases_used"] < 20


def test_a_few_failures_never_leave_a_winner_in_an_incomplete_run():
    rows = drawn(0, 200, b=0.9, a=0.04, failed=0.06)
    results = [bakeoff.compare(rows, judge=fair, stop_early=True, seed=seed, repeats=1) for seed in range(25)]
    assert {(each.to_dict()["winner"], each.exit_status) for each in results} == {("b", 0)}


def test_a_slow_case_holds_up_no_other_and_changes_no_figure():
    rows, calls, others_done = drawn(0, 300, a=0.5, b=0.5), [], asyncio.Event()

    async def judge(prompt):
        calls.append(prompt)
        if len(calls) == 1:
            await others_done.wait()
        elif len(calls) == 200:
            others_done.set()
        return fair(prompt)

    slow = bakeoff.compare(rows, judge=judge, stop_early=True, repeats=2, timeout=20).to_dict()
    quick = bakeoff.compare(rows, judge=fair, stop_early=True, repeats=2).to_dict()
    assert (slow["win_rate_a"], slow["calls"]["errors"]) == (quick["win_rate_a"], 0)


def test_little_is_paid_for_behind_a_slow_case_once_the_rest_would_decide():
    recorded = Recording()

    async def judge(prompt):
        said = recorded(prompt)
        if len(recorded.prompts) == 1:
            await asyncio.sleep(1)
        return said

    assert bakeoff.compare(pairs("b" * 500), judge=judge, stop_early=True).to_dict()["winner"] == "b"
    assert len(recorded.prompts) < 60
