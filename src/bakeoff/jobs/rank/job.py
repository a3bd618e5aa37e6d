"""`rank`: judge the systems in pairs, case by case."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from bakeoff.core import Case, Failure, InputError, Judgment, Row
from bakeoff.engine import Engine
from bakeoff.engine.streaming import together
from bakeoff.formats import Data, Table, open_table
from bakeoff.jobs.blocking import blocking
from bakeoff.jobs.checked_cases import checked_cases
from bakeoff.jobs.judge_choice import (
    Judges,
    Protocols,
    as_list,
    choose_judges,
    distinct,
    judge_notes,
    unseen_columns,
)
from bakeoff.jobs.judging import Judge, Repeats, checked_repeats, judge_by_all, judges_signature
from bakeoff.jobs.options import JobOptions, checked
from bakeoff.jobs.rank.result import RankResult, subject_of
from bakeoff.jobs.rank.schedule import Schedule
from bakeoff.jobs.scoring import judges_scores, panel_score
from bakeoff.jobs.session import new_run, open_session
from bakeoff.jobs.spool import Spool
from bakeoff.jobs.systems import System, fill_responses, find_system
from bakeoff.jobs.tallies import failure_fact
from bakeoff.judges.templates import TemplateSource
from bakeoff.models import ModelSpec


async def arank(
    data: Data,
    *,
    system: Sequence[ModelSpec],
    judge: Judges = None,
    protocol: Protocols = None,
    criteria: str | None = None,
    template: TemplateSource | None = None,
    repeats: int | str = "auto",
    pairings: int | None = None,
    **options: Unpack[JobOptions],
) -> RankResult:
    """Rate three or more systems against each other.

    Args:
        data: A table's path, dicts, or a DataFrame.
        system: For each system, a column of responses, or a model or function to write them.
        pairings: How many pairings to judge on a case, on average. By default all of them up to five
            systems, and two for each system beyond that.

    The other arguments are those of `compare`.
    """
    options = checked(options)
    rounds = checked_repeats(repeats)
    if pairings is not None and pairings < 1:
        raise InputError(f"--pairings {pairings}: give 1 or more.")
    table = open_table(data, options.get("column"))
    systems = _systems(as_list(system), table, options)
    generates = any(each.model for each in systems.values())
    judges = choose_judges(judge, protocol, template, criteria, table, options, generates=generates)
    warnings = unseen_columns(judges, table)
    limit = options.get("limit")

    with Spool(
        checked_cases(table, systems, judges, warnings, judge_was_named=bool(judge), limit=limit)
    ) as cases:
        schedule = Schedule(list(systems), len(cases), pairings, options.get("seed", 0))
        details = {
            "systems": list(systems),
            "judges": [each.name for each in judges],
            "cases_a_pairing": schedule.cases_a_pairing,
            "notes": [*table.notes, *judge_notes(judges)],
            "warnings": warnings,
        }
        run = new_run("rank", table.name, len(cases), judges_signature(judges, rounds), details)
        models = [*(each.model for each in systems.values() if each.model), *(each.model for each in judges)]
        async with open_session(run, models, options) as session:
            await session.each(cases, _Tournament(session.engine, systems, judges, rounds, schedule).row)
    return RankResult(session.run)


rank = blocking(arank)


def _systems(specs: Sequence[ModelSpec], table: Table, options: JobOptions) -> dict[str, System]:
    if len(specs) < 2:
        raise InputError(
            "Give --system once for each system to rank. "
            f"The columns of {table.name} are: {', '.join(table.header)}."
        )
    found = [find_system(spec, table, options, "--system") for spec in specs]
    names = distinct([each.name for each in found])
    return {name: replace(each, name=name) for name, each in zip(names, found, strict=True)}


class _Tournament:
    def __init__(
        self,
        engine: Engine,
        systems: Mapping[str, System],
        judges: Sequence[Judge],
        repeats: Repeats,
        schedule: Schedule,
    ) -> None:
        self._engine = engine
        self._systems = systems
        self._names = list(systems)
        self._judges = judges
        self._repeats = repeats
        self._schedule = schedule

    async def row(self, position: int, case: Case) -> Row:
        pairings = self._schedule.pairings(position)
        playing = {self._names[system] for pairing in pairings for system in pairing}
        needed = {name: each for name, each in self._systems.items() if each.column or name in playing}
        case, failures = await fill_responses(self._engine, needed, case)
        case = replace(case, responses={name: case.responses.get(name) for name in self._names})
        played = await together(self._game(case, *pairing, failures) for pairing in pairings)
        judgments = tuple(judgment for _, each in played for judgment in each)
        return Row(position, case, judgments, {"tags": case.tags, "games": [game for game, _ in played]})

    async def _game(
        self, case: Case, first: int, second: int, failures: Mapping[str, Failure]
    ) -> tuple[list[Any], list[Judgment]]:
        name_a, name_b = self._names[first], self._names[second]
        a, b = case.responses[name_a], case.responses[name_b]
        if a is None or b is None:
            return [first, second, None, failure_fact(failures.get(name_a) or failures[name_b])], []
        judgments = await judge_by_all(self._judges, self._engine, case, a, b, self._repeats)
        score = panel_score(judges_scores(judgments))
        outcome = [None, failure_fact(score)] if isinstance(score, Failure) else [score, None]
        subject = subject_of(name_a, name_b)
        return [first, second, *outcome], [replace(judgment, subject=subject) for judgment in judgments]
