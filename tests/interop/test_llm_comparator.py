import json
from pathlib import Path

import pytest
from support.browser import chromium, open_tab
from support.command import run
from support.comparator_app import app_showing
from support.comparator_files import document, saved
from support.scripted import fair, pairs

import bakeoff


def tally(summary):
    return [summary[key] for key in ("wins_a", "wins_b", "ties", "failed")]


def test_their_example_gives_the_known_counts(shared_data):
    assert tally(run("import", shared_data / "llm-comparator" / "example_tiny.json", "--json").json) == [
        3,
        1,
        1,
        0,
    ]


def test_import_then_export_gives_the_same_file():
    assert tally(run("import", saved(), "--json").json) == [12, 10, 6, 2]
    assert run("export", "last", "-o", "out.json", "--format", "llm-comparator").status == 0
    assert json.loads(Path("out.json").read_text()) == document()


@pytest.mark.parametrize(
    ("scores", "counts", "warned"),
    [
        ([1, 5, 3, 4], [2, 1, 1, 0], False),
        ([1, 1.5], [2, 0, 0, 0], False),
        ([2, 4, 5], [2, 1, 0, 0], True),
        ([1, 7, 4], [1, 1, 1, 0], True),
    ],
)
def test_the_scale_is_inferred_and_a_guess_is_stated(scores, counts, warned):
    examples = [
        {"input_text": "", "output_text_a": "", "output_text_b": "", "score": each} for each in scores
    ]
    summary = run("import", saved({"models": [{"name": "x"}] * 2, "examples": examples}), "--json").json
    assert (tally(summary), bool(summary["warnings"])) == (counts, warned)


@pytest.mark.parametrize(
    ("change", "path"),
    [
        (lambda file: file.pop("models"), "at models"),
        (lambda file: file["examples"].clear(), "at examples"),
        (lambda file: file["examples"].append(3), "at examples[30]: it must be an object"),
        (lambda file: file["examples"][2].pop("output_text_b"), "at examples[2].output_text_b"),
        (lambda file: file["examples"][2].update(score=True), "at examples[2].score"),
        (
            lambda file: file["examples"][2].update(input_text=[{"type": "x"}]),
            "at examples[2].input_text[0].type",
        ),
        (
            lambda file: file["examples"][2]["custom_fields"].update(seconds=[1]),
            "at examples[2].custom_fields.seconds",
        ),
        (lambda file: file["rationale_clusters"].pop(), "at examples[0].rationale_list[0].similarities"),
        (
            lambda file: file["metadata"]["custom_fields_schema"][1].update(type="x"),
            "custom_fields_schema[1].type",
        ),
    ],
)
def test_a_malformed_file_names_the_path_and_stores_nothing(change, path):
    content = document()
    change(content)
    ran = run("import", saved(content))
    assert (ran.status, path in ran.err, run("runs", "--json").json) == (2, True, [])


def test_their_real_app_shows_our_export_with_the_same_counts():
    rows = pairs("a" * 7 + "b" * 11 + "===x", tags=["one"] * 22, cost=list(range(22)), note=["n"] * 22)
    bakeoff.compare(rows, judge=fair).export("ours.json", "llm-comparator")
    with app_showing("ours.json") as address, chromium() as browser, open_tab(browser) as tab:
        tab.page.goto(address)
        tab.page.get_by_text("Question 21").wait_for()
        row = tab.page.locator("comparator-metrics-by-slice tbody tr").first
        assert sorted(map(int, row.locator("svg text").all_text_contents())) == [7, 11]
        assert "40.5%" in row.inner_text()  # (7 + 3 / 2) / 21
