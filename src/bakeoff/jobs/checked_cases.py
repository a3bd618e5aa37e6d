"""Everything that can be wrong with a pairwise job's table, found before the first call."""

from collections.abc import Iterator, Mapping, Sequence

from bakeoff.core import Case
from bakeoff.formats import Table
from bakeoff.jobs.judge_choice import EMBEDDED, AnswerLengths
from bakeoff.jobs.judging import Judge
from bakeoff.jobs.systems import System, check_templates, response_columns


def checked_cases(
    table: Table,
    systems: Mapping[str, System],
    judges: Sequence[Judge],
    warnings: list[str],
    *,
    judge_was_named: bool,
    limit: int | None,
) -> Iterator[Case]:
    """Adds to `warnings` once the last case has been read."""
    embedded = any(judge.model.name == EMBEDDED for judge in judges)
    lengths = AnswerLengths(insisted=judge_was_named)
    required = ("prompt", "reference") if embedded else ("prompt",)
    for case in table.cases(response_columns(systems), require=required, limit=limit):
        check_templates(systems, case)
        for judge in judges:
            judge.check(case)
        if embedded:
            lengths.add(case.responses.values())
        yield case
    warnings += lengths.warnings()
