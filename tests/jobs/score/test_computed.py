import json
import sys
from pathlib import Path

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from support.command import run
from support.scripted import as_csv

import bakeoff

OVERLAPS = ["exact_match", "token_f1", "rouge_1", "rouge_2", "rouge_l", "rouge_l_sum", "bleu", "chrf"]


def measured(metrics, response, reference):
    summary = bakeoff.score([{"response": response, "reference": reference}], metric=metrics).to_dict()
    return [estimate and pytest.approx(estimate["value"]) for estimate in summary["metrics"].values()]


@pytest.fixture
def human_scored(shared_data):
    text = (shared_data / "answer-keys" / "human-scored.jsonl").read_text("utf-8")
    return [json.loads(line) for line in text.split("\n") if line]


def test_the_published_rouge_and_corpus_bleu_are_reproduced(human_scored):
    plain = [row for row in human_scored if (row["model_answer"] + row["human_answer"]).isascii()]
    # The published means count every row, though some ask the same question.
    plain = [{**row, "group": number} for number, row in enumerate(plain)]
    metrics = ["rouge_1", "ROUGE-2", "rouge_l"]
    means = bakeoff.score(plain, metric=metrics, system_column="").to_dict()["metrics"]
    assert (len(plain), [round(each["value"], 6) for each in means.values()]) == (
        136,
        [0.098304, 0.039483, 0.077188],
    )
    as_one = bakeoff.score(human_scored, metric="corpus_bleu", system_column="")
    corpus = as_one.to_dict()["metrics"]["corpus_bleu"]
    assert (round(100 * corpus["value"], 4), corpus["low"] < corpus["value"] < corpus["high"]) == (
        1.4165,
        True,
    )


def test_each_row_equals_the_libraries_own_defaults():
    response = "It's 3.5 km_h, or so-so.\nThe cat sat on the mat!"
    references = ["The cat is on the mat.\nIt's 3.5 km.", "A dog sat."]
    assert measured(["rouge_l_sum", "bleu", "chrf"], response, references) == [
        RougeScorer(["rougeLsum"]).score_multi(references, response)["rougeLsum"].fmeasure,
        sacrebleu.sentence_bleu(response, references).score / 100,
        sacrebleu.sentence_chrf(response, references).score / 100,
    ]


@pytest.mark.parametrize(
    "text", ["今天下雨。", "red kite", "ฝนตกวันนี้", "आज बारिश है", "Сегодня дождь", "مطر اليوم"]
)
def test_a_text_in_any_script_matches_itself_and_not_another(text):
    assert measured(OVERLAPS, text, text) == [1] * 8
    assert measured(OVERLAPS, text, "晴れ") == [0] * 8


def test_words_without_spaces_overlap_by_character_and_marks_stay_with_their_letter():
    assert measured(["rouge_1", "token_f1"], "今天下雨", "今天下雪") == [0.75, 0.75]
    assert measured(["rouge_1"], "काम", "कम") == [0]
    assert measured(OVERLAPS, "cafe\u0301 noir", "caf\u00e9 noir") == [1] * 8


def test_exact_match_and_token_f1_follow_the_recipe():
    assert measured(["exact_match"], " Paris ", "paris") == [1]
    assert measured(["exact_match"], "37", "7") == [0]
    assert measured(["token_f1"], "the the cat", "The cat sat") == [0.8]
    assert measured(OVERLAPS, "", "x") == [0] * 8


TOOLS = ["tool_call_valid", "tool_name_match", "tool_parameter_key_match", "tool_parameter_kv_match"]
BOOK = {"name": "book", "arguments": {"film": "Up", "seats": 1}}


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ({"content": "", "tool_calls": [BOOK]}, [1, 1, 1, 1]),
        (
            {"tool_calls": [{"function": {"name": "book", "arguments": '{"film": "Up", "seats": 2}'}}]},
            [1, 1, 1, 0.5],
        ),
        (
            {"content": [{"type": "tool_use", "name": "book", "input": {"film": "Up", "seats": True}}]},
            [1, 1, 1, 0.5],
        ),
        ({"name": "book", "arguments": {"film": "Up"}}, [1, 1, 0.5, 0.5]),
        ({**BOOK, "name": "cancel"}, [1, 0, 0, 0]),
        ([BOOK, BOOK], [1, 0.5, 0.5, 0.5]),
        ('{"name": "book", ', [0, 0, 0, 0]),
        ("I cannot.", [0, 0, 0, 0]),
    ],
)
def test_tool_calls(response, expected):
    assert measured(TOOLS, response, {"tool_calls": [BOOK]}) == expected


def test_a_list_of_calls_is_one_reference_and_a_broken_one_is_refused():
    assert measured(["tool_name_match"], BOOK, [BOOK, {**BOOK, "name": "pay"}]) == [0.5]
    with pytest.raises(bakeoff.InputError, match="not a tool call"):
        measured(TOOLS, BOOK, '{"name": ')


def test_embedding_similarity_follows_meaning_and_fails_on_a_script_that_it_cannot_read():
    rows = [
        {"response": response, "reference": reference}
        for response, reference in [
            ("A kitten", "A young cat"),
            ("Tax law", "A young cat"),
            ("餐廳擁擠", "蘋果很甜"),
        ]
    ]
    near, far, blind = bakeoff.score(rows, metric="embedding_similarity").records()
    assert near["embedding_similarity"] > 0.6 > 0.3 > far["embedding_similarity"]
    assert (blind["embedding_similarity"], "--embeddings" in blind["embedding_similarity/failure"]) == (
        None,
        True,
    )


def test_a_function_gets_what_it_names_and_its_errors_are_failures():
    def fits(response, most):
        return len(response) <= 10 // int(most)

    result = bakeoff.score(
        [{"response": "abc", "most": n} for n in (1, 5, 0)], metric=[fits, lambda row: {"n": 2.5}]
    )
    summary = result.to_dict()
    assert [(name, each["value"]) for name, each in summary["metrics"].items()] == [
        ("fits", 0.5),
        ("lambda/n", 2.5),
    ]
    assert (summary["failed"]["fits"], "ZeroDivisionError" in summary["failure_examples"]["exception"]) == (
        1,
        True,
    )
    with pytest.raises(bakeoff.InputError, match="takes `most`, which is no column"):
        bakeoff.score([{"response": "abc"}], metric=fits)


def test_the_command_loads_a_function_from_a_file_and_explains_a_wrong_name(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text("def words(response):\n    return len(response.split())\n")
    data = as_csv([{"response": "a b c", "reference": "a"}, {"response": "a", "reference": "a"}])
    assert run("score", data, "--metric", "mine.py:words", "--json").json["metrics"]["words"]["value"] == 2
    ran = run("score", data, "--metric", "rogue_l")
    assert (ran.status, "Did you mean rouge_l?" in ran.err) == (2, True)
