"""`audit`: put labelled pairs to judges, or read what they said before, and check it against the labels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from bakeoff.core import Case, Criterion, Details, InputError, Judgment, Response, Row
from bakeoff.core.details import JudgeRecord
from bakeoff.core.text import count
from bakeoff.engine import Engine
from bakeoff.engine.streaming import together
from bakeoff.formats import Data, Table
from bakeoff.jobs.audit.pairs import Pairs, RecordedJudge, is_judged, open_tables
from bakeoff.jobs.audit.probes import positions_to_probe, probe
from bakeoff.jobs.audit.result import AuditResult
from bakeoff.jobs.audit.rows import AuditFacts, audit_row
from bakeoff.judges.templates import TemplateSource
from bakeoff.runs.blocking import blocking
from bakeoff.runs.labels import with_stored_labels
from bakeoff.runs.lists import distinct
from bakeoff.runs.options import JobOptions, checked
from bakeoff.runs.pairwise.judge_choice import Criteria, JudgeChoice, Judges, Protocols
from bakeoff.runs.pairwise.judging import Judge
from bakeoff.runs.pairwise.setup import PairwiseSetup
from bakeoff.runs.session import new_run, open_session
from bakeoff.runs.spool import Spool


async def aaudit(
    data: Data | Sequence[str | os.PathLike[str]],
    *,
    judge: Judges = None,
    protocol: Protocols = None,
    criteria: Criteria = None,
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
    choice, setup = JudgeChoice(judge, protocol, template, criteria), None
    if choice or probes or not all(map(is_judged, tables)):
        setup = PairwiseSetup(choice, tables[0], {}, options)
        setup.refuse_several_criteria("audit")
    pairs = Pairs(tables, options.get("limit"), setup.required_columns if setup else ("prompt",))
    labelled = with_stored_labels(pairs.cases(), setup.criteria[0] if setup else Criterion())

    with Spool(setup.checked(labelled) if setup else labelled) as cases:
        live, details = (setup.judges, setup.details()) if setup else ([], Details())
        names = distinct([each.name for each in live] + [each.name for each in pairs.recorded])
        judges = [replace(each, name=name) for each, name in zip(live, names, strict=False)]
        recorded = dict(zip(names[len(judges) :], pairs.recorded, strict=True))
        notes = [*(note for table in tables for note in table.notes), *details.notes]
        notes += _unlabelled([case.label is not None for case in cases], tables, probes)
        details = replace(
            details, judges=_records(judges, recorded, single_game), notes=tuple(dict.fromkeys(notes))
        )
        source = ", ".join(dict.fromkeys(table.name for table in tables))
        run = new_run(
            "audit", source, len(cases), setup.signature(1 if single_game else 2) if setup else {}, details
        )
        probed = positions_to_probe(len(cases), options.get("seed", 0)) if probes else set()

        async with open_session(run, [each.model for each in judges], options) as session:

            async def row(position: int, case: Case) -> Row[AuditFacts]:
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


def _records(
    judges: Sequence[Judge], recorded: Mapping[str, RecordedJudge], single_game: bool
) -> tuple[JudgeRecord, ...]:
    live = [
        JudgeRecord(
            each.name,
            each.model.name,
            each.protocol.name,
            single_game=single_game and not each.order_free,
            identity=None if single_game else each.identity,
        )
        for each in judges
    ]
    old = [
        JudgeRecord(
            name,
            each.model,
            each.protocol,
            recorded=True,
            single_game=single_game or all(len(games) == 1 for games in each.games.values()),
        )
        for name, each in recorded.items()
    ]
    return (*live, *old)


async def _play(engine: Engine, judge: Judge, case: Case, single_game: bool) -> list[Judgment]:
    a, b = case.response("a") or Response(""), case.response("b") or Response("")
    if case.label is None:
        return []
    if single_game and not judge.order_free:
        return [await judge.once(engine, case, a, b, swapped=False)]
    return await judge.judge(engine, case, a, b, 2)
