"""The command's output and exit statuses."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.command import run
from support.scripted import as_csv, fair, pairs
from support.wire import Fault, WireServer


@pytest.fixture
def server():
    with WireServer(fair) as server:
        yield server


def test_json_has_the_promised_keys_and_show_repeats_it(server):
    ran = run("compare", as_csv(pairs("abb=")), "--judge", server.spec(), "--json")
    summary = ran.json
    counts = {
        key: summary[key] for key in ("cases", "judged", "failed", "wins_a", "wins_b", "ties", "winner")
    }
    assert counts == {
        "cases": 4,
        "judged": 4,
        "failed": 0,
        "wins_a": 1,
        "wins_b": 2,
        "ties": 1,
        "winner": None,
    }
    assert (ran.status, summary["calls"]["made"], summary["calls"]["cached"]) == (0, 8, 0)
    assert summary["win_rate_a"].keys() >= {"value", "low", "high", "method", "n", "left_out"}
    signed = {"judge", "protocol", "prompt_hash", "repeats", "threshold", "seed", "version"}
    assert summary["signature"].keys() >= signed
    assert run("show", summary["run"], "--json").json == run("show", "last", "--json").json == summary
    assert summary["run"] in run("runs").out


@pytest.mark.parametrize(("outcomes", "status"), [("b" * 12, 0), ("a" * 12, 1), ("b" * 8 + "x" * 4, 3)])
def test_each_status_but_two_comes_with_the_summary(server, outcomes, status):
    ran = run("compare", as_csv(pairs(outcomes)), "--judge", server.spec(), "--gate", "better", "--json")
    assert (ran.status, ran.json["cases"]) == (status, 12)


def test_when_every_call_fails_there_is_no_score_and_a_later_run_tries_again(server):
    server.respond = Fault(401, message="Incorrect API key.")
    arguments = ("compare", as_csv(pairs("b" * 200)), "--judge", server.spec())
    ran = run(*arguments)
    assert (ran.status, ran.out.startswith("No verdict"), "Incorrect API key" in ran.words) == (3, True, True)
    assert len(server.calls) <= 16
    server.respond = fair
    assert run(*arguments, "--json").json["wins_b"] == 200


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--repeats", "3"], "even number"),
        (["--gate", "not-worse:5"], "fraction"),
        (["--protocol", "arena"], "arena_hard"),
        (["--a", "missing"], "Its columns are: prompt, response_a, response_b"),
        (["--column", "prompt"], "FIELD=HEADER"),
        (["--column", "prompt=Frage"], "Frage"),
        (["--limit", "0"], "--limit"),
        (["--repeats", "2", "--repeats", "4"], "--repeats only once"),
        (["--concurrency", "0"], "--concurrency"),
        (["--budget", "-1"], "--budget"),
        (["--template", "absent.txt"], "absent.txt"),
        (["--template", "one-sided.txt"], "response_b"),
        (["--template", "misspelt.txt"], "promt"),
        (["--prompt-b", "one-sided.txt"], "needs a model"),
        (["--judge", "nonesuch:model"], "nonesuch"),
    ],
)
def test_bad_usage_exits_two_before_any_call(server, flags, message):
    Path("one-sided.txt").write_text("{{ response_a }}")
    Path("misspelt.txt").write_text("{{ promt }} {{ response_a }} {{ response_b }}")
    ran = run("compare", as_csv(pairs("ab")), "--judge", server.spec(), *flags)
    assert (ran.status, ran.out, server.calls) == (2, "", [])
    assert message in ran.err


def test_a_bad_last_row_is_found_before_the_first_call(server):
    rows = pairs("a" * 50)
    rows[-1]["prompt"] = ""
    ran = run("compare", as_csv(rows), "--judge", server.spec())
    assert (ran.status, server.calls) == (2, [])
    assert all(part in ran.err for part in ("cases.csv", "51", "prompt"))


def test_with_no_judge_and_no_reference_it_shows_how_to_name_a_judge():
    ran = run("compare", as_csv(pairs("a")))
    assert (ran.status, "--judge ollama:" in ran.err) == (2, True)


def test_long_answers_are_not_given_to_the_embedded_judge_by_default():
    rows = [{"prompt": "Why?", "response_a": "word " * 200, "response_b": "So.", "reference": "So."}]
    ran = run("compare", as_csv(rows))
    assert (ran.status, "--judge embedded" in ran.err) == (2, True)


@pytest.mark.parametrize("arguments", [("show", "last"), ("export", "compare-0", "-o", "out.csv")])
def test_an_unknown_run_is_named(arguments):
    ran = run(*arguments)
    assert (ran.status, "bakeoff runs" in ran.err) == (2, True)


def test_help_loads_no_heavy_library():
    program = (
        "import sys, bakeoff.cli.app\n"
        "print(*{'numpy', 'openai', 'pydantic', 'polars', 'jinja2', 'starlette'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
