"""`grade`: have students answer a key's questions, and mark each answer right or wrong."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from bakeoff.analysis.gate import Gate
from bakeoff.core import Case, Details, InputError, Row, Signature
from bakeoff.core.details import JudgeRecord
from bakeoff.formats import Data, Table, open_table
from bakeoff.formats.columns import normalised
from bakeoff.jobs.grade.examiner import Examiner
from bakeoff.jobs.grade.key import Key, Match, ids_of, with_pictures
from bakeoff.jobs.grade.result import GradeResult
from bakeoff.jobs.grade.rows import GradeFacts, share_right
from bakeoff.jobs.grade.sheets import Exam, already_taken, to_be_taken
from bakeoff.judges.entailment import LIMITS
from bakeoff.judges.grading import TEMPLATE
from bakeoff.judges.grading_clear import final_answer, settle
from bakeoff.judges.templates import builtin_template
from bakeoff.models import ModelLike
from bakeoff.runs.asker import asker_for
from bakeoff.runs.baseline import Baseline, match_baseline
from bakeoff.runs.blocking import blocking
from bakeoff.runs.default_judge import EMBEDDED, AnswerLengths
from bakeoff.runs.families import family_warnings
from bakeoff.runs.lists import as_list, distinct
from bakeoff.runs.options import JobOptions, checked
from bakeoff.runs.session import new_run, open_session
from bakeoff.runs.systems import System, find_system, response_columns

_OF_ANSWERS = {"response", "system", "round", "humanscore"}


async def agrade(
    key: Data,
    *,
    system: ModelLike | Sequence[ModelLike] | None = None,
    answers: Data | None = None,
    judge: ModelLike | None = None,
    rounds: int = 1,
    baseline: str | None = None,
    gate: str | None = None,
    **options: Unpack[JobOptions],
) -> GradeResult:
    """Grade answers to open questions against an answer key.

    Args:
        key: A table of questions (`prompt`) and their right answers (`reference`).
        system: The students: models or functions to ask, or columns of the key. Of two, the first is A.
        answers: In place of students, a table with a `response` and an `id` or `prompt` in each row, and
            maybe `system`, `round` and `human_score`. By default the key's own `response` column.
        judge: Grades what no rule settles. By default the embedded judge, which is for short answers.
        rounds: How often each student takes the whole key.
        baseline: An earlier grade run of one student, by id or `last`. It is A, and this run is B.
        gate: `better` or `not-worse[:MARGIN]`: what B must show.
    """
    options = checked(options)
    rule = None if gate is None else Gate.parse(gate)
    if not isinstance(rounds, int) or rounds < 1:
        raise InputError(f"--rounds {rounds}: give a whole number from 1.")
    tables = _tables(key, answers, options)
    students = _students(as_list(system), tables, rounds, options)
    exam = _exam(tables, students, rounds, options.get("limit"))
    asker = asker_for(judge or EMBEDDED, options)
    embedded = asker.model.name == EMBEDDED
    if not embedded and "chat" not in asker.model.tasks:
        raise InputError(f"--judge: {asker.model.name} cannot grade answers.")

    asked = [each.model for each in students.values() if each.model]
    unclear = _unclear(exam, students)
    warnings = exam.warnings + family_warnings([asker.model], students.values())
    if embedded:
        warnings += _length_warnings(unclear, exam, insisted=judge is not None)
    signature: Signature = {
        "judge": asker.model.name,
        "prompt_hash": builtin_template(TEMPLATE).digest,
        "rounds": rounds if asked else None,
    }
    cases = [sheet.case for sheet in exam.sheets]
    earlier = _baseline(baseline, cases, exam, asker.model.name) if baseline else None
    if earlier:
        warnings += earlier.warnings
    if rule and not earlier and len(exam.systems) != 2:
        raise InputError("--gate needs an A to hold B against: two students, or one and --baseline RUN.")

    notes = [note for table in tables for note in table.notes]
    if embedded and (asked or unclear):
        notes.append(LIMITS)
    details = Details(
        systems={name: name for name in exam.systems},
        judges=(JudgeRecord(asker.model.name, asker.model.name),),
        gates=(rule.rule,) if rule else (),
        baseline=earlier.result.run.id if earlier else None,
        refuses_long_answers=bool(asked) and judge is None,
        notes=tuple(notes),
        warnings=tuple(warnings),
    )
    run = new_run("grade", ", ".join(table.name for table in tables), len(cases), signature, details)
    async with open_session(run, [*asked, asker.model] if asked or unclear else [], options) as session:
        examiner = Examiner(
            session.engine, students, asker, details.refuses_long_answers and not session.engine.plan
        )

        async def row(position: int, _: Case) -> Row[GradeFacts]:
            graded = await examiner.row(position, exam.sheets[position])
            if not earlier:
                return graded
            before = earlier.row(position, session.workspace)
            share = share_right(before.facts.answers) if before else None
            return replace(graded, facts=replace(graded.facts, baseline=share))

        await session.each(cases, row)
    return GradeResult(session.run)


grade = blocking(agrade)


def _tables(key: Data, answers: Data | None, options: JobOptions) -> list[Table]:
    """With two tables, a --column serves each of them that has that header."""
    columns = options.get("column") or {}
    if answers is None:
        return [open_table(key, columns)]
    tables, unused = [], dict(columns)
    for data in (key, answers):
        plain = open_table(data)
        own = {field: header for field, header in columns.items() if not header or plain.column(header)}
        own = {
            field: header
            for field, header in own.items()
            if data is answers or normalised(field) not in _OF_ANSWERS
        }
        unused = {field: header for field, header in unused.items() if field not in own}
        tables.append(open_table(data, own) if own else plain)
    for field, header in unused.items():
        raise InputError(f"--column {field}={header}: neither the key nor the answers have that column.")
    return tables


def _students(
    specs: Sequence[ModelLike], tables: Sequence[Table], rounds: int, options: JobOptions
) -> dict[str, System]:
    if specs and len(tables) > 1:
        raise InputError("Give --system to ask for answers, or --answers to read them, not both.")
    if not specs and len(tables) == 1 and not tables[0].column("response"):
        raise InputError("There is nothing to grade. Add --system MODEL for each student, or --answers FILE.")
    found = [find_system(spec, tables[0], options, "--system") for spec in specs]
    if rounds > 1 and not (found and all(each.model for each in found)):
        raise InputError("--rounds is for students that are asked. Given answers can have a `round` column.")
    return {
        name: replace(each, name=name)
        for name, each in zip(distinct([x.name for x in found]), found, strict=True)
    }


def _exam(tables: Sequence[Table], students: dict[str, System], rounds: int, limit: int | None) -> Exam:
    table, given = tables[0], tables[-1]
    if not table.column("reference"):
        raise InputError(
            f"{table.name} has no `reference` (or `human_answer`) column of right answers. It has: "
            f"{', '.join(table.header)}. Name it with --column reference=HEADER."
        )
    columns = response_columns(students) if students else {"response": "response"} if given is table else {}
    rows = list(with_pictures(table.cases(columns, limit=limit if given is table else None), table))
    key = Key(table, rows)
    if students:
        exam = to_be_taken(key, list(students), rounds)
        if repeated := len(rows) - len(key.entries):
            exam.warnings.append(
                f"{table.name} repeats {repeated:,} of its entries. Only the first of each counts."
            )
        return exam
    if given is table:
        return already_taken(key, table, rows, [Match(position, "question") for position in key.positions])
    has_ids = key.has_ids and given.column("id")
    if not has_ids and not given.column("prompt"):
        raise InputError(f"{given.name} needs a `question` column, or an `id` column as the key has.")
    rows = list(
        given.cases({"response": "response"}, require=() if given.column("prompt") else ("id",), limit=limit)
    )
    asked = [(id, row.prompt_text) for row, id in zip(rows, ids_of(given), strict=False)]
    return already_taken(key, given, rows, key.find(asked))


def _unclear(exam: Exam, students: dict[str, System]) -> list[str]:
    """The final answers, among those given beforehand, that will go to the judge."""
    texts = (
        (sheet.case, sheet.case.responses.get(answer.system) if students else answer.text)
        for sheet in exam.sheets
        if sheet.case.references
        for answer in sheet.answers
    )
    finals = ((case, final_answer(text)) for case, text in texts if text is not None)
    return [final for case, final in finals if not settle(final, case.references)]


def _length_warnings(unclear: Sequence[str], exam: Exam, *, insisted: bool) -> list[str]:
    lengths = AnswerLengths(insisted)
    lengths.add(unclear)
    lengths.seen = sum(len(sheet.answers) for sheet in exam.sheets)
    return lengths.warnings()


def _baseline(name: str, cases: Sequence[Case], exam: Exam, judge: str) -> Baseline:
    earlier = match_baseline(name, "grade", cases)
    run = earlier.result.run
    if len(exam.systems) != 1 or len(run.details.systems) != 1:
        raise InputError("--baseline holds one student against one. This run, or that, has several.")
    if (before := run.details.judges[0].model) != judge:
        raise InputError(f"--baseline: run {run.id} was graded by {before}, not {judge}. Use one judge.")
    return earlier
