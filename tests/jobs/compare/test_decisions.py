"""Stopping early, gates, and caps on cost."""

import random

import pytest
from support.scripted import Recording, fair, pairs
from support.wire import Answer, WireServer

import bakeoff
from bakeoff.testing import assert_gate

PRICED = "gpt-4o-mini"


def race(share_b, cases=400):
    draw = random.Random(1)
    return pairs("b" if draw.random() < share_b else "a" for _ in range(cases))


def decision(result):
    summary = result.to_dict()
    return summary["winner"], summary["early_stop"]["cases_used"], summary["win_rate_a"]


def test_stopping_early_saves_calls_and_is_no_failure():
    writer, judge = Recording(lambda _: "quality 5"), Recording()
    result = bakeoff.compare(pairs("a" * 400), b=writer, judge=judge, stop_early=True)
    summary = result.to_dict()
    used = summary["early_stop"]["cases_used"]
    assert (summary["winner"], summary["failed"], summary["judged"], result.exit_status) == ("b", 0, used, 0)
    assert used <= len(writer.prompts) < 30
    assert summary["win_rate_a"]["high"] < 0.5
    assert summary["early_stop"]["calls_saved"] > 1000
    assert bakeoff.load().to_dict() == summary


def test_a_sorted_table_does_not_fool_the_early_stop():
    result = bakeoff.compare(pairs("a" * 60 + "b" * 340), judge=fair, stop_early=True)
    assert result.to_dict()["winner"] == "b"


def test_the_stop_depends_on_the_seed_but_not_on_concurrency_or_resuming():
    rows, judge = race(0.7), bakeoff.cached(fair, name="fair", version="1")
    straight = decision(bakeoff.compare(rows, judge=fair, stop_early=True, concurrency=1))
    assert decision(bakeoff.compare(rows, judge=fair, stop_early=True, concurrency=64)) == straight
    assert decision(bakeoff.compare(rows, judge=fair, stop_early=True, seed=1)) != straight
    attempts = [bakeoff.compare(rows, judge=judge, stop_early=True, max_calls=25)]
    while attempts[-1].exit_status == 3:
        attempts.append(bakeoff.compare(rows, judge=judge, stop_early=True, max_calls=25))
    assert len(attempts) > 1
    assert decision(attempts[-1]) == straight


def test_an_undecided_run_says_how_many_more_cases_it_would_take():
    result = bakeoff.compare(pairs("b" * 23 + "a" * 17), judge=fair, stop_early=True)
    summary = result.to_dict()
    assert (summary["winner"], summary["judged"], result.exit_status) == (None, 40, 0)
    # A fixed-size test of 57.5% needs (1.96 * 0.494 / 0.075) ** 2 = 167 cases, and this one needs more.
    assert 167 - 40 < summary["cases_to_decide"] < 1000
    assert "more cases would decide it" in " ".join(str(result).split())


@pytest.mark.parametrize(
    ("outcomes", "rule", "outcome"),
    [
        ("b" * 30 + "a" * 5, "better", "passed"),
        ("b" * 5 + "a" * 30, "better", "worse"),
        ("b" * 6 + "a" * 4, "better", "not_enough_evidence"),
        ("=" * 200, "better", "not_enough_evidence"),
        ("=" * 200, "not-worse", "passed"),
        ("ab" * 50, "not-worse", "not_enough_evidence"),
        ("ab" * 50, "not-worse:0.15", "passed"),
        ("b" * 5 + "a" * 30, "not-worse", "worse"),
    ],
)
def test_a_gate_decides_on_the_interval(outcomes, rule, outcome):
    result = bakeoff.compare(pairs(outcomes), judge=fair, gate=rule)
    assert result.to_dict()["gate"]["outcome"] == outcome
    assert result.exit_status == (0 if outcome == "passed" else 1)


def test_failed_judgments_cannot_help_a_gate_pass():
    judged = "b" * 58 + "a" * 34
    assert bakeoff.compare(pairs(judged), judge=fair, gate="better").exit_status == 0
    result = bakeoff.compare(pairs(judged + "x" * 8), judge=fair, gate="better")
    summary = result.to_dict()
    assert (summary["winner"], summary["gate"]["outcome"]) == ("b", "not_enough_evidence")
    assert result.exit_status == 1


def test_an_incomplete_run_meets_no_gate():
    result = bakeoff.compare(pairs("b" * 100), judge=fair, gate="better", max_calls=180)
    assert (result.exit_status, result.to_dict()["gate"]["passed"]) == (3, False)


def test_the_pytest_assertion_fails_with_the_summary():
    assert_gate(bakeoff.compare(pairs("b" * 20), judge=fair, gate="better"))
    with pytest.raises(AssertionError, match="because B is worse"):
        assert_gate(bakeoff.compare(pairs("a" * 20), judge=fair, gate="better"))
    with pytest.raises(bakeoff.InputError, match="no gate"):
        assert_gate(bakeoff.compare(pairs("a"), judge=fair))


def test_a_dry_run_makes_no_call_stores_nothing_and_foretells_the_real_one(tmp_path):
    with WireServer(fair) as server:
        judge = server.spec(name=PRICED)
        plan = bakeoff.compare(pairs("ab" * 5), judge=judge, dry_run=True).to_dict()["dry_run"]
        assert (plan["calls"], plan["most_calls"], server.calls) == (20, 60, [])
        assert not (tmp_path / "workspace").exists()
        bakeoff.compare(pairs("ab" * 5)[:4], judge=judge)
        summary = bakeoff.compare(pairs("ab" * 5), judge=judge, dry_run=True).to_dict()
    assert (summary["dry_run"]["calls"], summary["calls"]["cached"]) == (12, 8)
    [model] = plan["models"]
    assert model["input_tokens"] == pytest.approx(20 * len(server.calls[0].text) / 4, rel=0.25)
    assert plan["cost"] == pytest.approx((model["input_tokens"] * 0.15 + model["output_tokens"] * 0.6) / 1e6)


def test_a_dry_run_counts_the_judging_of_responses_not_yet_written():
    plan = bakeoff.compare(pairs("ab"), a=str, b=repr, judge=fair, dry_run=True).to_dict()["dry_run"]
    assert (plan["calls"], plan["cost"]) == (2 * (2 + 2), None)


def test_max_calls_counts_calls_in_flight_and_the_run_resumes():
    with WireServer(fair) as server:
        stopped = bakeoff.compare(pairs("ab" * 10), judge=server.spec(), max_calls=7, concurrency=32)
        assert (len(server.calls), stopped.exit_status) == (7, 3)
        assert stopped.to_dict()["stopped"]["cause"] == "max_calls"
        resumed = bakeoff.compare(pairs("ab" * 10), judge=server.spec(), max_calls=33)
    assert (len(server.calls), resumed.exit_status, resumed.to_dict()["judged"]) == (40, 0, 20)


def test_a_budget_holds_even_if_every_reply_is_as_long_as_it_may_be():
    def at_length(call):
        return Answer(fair(call), input_tokens=len(call.text), output_tokens=call.max_tokens)

    with WireServer(at_length) as server:
        result = bakeoff.compare(pairs("ab" * 20), judge=server.spec(name=PRICED), budget=0.03)
    billed = sum(len(call.text) * 0.15 + call.max_tokens * 0.6 for call in server.calls) / 1e6
    assert 0.02 < billed <= 0.03
    assert result.to_dict()["cost"]["spent"] == pytest.approx(billed)
    assert (result.exit_status, result.to_dict()["stopped"]["cause"]) == (3, "budget")


def test_an_unknown_price_is_shown_as_unknown_and_refuses_a_budget():
    with WireServer(fair) as server:
        with pytest.raises(bakeoff.InputError, match="is unknown"):
            bakeoff.compare(pairs("a"), judge=server.spec(), budget=1)
        assert server.calls == []
        result = bakeoff.compare(pairs("a"), judge=server.spec())
    assert result.to_dict()["cost"]["spent"] is None
    assert "Cost unknown" in " ".join(str(result).split())
