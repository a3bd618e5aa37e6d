"""One question of a graded run: its answers, and each one's grade."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bakeoff.core import Case, Failure, Judgment, Row, Usage
from bakeoff.core.text import shorten
from bakeoff.jobs.grade.sheets import Answer
from bakeoff.jobs.tallies import failure_fact
from bakeoff.judges.grading_clear import Grade


@dataclass(frozen=True, slots=True)
class Graded:
    answer: Answer
    grade: Grade | Failure
    answering: Usage = field(default_factory=Usage)
    judging: Usage = field(default_factory=Usage)


def subject_of(system: str, round: int) -> str:
    return f"{system}, round {round}"


def grade_row(position: int, case: Case, graded: Sequence[Graded], judge: str) -> Row:
    """`facts["answers"]` and the judgments are in the same order."""
    responses = {subject_of(each.answer.system, each.answer.round): each.answer.text for each in graded}
    facts = {
        "id": case.id,
        "question": shorten(" ".join(case.prompt_text.split()), 100),
        "tags": case.tags,
        "answers": [_fact(each) for each in graded],
    }
    return Row(
        position, replace(case, responses=responses), tuple(_judgment(x, judge) for x in graded), facts
    )


def _fact(graded: Graded) -> dict[str, Any]:
    answer, grade = graded.answer, graded.grade
    return {
        "system": answer.system,
        "round": answer.round,
        "right": None if isinstance(grade, Failure) else grade.right,
        "by": None if isinstance(grade, Failure) else grade.by,
        "failure": failure_fact(grade) if isinstance(grade, Failure) else None,
        "human": answer.human,
        "matched_by": answer.matched_by,
        "usage": [
            [each.input_tokens, each.output_tokens, each.cost] for each in (graded.answering, graded.judging)
        ],
    }


def _judgment(graded: Graded, judge: str) -> Judgment:
    grade, subject = graded.grade, subject_of(graded.answer.system, graded.answer.round)
    if isinstance(grade, Failure):
        return Judgment(judge, failure=grade, subject=subject, usage=graded.judging)
    return Judgment(
        judge if grade.by == "judge" else "rule",
        float(grade.right),
        subject=subject,
        verdict="right" if grade.right else "wrong",
        rationale=grade.rationale,
        usage=graded.judging,
        fields={} if grade.chance is None else {"chance": grade.chance},
    )
