import json

import pytest
from support.scripted import as_csv

import bakeoff
from bakeoff.jobs.grade.twins import difference

DOORS = "You may pick one of 3 doors on a game show. What is your chance of finding the prize?"
KEY = [
    {"index": 1, "question": DOORS, "reference": "1"},
    {"index": 2, "question": "Who wrote Emma?", "reference": "2"},
]


def found(key, *answers):
    """For each answer, the id of the entry that it was graded against."""
    rows = [{**each, "response": f"answer {number}"} for number, each in enumerate(answers)]
    records = bakeoff.grade(key, answers=rows, judge=lambda prompt: "wrong").records()
    ids = {each["response"]: each["id"] if each["matched_by"] else None for each in records}
    return [ids[row["response"]] for row in rows]


def test_reworded_questions_find_their_own_key_and_strangers_find_none(shared_data):
    folder = shared_data / "answer-keys"
    rows = [json.loads(line) for line in (folder / "reworded.jsonl").read_text("utf-8").splitlines()]
    ids = found(folder / "linguistic_benchmark.json", *({"question": row["question"]} for row in rows))
    matched = [(int(id), row["key_index"]) for id, row in zip(ids, rows, strict=True) if id]
    assert len(matched) >= 27
    assert all(ours == right for ours, right in matched)


def test_by_id_by_question_and_never_by_an_id_that_the_question_contradicts():
    assert found(KEY, {"index": 2}, {"index": 9}) == ["2", None]
    answers = [
        {"index": 1, "question": " who wrote  Emma?"},
        {"index": 2, "question": "How tall is Everest?"},
    ]
    assert found(KEY, *answers) == ["2", None]


def test_near_twins_are_not_confused_whether_or_not_both_are_in_the_key():
    asked = {"question": "On a game show you choose among four doors. How likely are you to find the prize?"}
    assert found(KEY, asked) == [None]
    assert found([*KEY, {"index": 3, "question": DOORS.replace("3", "4"), "reference": "3"}], asked) == ["3"]


def test_the_collection_follows_changes_to_the_key():
    asked = {"question": "Who is the author of Emma?"}
    assert found(as_csv(KEY), asked) == ["2"]
    assert found(as_csv(KEY[:1]), asked) == [None]
    assert found(as_csv([{**KEY[1], "index": 5}]), asked) == ["5"]


def test_a_question_that_the_key_has_twice_needs_its_id():
    key = [{"index": n, "question": "What is this?", "reference": str(n)} for n in (1, 2)]
    assert found(key, {"index": 2, "question": "What is this?"}, {"question": "What is this?"}) == ["2", None]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("What is the largest planet?", "What is the smallest planet?"),
        ("Which birds can fly?", "Which birds cannot fly?"),
        ("What is the capital of Austria?", "What is the capital of Australia?"),
        ("How many legs has a spider?", "How many eyes has a spider?"),
    ],
)
def test_small_changes_make_another_question(one, other):
    assert (bool(difference(one, other)), difference(one, one)) == (True, None)
