"""Several criteria in one run, and several gates on them."""

import pytest
from support.command import run
from support.scripted import as_csv, fair, pairs, preferring, shown
from support.wire import WireServer

import bakeoff

BOTH = ["substance", "brevity"]


def by_criterion(prompt):
    """On brevity A always wins."""
    text = getattr(prompt, "text", prompt)
    if "brevity" in text:
        return preferring(*(each.startswith("One") for each in shown(text)))
    return fair(text)


def test_each_criterion_has_its_own_figures_and_the_first_leads():
    summary = bakeoff.compare(pairs("b" * 20), judge=by_criterion, criteria=BOTH).to_dict()
    found = [(x["name"], x["wins_a"], x["wins_b"], x["winner"]) for x in summary["criteria"]]
    assert (found, summary["winner"]) == ([("substance", 0, 20, "b"), ("brevity", 20, 0, "a")], "b")


def test_adding_a_criterion_pays_only_for_that_one():
    judge = bakeoff.cached(by_criterion, name="judge", version="1")
    bakeoff.compare(pairs("b" * 5), judge=judge, criteria="substance")
    calls = bakeoff.compare(pairs("b" * 5), judge=judge, criteria=BOTH).to_dict()["calls"]
    assert (calls["made"], calls["cached"]) == (10, 10)


@pytest.mark.parametrize("stop_early", [False, True])
@pytest.mark.parametrize(
    ("gates", "outcomes"),
    [
        (["substance:better"], ["passed"]),
        (["better"], ["passed", "worse"]),
        (["Substance:not-worse:0.1", "brevity<0.4"], ["passed", "passed"]),
        (["win_rate_b>0.6", "brevity>=0.5"], ["passed", "worse"]),
        (["substance>0.99"], ["not_enough_evidence"]),
    ],
)
def test_all_gates_must_pass(gates, outcomes, stop_early):
    result = bakeoff.compare(
        pairs("b" * 40), judge=by_criterion, criteria=BOTH, gate=gates, stop_early=stop_early
    )
    summary, passed = result.to_dict(), set(outcomes) == {"passed"}
    assert (summary["gate"]["passed"], result.exit_status) == (passed, 0 if passed else 1)
    if passed or not stop_early:  # one sure failure ends an early run before the others are known
        assert [each["outcome"] for each in summary["gates"]] == outcomes


def test_failures_cannot_help_a_ceiling():
    judged = "a" * 70 + "b" * 22
    assert bakeoff.compare(pairs(judged), judge=fair, gate="win_rate_b<0.36").exit_status == 0
    assert bakeoff.compare(pairs(judged + "x" * 8), judge=fair, gate="win_rate_b<0.36").exit_status == 1


def test_the_command_gives_one_line_for_all_gates_and_refuses_a_gate_on_nothing():
    with WireServer(by_criterion) as server:
        flags = [
            as_csv(pairs("b" * 20)),
            "--judge",
            server.spec(),
            "--criteria",
            BOTH[0],
            "--criteria",
            BOTH[1],
        ]
        misspelt = run("compare", *flags, "--gate", "brevty:better")
        assert (misspelt.status, server.calls) == (2, [])
        assert "Did you mean 'brevity'?" in misspelt.err
        ran = run("compare", *flags, "--gate", "substance:better", "--gate", "brevity:not-worse")
    assert ran.status == 1
    assert "Gates: 1 of 2 not met." in ran.words
