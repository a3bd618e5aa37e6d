"""`compare`: get both responses for each case, and put them to the judge."""

import random
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from bakeoff.core import BakeoffError, Case, Cause, InputError, Judgment, Row, WorkspaceError
from bakeoff.engine import Engine
from bakeoff.engine.streaming import in_order
from bakeoff.formats import Data, Table, open_table
from bakeoff.jobs.blocking import blocking
from bakeoff.jobs.checked_cases import checked_cases
from bakeoff.jobs.compare.early_stop import Race
from bakeoff.jobs.compare.result import CompareResult
from bakeoff.jobs.compare.rows import compare_row
from bakeoff.jobs.gate import Gate
from bakeoff.jobs.judge_choice import (
    Judges,
    Protocols,
    choose_judges,
    judge_notes,
    unseen_columns,
)
from bakeoff.jobs.judging import Judge, Repeats, checked_repeats, judge_by_all, judges_signature
from bakeoff.jobs.options import JobOptions, checked
from bakeoff.jobs.reasons.job import Explainer
from bakeoff.jobs.session import Session, new_run, open_session
from bakeoff.jobs.spool import Spool
from bakeoff.jobs.systems import System, fill_responses, find_system
from bakeoff.jobs.trust import family_warnings, identity
from bakeoff.judges.templates import TemplateSource
from bakeoff.models import ModelSpec


async def acompare(
    data: Data,
    *,
    judge: Judges = None,
    a: ModelSpec | None = None,
    b: ModelSpec | None = None,
    prompt_a: TemplateSource | None = None,
    prompt_b: TemplateSource | None = None,
    protocol: Protocols = None,
    criteria: str | None = None,
    template: TemplateSource | None = None,
    repeats: int | str = "auto",
    reasons: ModelSpec | None = None,
    embeddings: ModelSpec | None = None,
    stop_early: bool = False,
    gate: str | None = None,
    labels_random: bool = False,
    **options: Unpack[JobOptions],
) -> CompareResult:
    """Find out whether B, the candidate, is better than A, the baseline.

    Args:
        data: A table's path, dicts, or a DataFrame.
        judge: A model's name or a function; several vote as a panel. By default the embedded judge,
            which needs a `reference` column.
        a: A column of responses, or a model or function to write them. By default `response_a`.
        b: Likewise. By default `response_b`.
        prompt_a: A template that turns each case into A's prompt.
        prompt_b: Likewise. With templates, one model given as `a` or `b` serves both.
        protocol: How the judge is asked.
        criteria: What to judge by, in words or as a built-in metric's name.
        template: A prompt for the judge in place of the protocol's.
        repeats: Calls a pair, half in each order. `auto` makes two, and four more where they disagree.
        reasons: A model to title the themes of the judge's reasons, and to condense those given in prose.
        embeddings: A model to embed those reasons, in place of the local one.
        stop_early: Take cases in random order, and stop once there is a sure winner.
        gate: `better` or `not-worse[:MARGIN]`: what B must show.
        labels_random: Vouch that the filled cells of a partly filled `label` column are a random sample.

    Raises:
        InputError: For bad input, before any call is paid for.
    """
    options = checked(options)
    rounds = checked_repeats(repeats)
    rule = None if gate is None else Gate.parse(gate)
    if stop_early and options.get("batch"):
        raise InputError("--stop-early needs each verdict as it comes, so it cannot go with --batch.")
    table = open_table(data, options.get("column"))
    systems = _systems(table, a, b, prompt_a, prompt_b, options)
    generates = any(system.model for system in systems.values())
    judges = choose_judges(judge, protocol, template, criteria, table, options, generates=generates)
    explainer = Explainer.named(reasons, embeddings, options)
    warnings = unseen_columns(judges, table) + family_warnings(
        (each.model for each in judges), systems.values()
    )
    limit = options.get("limit")

    with Spool(
        checked_cases(table, systems, judges, warnings, judge_was_named=bool(judge), limit=limit)
    ) as cases:
        details = {
            "systems": {side: system.name for side, system in systems.items()},
            "judges": [each.name for each in judges],
            "judge_identities": [identity(each) for each in judges],
            "gate": rule and rule.rule,
            "stop_early": stop_early,
            "labels_random": labels_random,
            "refuses_long_answers": generates and not judge,
            "notes": [*table.notes, *judge_notes(judges)],
            "warnings": warnings,
        }
        run = new_run("compare", table.name, len(cases), judges_signature(judges, rounds), details)
        models = [*(each.model for each in systems.values() if each.model), *(each.model for each in judges)]
        async with open_session(run, models + explainer.models, options) as session:
            comparison = _Comparison(session.engine, systems, judges, rounds)
            if stop_early and not session.engine.plan:
                await _until_decided(session, comparison, cases, Race(rule), options.get("seed", 0))
            else:
                await session.each(cases, comparison.row)
            if explainer.models:
                await _explain(session, explainer, judges)
    return CompareResult(session.run)


compare = blocking(acompare)


def _systems(
    table: Table,
    a: ModelSpec | None,
    b: ModelSpec | None,
    prompt_a: TemplateSource | None,
    prompt_b: TemplateSource | None,
    options: JobOptions,
) -> dict[str, System]:
    systems = {}
    templated = prompt_a is not None or prompt_b is not None
    for side, spec, other, prompt in (("a", a, b, prompt_a), ("b", b, a, prompt_b)):
        column = table.column(f"response_{side}")
        if spec is None and (prompt is not None or (templated and not column)):
            spec = other
            if spec is None:
                raise InputError("A prompt template needs a model to send it to. Add --a MODEL.")
        if spec is None and not column:
            raise InputError(
                f"{table.name} has no `response_{side}` column; it has: {', '.join(table.header)}. "
                f"Name the column with --{side} COLUMN (or --column response_{side}=HEADER), "
                f"or a model to write the responses with --{side} MODEL."
            )
        systems[side] = find_system(
            f"response_{side}" if spec is None else spec, table, options, f"--{side}", prompt
        )
    return systems


async def _explain(session: Session, explainer: Explainer, judges: Sequence[Judge]) -> None:
    """Inside the run, so that its calls are counted and capped with the rest."""
    engine = session.engine
    if engine.plan:
        in_prose = any(judge.protocol.name != "default" and not judge.order_free for judge in judges)
        await explainer.plan(engine, session.run.cases if in_prose else 0)
    elif not engine.halt.reason:
        session.save()
        try:
            await explainer.explain(engine, CompareResult(session.run))
        except WorkspaceError:
            raise
        except BakeoffError as error:  # the verdict stands without them
            problem = f"The judge's reasons could not be grouped as asked. {error}"
            session.add_details(warnings=[*session.run.details["warnings"], problem])


class _Comparison:
    def __init__(
        self, engine: Engine, systems: Mapping[str, System], judges: Sequence[Judge], repeats: Repeats
    ):
        self._engine = engine
        self._systems = systems
        self._judges = judges
        self._repeats = repeats

    async def row(self, position: int, case: Case, **facts: Any) -> Row:
        case, failures = await fill_responses(self._engine, self._systems, case)
        a, b = case.responses["a"], case.responses["b"]
        judgments: list[Judgment] = []
        if a is not None and b is not None:
            judgments = await judge_by_all(self._judges, self._engine, case, a, b, self._repeats)
        failure = next(iter(failures.values()), None)
        return compare_row(position, case, judgments, self._judges[0].criteria, score=failure, **facts)


async def _until_decided(
    session: Session, comparison: _Comparison, cases: Spool, race: Race, seed: int
) -> None:
    order = random.Random(seed).sample(range(len(cases)), len(cases))

    async def work(draw: int) -> Row:
        return await comparison.row(order[draw], cases[order[draw]], draw=draw)

    def take(row: Row) -> bool:
        # Passing over a case that the stop cut short would make the result depend on where the run stopped.
        if row.facts["failure"] and (session.engine.halt.reason or row.facts["failure"][0] == Cause.NOT_RUN):
            return False
        session.record(row)
        race.update(row.facts["score"])
        if race.over:
            session.add_details(decided=True)
            session.engine.halt.throw("decided", "It has a winner.")
        return not race.over

    # A case is two calls or more. Looking further ahead would pay for cases beyond the stop.
    await in_order(range(len(cases)), work, take, max(1, session.engine.concurrency // 2))
    if race.over:
        session.engine.halt.forget()
