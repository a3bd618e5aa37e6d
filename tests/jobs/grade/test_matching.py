import json
import re

from support.scripted import Recording, as_csv

import bakeoff

DOORS = "You may pick one of 3 doors on a game show. What is your chance of finding the prize?"
KEY = [
    {"index": 1, "question": DOORS, "reference": "1"},
    {"index": 2, "question": "Who wrote Emma?", "reference": "2"},
]


def knowing(*same):
    """A judge that takes these pairs, the key's question first, for the same."""

    def judge(prompt):
        pair = re.search(r"<first>\n(.*)\n</first>\s*<second>\n(.*)\n</second>", prompt, re.DOTALL)
        if not pair:
            return "wrong"
        return "Same." if pair.groups() in same else "Different."

    return Recording(judge)


def found(key, *answers, judge=None):
    """For each answer, the id of the entry that it was graded against."""
    rows = [{**each, "response": str(100 + number)} for number, each in enumerate(answers)]
    records = bakeoff.grade(key, answers=rows, judge=judge).records()
    ids = {each["response"]: each["id"] if each["matched_by"] else None for each in records}
    return [ids[row["response"]] for row in rows]


def test_every_rewording_is_put_to_the_judge_with_its_own_key(shared_data):
    folder = shared_data / "answer-keys"
    key = {
        x["index"]: x["question"]
        for x in json.loads((folder / "linguistic_benchmark.json").read_text("utf-8"))
    }
    rows = [json.loads(line) for line in (folder / "reworded.jsonl").read_text("utf-8").splitlines()]
    judge = knowing(*((key.get(row["key_index"]), row["question"]) for row in rows))
    ids = found(
        folder / "linguistic_benchmark.json", *({"question": x["question"]} for x in rows), judge=judge
    )
    matched = [(int(id), row["key_index"]) for id, row in zip(ids, rows, strict=True) if id]
    assert len(matched) >= 27
    assert all(ours == right for ours, right in matched)


def test_by_id_by_question_and_never_by_an_id_that_the_question_contradicts():
    assert found(KEY, {"index": 2}, {"index": 9}, {"index": "1.0"}) == ["2", None, "1"]
    answers = [
        {"index": 1, "question": " who wrote  Emma"},
        {"index": 2, "question": "How tall is Everest?"},
    ]
    assert found(KEY, *answers) == found(KEY, *answers, judge=knowing()) == ["2", None]


def test_a_rewording_is_matched_only_on_a_judges_word():
    key = [
        {"id": "r", "question": "What is the square root of 16?", "reference": "4"},
        {"id": "h", "question": "Who wrote Hamlet?", "reference": "5"},
    ]
    answers = [
        {"id": "r", "question": "What is the square of 16?"},
        {"id": "h", "question": "Who penned Hamlet?"},
        {"id": None, "question": "Who penned Hamlet?"},
    ]
    judge = knowing(("Who wrote Hamlet?", "Who penned Hamlet?"))
    assert found(key, *answers, judge=judge) == [None, "h", "h"]
    assert found(key, *answers) == found(key, *answers, judge=lambda prompt: "right") == [None] * 3


def test_near_twins_are_not_confused_whether_or_not_both_are_in_the_key():
    asked = {"question": "On a game show you choose among four doors. How likely are you to find the prize?"}
    four = {"index": 3, "question": DOORS.replace("3", "4"), "reference": "3"}
    judge = knowing((four["question"], asked["question"]))
    assert found(KEY, asked, judge=judge) == [None]
    assert found([*KEY, four], asked, judge=judge) == ["3"]
    assert found([*KEY, four], asked, judge=lambda prompt: "Same") == [None]


def test_the_collection_follows_changes_to_the_key():
    asked = {"question": "Who is the author of Emma?"}
    judge = knowing(("Who wrote Emma?", asked["question"]))
    assert found(as_csv(KEY), asked, judge=judge) == ["2"]
    assert found(as_csv(KEY[:1]), asked, judge=judge) == [None]
    assert found(as_csv([{**KEY[1], "index": 5}]), asked, judge=judge) == ["5"]


def test_matching_is_counted_in_a_dry_run_and_kept_within_the_cap_on_calls():
    answers, judge = [{"question": "Who is the author of Emma?", "response": "2"}], knowing()
    assert bakeoff.grade(KEY, answers=answers, judge=judge, dry_run=True).to_dict()["dry_run"]["calls"] == 1
    assert (bakeoff.grade(KEY, answers=answers, judge=judge, max_calls=0).exit_status, judge.prompts) == (
        3,
        [],
    )


def test_a_question_that_the_key_has_twice_needs_its_id_or_its_options():
    key = [{"index": n, "question": "What is this?", "reference": str(n)} for n in (1, 2)]
    assert found(key, {"index": 2, "question": "What is this?"}, {"question": "What is this?"}) == ["2", None]
    key = [{"index": n, "question": "Pick.", "choices": [f"x{n}", "y"], "reference": "A"} for n in (1, 2)]
    rows = [{"question": "Pick.", "choices": ["x2", "y"], "response": "A"}]
    assert [each["id"] for each in bakeoff.grade(key, answers=rows).records()] == ["2"]
