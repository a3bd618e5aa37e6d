"""`audit`: put labelled pairs to judges, or read what they said before, and check it against the labels."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

from bakeoff.core import Case, InputError, Judgment, Row
from bakeoff.core.text import count
from bakeoff.engine import Engine
from bakeoff.engine.streaming import together
from bakeoff.formats import Data, Table
from bakeoff.jobs.audit.pairs import Pairs, RecordedJudge, is_judged, open_tables
from bakeoff.jobs.audit.probes import positions_to_probe, probe
from bakeoff.jobs.audit.result import AuditResult
from bakeoff.jobs.audit.rows import audit_row
from bakeoff.jobs.blocking import blocking
from bakeoff.jobs.judge_choice import (
    EMBEDDED,
    Judges,
    Protocols,
    choose_judges,
    distinct,
    judge_notes,
    unseen_columns,
)
from bakeoff.jobs.judging import Judge, judges_signature
from bakeoff.jobs.labels import with_stored_labels
from bakeoff.jobs.options import JobOptions, checked
from bakeoff.jobs.session import new_run, open_session
from bakeoff.jobs.spool import Spool
from bakeoff.jobs.trust import identity
from bakeoff.judges.templates import TemplateSource


async def aaudit(
    data: Data | Sequence[str | os.PathLike[str]],
    *,
    judge: Judges = None,
    protocol: Protocols = None,
    criteria: str | None = None,
    template: TemplateSource | None = None,
    single_game: bool = False,
    probes: bool = False,
    **options: Unpack[JobOptions],
) -> AuditResult:
    """Find out how far one or more judges can be trusted.

    Args:
        data: Pairs with a `label`, as `compare` takes them; `hf:OWNER/NAME:SPLIT`; a judged file in
            JudgeBench's layout, which costs no call; or a list of such files.
        judge: One or more judges to ask. Each gets a report card.
        protocol: How they are asked: one for all, or one for each.
        single_game: Ask with A first only. Half the calls, and blind to position bias.
        probes: Also test each judge on tampered copies of the responses. That needs no labels.

    The other arguments are those of `compare`.
    """
    options = checked(options)
    tables = open_tables(data, options)
    live = judge or protocol or criteria or template or probes or not all(map(is_judged, tables))
    judges = choose_judges(judge, protocol, template, criteria, tables[0], options) if live else []
    embedded = any(each.model.name == EMBEDDED for each in judges)
    pairs = Pairs(tables, options.get("limit"), ("prompt", "reference") if embedded else ("prompt",))
    labels: list[bool] = []

    with Spool(_checked(with_stored_labels(pairs.cases(), criteria), judges, labels)) as cases:
        notes = [*(note for table in tables for note in table.notes), *judge_notes(judges)]
        notes += _unlabelled(labels, tables, probes)
        names = distinct([each.name for each in judges] + [each.name for each in pairs.recorded])
        judges = [replace(each, name=name) for each, name in zip(judges, names, strict=False)]
        details = {
            "judges": _described(judges, pairs.recorded, names, single_game),
            "judge_identities": [None if single_game else identity(each) for each in judges],
            "notes": notes,
            "warnings": unseen_columns(judges, tables[0]),
        }
        signature = judges_signature(judges, 1 if single_game else 2) if judges else {}
        source = ", ".join(dict.fromkeys(table.name for table in tables))
        run = new_run("audit", source, len(cases), signature, details)
        probed = positions_to_probe(len(cases), options.get("seed", 0)) if probes else set()
        recorded = dict(zip(names[len(judges) :], pairs.recorded, strict=True))

        async with open_session(run, [each.model for each in judges], options) as session:

            async def row(position: int, case: Case) -> Row:
                engine = session.engine
                games = await together(_play(engine, each, case, single_game) for each in judges)
                for name, each in recorded.items():
                    kept = each.games.get(position, [])[: 1 if single_game else 2] if case.label else []
                    games.append([replace(game, judge=name) for game in kept])
                tests = await together(probe(engine, each, case) for each in judges if position in probed)
                return audit_row(position, case, games, tests)

            await session.each(cases, row)
    return AuditResult(session.run)


audit = blocking(aaudit)


def _checked(cases: Iterable[Case], judges: Sequence[Judge], labels: list[bool]) -> Iterator[Case]:
    for case in cases:
        for judge in judges:
            judge.check(case)
        labels.append(case.label is not None)
        yield case


def _unlabelled(labels: Sequence[bool], tables: Sequence[Table], probes: bool) -> list[str]:
    if not any(labels) and not probes:
        why = "".join(f" {note}" for table in tables for note in table.notes)
        raise InputError(
            f"{tables[0].name} has no labels to check a judge against.{why} Add a `label` column of A>B, B>A "
            "or A=B, or label pairs in the viewer. `bakeoff audit` also takes --column label=HEADER, and "
            "--probes, which needs none."
        )
    missing = labels.count(False)
    return [f"Left out of the accuracy, for want of a label: {count(missing, 'pair')}."] if missing else []


def _described(
    judges: Sequence[Judge], recorded: Sequence[RecordedJudge], names: Sequence[str], single_game: bool
) -> list[dict[str, Any]]:
    live = [
        (each.model.name, each.protocol.name, False, single_game and not each.order_free) for each in judges
    ]
    old = [
        (each.model, each.protocol, True, single_game or all(len(x) == 1 for x in each.games.values()))
        for each in recorded
    ]
    keys = ("name", "model", "protocol", "recorded", "single_game")
    return [dict(zip(keys, (name, *rest), strict=True)) for name, rest in zip(names, live + old, strict=True)]


async def _play(engine: Engine, judge: Judge, case: Case, single_game: bool) -> list[Judgment]:
    a, b = case.responses["a"] or "", case.responses["b"] or ""
    if case.label is None:
        return []
    if single_game and not judge.order_free:
        return [await judge.once(engine, case, a, b, swapped=False)]
    return await judge.judge(engine, case, a, b, 2)
