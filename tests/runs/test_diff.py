"""What changed between two runs."""

import json
from pathlib import Path

import pytest
from scipy import stats
from support.command import run
from support.scripted import fair, pairs

import bakeoff

QUESTIONS = [{"prompt": f"Question {number}", "response_a": "Of quality 1"} for number in range(60)]


def writer(prompt):
    """Told to be careful, it mends the first 20 questions and spoils the last 2."""
    number = int(prompt.split()[-1])
    good = number < 20 or 30 <= number < 58 if "careful" in prompt else number >= 30
    return f"Of quality {2 * good}"


def tried(text, rows=QUESTIONS, **options):
    Path("prompt.txt").write_text(text)
    return bakeoff.compare(rows, b=writer, prompt_b="prompt.txt", **{"judge": fair, **options})


@pytest.fixture
def two_tries():
    tried("Answer.\n{{ prompt }}", name="monday")
    tried("Answer, and be careful.\n{{ prompt }}", QUESTIONS[::-1], name="tuesday")


@pytest.mark.usefixtures("two_tries")
def test_cases_match_by_content_and_the_change_is_paired():
    found = run("diff", "monday", "tuesday", "--json").json
    assert (found["improved"], found["regressed"], found["unchanged"]) == (20, 2, 38)
    assert (found["before"], found["after"], found["verdict"]) == (0.5, 0.8, "better")
    by_t = stats.ttest_1samp([1] * 20 + [-1] * 2 + [0] * 38, 0).confidence_interval()
    assert (found["change"]["low"], found["change"]["high"]) == pytest.approx(by_t, abs=0.03)
    worst = found["changed"][0]
    assert (worst["prompt"], worst["before"], worst["after"]) == ("Question 59", 1, 0)
    assert (worst["response_before"], worst["response_after"]) == ("Of quality 2", "Of quality 0")
    assert (found["added"], found["removed"], found["warnings"]) == ([], [], [])


@pytest.mark.usefixtures("two_tries")
def test_the_summary_shows_the_edit_to_the_prompt():
    said = run("diff", "monday").words
    assert said.startswith("tuesday is better than monday.")
    assert "- Answer. + Answer, and be careful." in said


def test_added_and_removed_cases_are_named_and_left_out():
    rows = pairs("aabb", id=list("wxyz"))
    found = bakeoff.diff(
        bakeoff.compare(rows[:3], judge=fair), bakeoff.compare(rows[1:], judge=fair)
    ).to_dict()
    assert (found["removed"], found["added"], found["matched"], found["changed"]) == (["w"], ["z"], 2, [])


def test_copies_of_a_case_are_one_observation():
    before, after = (bakeoff.compare(pairs(side) * 50, judge=fair) for side in "ab")
    found = bakeoff.diff(before, after).to_dict()
    assert (found["improved"], found["change"]["n"], found["verdict"]) == (50, 1, None)


@pytest.mark.parametrize(
    "change",
    [
        {"judge": lambda prompt: fair(prompt)},
        {"criteria": "be brief"},
        {"judge_temperature": 1},
        {"repeats": 1},
    ],
)
def test_a_changed_judge_is_warned_of(change):
    before = bakeoff.compare(pairs("ab"), judge=fair)
    [warning] = bakeoff.diff(before, bakeoff.compare(pairs("ab"), **{"judge": fair, **change})).warnings
    assert warning.startswith("The judge changed too")


def test_failures_are_no_change_and_are_counted():
    found = bakeoff.diff(*(bakeoff.compare(pairs(each), judge=fair) for each in ("bbb", "bbx"))).to_dict()
    assert (found["changed"], found["failed_after"]) == ([], 1)
    assert any("0 before, and 1 after" in each for each in found["warnings"])


@pytest.mark.parametrize("job", ["score", "grade"])
def test_score_and_grade_have_a_diff(job):
    def result(answers):
        rows = [{"prompt": f"{n} + 0?", "reference": str(n), "said": str(x)} for n, x in enumerate(answers)]
        options = {"metric": "exact_match"} if job == "score" else {}
        return getattr(bakeoff, job)(rows, system="said", **options)

    found = bakeoff.diff(result([0, 1, 9]), result([0, 7, 2])).to_dict()
    assert [(x["id"], x["before"], x["after"]) for x in found["changed"]] == [("2", 1, 0), ("3", 0, 1)]
    json.dumps(found, allow_nan=False)


def test_runs_that_cannot_be_compared_are_refused():
    compared = bakeoff.compare(pairs("ab"), judge=fair, name="one")
    scored = bakeoff.score([{"response": "x", "reference": "x"}], metric="exact_match")
    assert "Give two of one job" in run("diff", compared.run.id, scored.run.id).err
    assert "A name means its latest run" in run("diff", "one", "one").err
