"""`rank`: judge the systems in pairs, case by case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import Unpack

from bakeoff.analysis.outcomes import judges_scores, panel_score
from bakeoff.core import Case, Failure, InputError, Judgment, Row
from bakeoff.core.judgment import score_and_failure
from bakeoff.engine import Engine
from bakeoff.engine.streaming import together
from bakeoff.formats import Data, Table
from bakeoff.jobs.rank.facts import Game, RankFacts, subject_of
from bakeoff.jobs.rank.result import RankResult
from bakeoff.jobs.rank.schedule import Schedule
from bakeoff.judges.templates import TemplateSource
from bakeoff.models import ModelLike
from bakeoff.runs.blocking import blocking
from bakeoff.runs.lists import as_list, distinct
from bakeoff.runs.options import JobOptions, checked
from bakeoff.runs.pairwise.audits import fix_quotes
from bakeoff.runs.pairwise.judge_choice import Criteria, JudgeChoice, Judges, Protocols
from bakeoff.runs.pairwise.judging import Repeats, checked_repeats, judge_by_all
from bakeoff.runs.pairwise.setup import PairwiseSetup
from bakeoff.runs.session import new_run, open_session
from bakeoff.runs.spool import Spool
from bakeoff.runs.systems import System, fill_responses, find_system
from bakeoff.runs.tables import table_for


async def arank(
    data: Data,
    *,
    system: Sequence[ModelLike],
    judge: Judges = None,
    protocol: Protocols = None,
    criteria: Criteria = None,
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
    table = table_for(data, options)
    systems = _systems(as_list(system), table, options)
    setup = PairwiseSetup(JudgeChoice(judge, protocol, template, criteria), table, systems, options)
    setup.refuse_several_criteria("rank")

    with Spool(setup.cases()) as cases:
        schedule = Schedule(list(systems), len(cases), pairings, options.get("seed", 0))
        details = replace(setup.details(rounds), cases_per_pairing=schedule.cases_per_pairing)
        run = new_run("rank", table.name, len(cases), setup.signature(rounds), details)
        setup.announce(rounds, comb(len(systems), 2) * schedule.cases_per_pairing / len(cases))
        async with open_session(run, setup.models, options) as session:
            fix_quotes(session, setup.judges)
            await session.each(cases, _Tournament(session.engine, setup, rounds, schedule).row)
    return RankResult(session.run)


rank = blocking(arank)


def _systems(specs: Sequence[ModelLike], table: Table, options: JobOptions) -> dict[str, System]:
    if len(specs) < 2:
        raise InputError(
            "Give --system once for each system to rank. "
            f"The columns of {table.name} are: {', '.join(table.header)}."
        )
    found = [find_system(spec, table, options, "--system") for spec in specs]
    names = distinct([each.name for each in found])
    return {name: replace(each, name=name) for name, each in zip(names, found, strict=True)}


@dataclass(frozen=True)
class _Tournament:
    engine: Engine
    setup: PairwiseSetup
    repeats: Repeats
    schedule: Schedule

    async def row(self, position: int, case: Case) -> Row[RankFacts]:
        systems, pairings = self.setup.systems, self.schedule.pairings(position)
        names = list(systems)
        playing = {names[system] for pairing in pairings for system in pairing}
        needed = {name: each for name, each in systems.items() if each.column or name in playing}
        case, failures = await fill_responses(self.engine, needed, case)
        case = case.with_responses({name: case.response(name) for name in names})
        played = await together(self._game(case, *pairing, failures) for pairing in pairings)
        facts = RankFacts(tags=case.tags, group=case.group_key, games=tuple(game for game, _ in played))
        return Row(position, case, tuple(judgment for _, each in played for judgment in each), facts)

    async def _game(
        self, case: Case, first: int, second: int, failures: Mapping[str, Failure]
    ) -> tuple[Game, list[Judgment]]:
        names = list(self.setup.systems)
        name_a, name_b = names[first], names[second]
        a, b = case.response(name_a), case.response(name_b)
        judgments: list[Judgment] = []
        if a and b:
            setup = self.setup
            judgments = await judge_by_all(setup.judges, self.engine, case, a, b, self.repeats, setup.seed)
            result = panel_score(judges_scores(judgments))
        else:
            result = failures.get(name_a) or failures[name_b]
        game = Game(*score_and_failure(result), first=first, second=second)
        return game, [replace(judgment, subject=subject_of(name_a, name_b)) for judgment in judgments]
