"""A run written to each kind of file, with text that must stay text."""

import csv
import json
from pathlib import Path

import pandas
import pytest
from markdown_it import MarkdownIt
from support.command import run
from support.scripted import pairs, reply

import bakeoff

MARKUP = (
    "<script>alert(1)</script> <img src=http://example.org/x> ![x](http://example.org/y) "
    "[bold]a | b[/bold] `c` \x1b[2J\x1b]0;title\x07"
)
FORMULA = '=HYPERLINK("http://example.org")'


@pytest.fixture
def result():
    rows = [{"prompt": MARKUP, MARKUP: MARKUP, "response_b": FORMULA, "tags": [MARKUP], "score": "007"}]
    return bakeoff.compare(rows, a=MARKUP, judge=lambda _: reply("tie", MARKUP))


def exported(name, *flags):
    assert run("export", "last", "-o", name, *flags).status == 0
    return Path(name)


def test_the_terminal_gets_no_control_code_and_reads_no_markup(result):
    out = run("show").out
    assert not {"\x1b", "\x07"} & set(out)
    assert "[bold]a" in out


def test_the_report_and_the_notebook_hold_no_markup_of_the_users(result):
    for page in exported("report.html").read_text("utf-8"), result._repr_html_():
        assert "&lt;script&gt;alert(1)" in page
        assert not any(tag in page for tag in ("<script", "<img", "<link", "@import", "url(http"))


def test_markdown_renders_the_users_text_as_it_was_written(result):
    page = MarkdownIt("commonmark").enable("table").render(exported("summary.md").read_text("utf-8"))
    assert not any(tag in page for tag in ("<script", "<img", "<a ", "<code>c</code>"))
    [cell] = [line for line in page.splitlines() if line.startswith("<td") and "alert" in line]
    assert "[bold]a | b[/bold] `c`" in cell


def test_a_spreadsheet_runs_no_formula(result):
    with exported("rows.csv").open(newline="", encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert row["response_b"] == f"'{FORMULA}"


def test_json_lines_and_parquet_keep_every_text_and_a_column_named_like_ours(result):
    [from_parquet] = pandas.read_parquet(exported("rows.parquet")).to_dict("records")
    for row in json.loads(exported("rows.jsonl").read_text("utf-8")), from_parquet:
        assert (row["prompt"], row["response_b"], row["explanation"]) == (MARKUP, FORMULA, MARKUP)
        assert (row["field_score"], row["score"], row["choice"]) == ("007", 0, "tie")


def test_a_swapped_call_is_shown_with_who_was_first():
    bakeoff.compare(pairs("b"), judge=lambda _: reply("A is better", "A is the better one."))
    assert "B shown first" in exported("report.html").read_text("utf-8")


@pytest.mark.parametrize(("name", "message"), [("rows.txt", "--format"), ("taken.csv", "taken.csv")])
def test_a_file_that_cannot_be_written_is_named(result, name, message):
    Path("taken.csv").mkdir()
    ran = run("export", "last", "-o", name)
    assert (ran.status, message in ran.err) == (2, True)
