import pytest
from support.command import run
from support.scripted import as_csv

import bakeoff


def table(a, b):
    """A letter a case: `y` is the right answer, `n` a wrong one and `-` none."""
    cell = {"y": "yes it is so indeed", "n": "no", "-": None}
    return [
        {"prompt": f"Q{n}", "reference": cell["y"], "response_a": cell[x], "response_b": cell[y]}
        for n, (x, y) in enumerate(zip(a, b, strict=True))
    ]


def test_two_columns_give_the_difference_and_the_worst_regressions():
    result = bakeoff.score(
        table("n" * 30 + "yy", "y" * 30 + "ny"), metric=["exact_match", "corpus_bleu"], gate="better"
    )
    summary = result.to_dict()
    pair = summary["paired"]["exact_match"]
    assert (pair["difference"]["value"], pair["winner"]) == (pytest.approx(29 / 32), "b")
    assert pair["regressions"] == [{"position": 30, "id": "31", "a": 1, "b": 0}]
    bleu_a, bleu_b = (summary[key]["corpus_bleu"]["value"] for key in ("metrics_a", "metrics"))
    assert summary["paired"]["corpus_bleu"]["difference"]["value"] == pytest.approx(bleu_b - bleu_a)
    assert (result.exit_status, "Against A, B is better on exact_match, corpus_bleu." in str(result)) == (
        0,
        True,
    )
    assert "Where B fell furthest" in result.export("r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("a", "b", "outcome"),
    [
        ("y" * 200, "y" * 200, "passed"),
        ("y" * 5, "y" * 5, "not_enough_evidence"),
        ("y" * 200, "y" * 150 + "n" * 50, "worse"),
        ("y" * 200, "y" * 185 + "-" * 15, "not_enough_evidence"),
    ],
)
def test_the_gate_decides_on_the_interval_and_failures_cannot_help(a, b, outcome):
    result = bakeoff.score(table(a, b), metric="exact_match", gate="not-worse")
    assert (result.to_dict()["gate"]["outcome"], result.exit_status) == (outcome, int(outcome != "passed"))


def test_two_runs_are_paired_by_content_whatever_the_order():
    rows = table("yyyn", "ynnn")
    first = bakeoff.score(rows, metric="exact_match", system="response_a")
    ran = run(
        "score",
        as_csv(rows[::-1]),
        "--metric",
        "exact_match",
        "--system",
        "response_b",
        "--baseline",
        first.run.id,
        "--json",
    )
    pair = ran.json["paired"]["exact_match"]
    assert (pair["difference"]["value"], pair["regressed"], pair["improved"]) == (-0.5, 2, 0)


def test_a_baseline_that_was_measured_otherwise_is_refused():
    rows = table("y", "y")
    bakeoff.score(rows, metric="exact_match", system="response_a")
    with pytest.raises(bakeoff.InputError, match="has no bleu"):
        bakeoff.score(rows, metric="bleu", system="response_b", baseline="last")
    with pytest.raises(bakeoff.InputError, match="needs an A"):
        bakeoff.score(rows, metric="bleu", system="response_b", gate="better")


def test_a_model_can_write_the_responses():
    result = bakeoff.score(
        [{"prompt": "echo", "reference": "ECHO"}], metric="chrf", system=lambda prompt: prompt.upper()
    )
    assert result.to_dict()["metrics"]["chrf"]["value"] == 1
