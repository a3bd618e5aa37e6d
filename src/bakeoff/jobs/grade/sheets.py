"""What there is to grade: for each question, the answers that were given or are still to be asked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bakeoff.core import Case, InputError
from bakeoff.core.text import count
from bakeoff.formats import Table
from bakeoff.jobs.grade.key import Key, Match

_VERDICTS = {"true": 1, "right": 1, "correct": 1, "yes": 1, "false": 0, "wrong": 0, "incorrect": 0, "no": 0}


@dataclass(frozen=True, slots=True)
class Answer:
    system: str
    round: int
    text: str | None = None
    """None where it is missing, or still to be asked for."""
    human: bool | None = None
    matched_by: str | None = None


@dataclass(slots=True)
class Sheet:
    case: Case
    answers: list[Answer] = field(default_factory=list)
    unmatched: str | None = None
    """Why no entry of the key fits, if none does."""


@dataclass(slots=True)
class Exam:
    systems: list[str]
    sheets: list[Sheet]
    warnings: list[str] = field(default_factory=list)


def to_be_taken(key: Key, systems: Sequence[str], rounds: int) -> Exam:
    answers = [Answer(system, number) for system in systems for number in range(1, rounds + 1)]
    return Exam(list(systems), [Sheet(case, answers) for case in key.entries])


def already_taken(key: Key, table: Table, rows: Sequence[Case], matches: Sequence[Match]) -> Exam:
    """`rows` are the table's, with their answer under `response`."""
    student, round_column = (
        table.column("system") or table.column("student") or table.column("model"),
        table.column("round"),
    )
    humans = _human_grades(table, rows)
    of_answers = (student, round_column, table.column("human_score"))
    matched = {
        position: Sheet(replace(case, fields={k: v for k, v in case.fields.items() if k not in of_answers}))
        for position, case in enumerate(key.entries)
    }
    unmatched: dict[tuple[str, str], Sheet] = {}
    systems: dict[str, None] = {}
    for row, match, human in zip(rows, matches, humans, strict=True):
        if match.position is None:
            blank = Sheet(replace(row, references=(), fields={}), unmatched=match.how)
            sheet = unmatched.setdefault((row.prompt_text or row.id, match.how), blank)
        else:
            sheet = matched[match.position]
        system = str(row.fields.get(student or "") or Path(table.name).stem).strip()
        systems[system] = None
        taken = [each.round for each in sheet.answers if each.system == system]
        number = _round(table, row, round_column) if round_column else len(taken) + 1
        if number in taken:
            raise InputError(
                f"{table.name}, answer {row.id}: {system} answers this question twice in round {number}."
            )
        sheet.answers.append(
            Answer(system, number, row.responses["response"], human, None if sheet.unmatched else match.how)
        )
    sheets = [sheet for sheet in matched.values() if sheet.answers]
    answered = Counter(system for sheet in sheets for system in {each.system for each in sheet.answers})
    warnings = [
        f"The answers read from {system} cover {answered[system]:,} of the key's "
        f"{count(len(matched), 'question')}. "
        "Its accuracy is over those alone."
        for system in systems
        if answered[system] < len(matched)
    ]
    return Exam(list(systems), [*sheets, *unmatched.values()], warnings)


def _round(table: Table, row: Case, column: str) -> int:
    text = str(row.fields[column]).strip().removesuffix(".0")
    if not text.isdecimal():
        raise InputError(f"{table.name}, answer {row.id}: the round {text!r} is not a whole number.")
    return int(text)


def _human_grades(table: Table, rows: Sequence[Case]) -> list[bool | None]:
    """Right from half of the top score, which is 1 or 100."""
    column = table.column("human_score")
    scores = [_score(table, row, column) if column else None for row in rows]
    top = max((score for score in scores if score is not None), default=0)
    if 1 < top <= 10:
        raise InputError(
            f"{table.name}: `{column}` goes up to {top:g}, so it is unclear what counts as right. "
            "Give it from 0 to 100, from 0 to 1, or as right and wrong."
        )
    return [None if score is None else score >= (50 if top > 1 else 0.5) for score in scores]


def _score(table: Table, row: Case, column: str) -> float | None:
    text = "" if row.fields[column] is None else str(row.fields[column]).strip().lower()
    try:
        score = _VERDICTS[text] if text in _VERDICTS else float(text) if text else None
    except ValueError:
        score = -1
    if score is not None and not 0 <= score <= 100:
        raise InputError(f"{table.name}, answer {row.id}: `{column}` is {text!r}, not a score from 0 to 100.")
    return score
