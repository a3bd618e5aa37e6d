import csv
import json
from pathlib import Path

import pytest
from support.command import run

import bakeoff


def test_equators_own_run_gives_its_score_with_an_interval_over_questions(shared_data):
    summary = run("import", shared_data / "answer-keys" / "equator-run", "--json").json
    (system,) = summary["systems"]
    accuracy = system["accuracy"]
    assert (system["name"], system["right"], system["graded"], round(100 * accuracy["value"], 2)) == (
        "phi3",
        16,
        60,
        26.67,
    )
    assert (accuracy["n"], accuracy["high"] - accuracy["low"] > 0.3833 - 0.1667) == (30, True)


def test_a_folder_is_written_and_read_back_with_failures_kept():
    rows = [
        {"id": n, "question": f"Q{n}", "reference": "1", "category": "c", "system": "$a/b$", "response": x}
        for n, x in enumerate(["1", "2", None])
    ]
    first = bakeoff.grade(rows)
    first.export("out", "equator")
    tables = Path("out/tables_and_charts")
    (stats,) = csv.DictReader((tables / "final_stats.csv").read_text("utf-8-sig").splitlines())
    assert (float(stats["mean_score"]), stats["output_count"], stats["failed"]) == (50, "2", "1")
    assert [path.read_bytes()[1:4] for path in (*tables.glob("*.png"), first.export("chart.png"))] == [
        b"PNG"
    ] * 3
    (system,) = run("import", "out", "--json").json["systems"]
    assert (system["accuracy"], system["failed"]) == (first.to_dict()["systems"][0]["accuracy"], 1)
    bakeoff.load().export("again", "equator")
    old, new = (
        {path.name: json.loads(path.read_text()) for path in Path(name).glob("*/*/*.json")}
        for name in ("out", "again")
    )
    assert [
        [(x["model_answer"], x["score"]) for x in each[name].values()] for each in (old, new) for name in old
    ] == [[("1", 100), ("2", 0), (None, None)]] * 2


@pytest.mark.parametrize(
    ("text", "message"), [("{", "not valid JSON"), ('{"1": {"score": 0}}', "entry 1: it has no `question`")]
)
def test_a_malformed_folder_is_explained(text, message):
    Path("bad/auto_eval_outputs/round_1").mkdir(parents=True)
    Path("bad/auto_eval_outputs/round_1/x.json").write_text(text)
    ran = run("import", "bad")
    assert (ran.status, message in ran.err) == (2, True)
