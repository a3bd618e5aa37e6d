"""One case of a comparison: the facts that are stored for it, and its columns in an export."""

from collections.abc import Sequence
from typing import Any

from bakeoff.core import Case, Failure, Judgment, Row
from bakeoff.formats import case_record
from bakeoff.jobs.labels import pair_facts
from bakeoff.jobs.reasons.traits import traits_of
from bakeoff.jobs.result import with_results
from bakeoff.jobs.scoring import (
    CHOICES,
    LABEL_NAMES,
    LABEL_OUTCOMES,
    by_judge,
    confidence,
    explanation,
    judges_scores,
    outcome_of,
    panel_score,
    sign,
)
from bakeoff.jobs.tallies import failure_fact

RESULT_COLUMNS = ("score", "choice", "confidence", "explanation", "failure", "failure_message", "verdicts")


def compare_row(
    position: int,
    case: Case,
    judgments: Sequence[Judgment],
    criteria: str | None = None,
    *,
    score: float | Failure | None = None,
    **more_facts: Any,
) -> Row:
    """`case.responses` has `a` and `b`. A `score` that is given stands; else the judgments decide it."""
    members = judges_scores(judgments) if score is None else []
    outcome = panel_score(members) if score is None else score
    facts = {
        "score": None if isinstance(outcome, Failure) else outcome,
        "failure": failure_fact(outcome if isinstance(outcome, Failure) else None),
        "tags": case.tags,
        "lengths": [len(case.responses.get(side) or "") for side in "ab"],
        "traits": [traits_of(case.responses.get(side)) for side in "ab"],
        "orders": [signs for each in by_judge(judgments) if (signs := _first_of_each_order(each))],
        "calls": len(judgments),
        "failed_calls": sum(judgment.failure is not None for judgment in judgments),
        "label": case.label and LABEL_OUTCOMES[case.label],
        **pair_facts(case, criteria),
        **more_facts,
    }
    if any(judgment.fields.get("cut") for judgment in judgments):
        facts["cut"] = True
    if len(members) > 1:
        facts["members"] = [None if isinstance(member, Failure) else member for member in members]
    return Row(position, case, tuple(judgments), facts)


def _first_of_each_order(judgments: Sequence[Judgment]) -> list[int] | None:
    """Who won with A first, and with B first. Later rounds are left out: `auto` asks them only of some."""
    signs: dict[bool | None, int] = {}
    for judgment in judgments:
        if judgment.score is not None:
            signs.setdefault(judgment.swapped, sign(judgment.score))
    return [signs[False], signs[True]] if False in signs and True in signs else None


def compare_record(row: Row, label: float | None) -> dict[str, Any]:
    score, failure = row.facts["score"], row.facts["failure"]
    columns = case_record(row.case, {"a": "response_a", "b": "response_b"})
    columns["label"] = None if label is None else LABEL_NAMES[label]
    return with_results(
        columns,
        {
            "score": score,
            "choice": None if score is None else CHOICES[outcome_of(score)],
            "confidence": None if score is None else confidence(row.judgments, score),
            "explanation": None if score is None else explanation(row.judgments, score),
            "failure": failure and failure[0],
            "failure_message": failure and failure[1],
            "verdicts": [judgment.to_dict() for judgment in row.judgments],
        },
    )
