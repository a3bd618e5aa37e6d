"""Finding a comparison's themes: phrases from each won case, grouped, and then titled."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.analysis.outcomes import lead_of
from bakeoff.analysis.pair_facts import PairFacts
from bakeoff.analysis.themes import clustering, phrases
from bakeoff.analysis.themes.clustering import Floats, Sample
from bakeoff.analysis.themes.embedding import embed_locally, embed_with
from bakeoff.analysis.themes.themes import Themes
from bakeoff.core import BakeoffError, Failure, InputError, Row, Usage
from bakeoff.core.text import count, shorten
from bakeoff.engine import Engine
from bakeoff.engine.streaming import for_each
from bakeoff.judges.condensing import condense, name_groups
from bakeoff.judges.pairwise import Ask
from bakeoff.models import Model, ModelLike
from bakeoff.runs.asker import Asker
from bakeoff.runs.blocking import blocking
from bakeoff.runs.models import model_for
from bakeoff.runs.options import JobOptions, engine_settings
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.result import Result
from bakeoff.runs.themes.stored import save_themes, stored_themes, theme_figures
from bakeoff.store import Workspace

Embed = Callable[[Sequence[str]], Awaitable[Floats]]

_PHRASES_TO_TITLE = 12
_RATIONALES_TO_CONDENSE = 3


@dataclass(frozen=True, slots=True)
class Explainer:
    """The models that the user named for reasons. With neither, it makes no call."""

    writer: Model | None = None
    embedder: Model | None = None

    @classmethod
    def named(
        cls, reasons: ModelLike | None, embeddings: ModelLike | None, options: JobOptions
    ) -> "Explainer":
        writer, embedder = ((spec and model_for(spec, options)) or None for spec in (reasons, embeddings))
        for flag, model, task in (("--reasons", writer, "chat"), ("--embeddings", embedder, "embed")):
            if model and task not in model.tasks:
                raise InputError(f"{flag}: {model.name} cannot {'write' if task == 'chat' else task} text.")
        return cls(writer, embedder)

    @property
    def models(self) -> list[Model]:
        return [model for model in (self.writer, self.embedder) if model]

    async def plan(self, engine: Engine, cases_in_prose: int) -> None:
        """Tell a dry run of the calls that `explain` would make, with stand-ins of the usual size."""
        if self.writer:
            await name_groups([["a short reason"] * _PHRASES_TO_TITLE] * clustering.THEMES, self._ask(engine))
            for number in range(cases_in_prose):
                await condense([f"{number}".ljust(1600, ".")] * 2, self._ask(engine, certain=False))

    async def explain(self, engine: Engine, result: PairResult) -> None:
        async def embed(texts: Sequence[str]) -> Floats:
            if self.embedder:
                return await embed_with(engine, self.embedder, texts)
            return await asyncio.to_thread(embed_locally, texts)

        ask = self._ask(engine) if self.writer else None
        by_case, failures = await phrases_by_case(result.rows(), ask, engine.concurrency)
        themes = await find_themes(by_case, embed, ask, result.run.details.seed)
        if failures:
            note = f"{count(len(failures), 'case')} could not be condensed, so sentences were picked locally"
            themes = replace(themes, notes=[f"{note}: {failures[0].message}", *themes.notes])
        save_themes(result, themes)

    def _ask(self, engine: Engine, *, certain: bool = True) -> Ask:
        assert self.writer
        return Asker(self.writer).bind(engine, Usage(), certain=certain)


async def aexplain(
    result: Result, reasons: ModelLike | None = None, embeddings: ModelLike | None = None
) -> Usage:
    """Find and store a finished run's themes, in place of any that it has. Gives what that spent."""
    if not isinstance(result, PairResult):
        raise InputError(f"Only a comparison has reasons, and {result.run.id} is a {result.run.job} run.")
    if result.run.status == "running":
        return Usage()
    explainer = Explainer.named(reasons, embeddings, {})
    with Workspace(result.home) as workspace:
        async with Engine(workspace, engine_settings({})).using(explainer.models) as engine:
            if not engine.halt.reason:
                await explainer.explain(engine, result)
            if stop := engine.halt.reason:
                raise BakeoffError(stop.message)
            return engine.meter.fresh


explain = blocking(aexplain)


def themes_of(result: PairResult) -> Themes:
    """Found locally on first use, and then stored. A run that is still going has none yet."""
    if theme_figures(result) is None:
        explain(result)
    return stored_themes(result) or Themes()


async def phrases_by_case(
    rows: Iterable[Row[PairFacts]], ask: Ask | None, concurrency: int = 1
) -> tuple[dict[int, list[str]], list[Failure]]:
    """Up to three phrases for each won case that has any, and the failures of the calls to condense."""
    found: dict[int, list[str]] = {}
    failures: list[Failure] = []

    async def work(row: Row[PairFacts]) -> None:
        # A reward or a chance is no rationale.
        spoken = (each for each in row.judgments if each.swapped is not None or "scores" not in each.fields)
        agreeing = phrases.agreeing(spoken, lead_of(row.facts.score))
        said = phrases.given_phrases(agreeing)
        if not said and ask and (prose := list(dict.fromkeys(phrases.prose(agreeing)))):
            condensed = await condense(prose[:_RATIONALES_TO_CONDENSE], ask)
            if isinstance(condensed, Failure):
                failures.append(condensed)
            else:
                said = phrases.tidy(condensed)
        if said := said or phrases.deciding_phrases(phrases.prose(agreeing)):
            found[row.position] = said

    await for_each(rows, work, concurrency if ask else 1)
    return dict(sorted(found.items())), failures


async def find_themes(
    by_case: Mapping[int, Sequence[str]],
    embed: Embed,
    ask: Ask | None,
    seed: int = 0,
    most: int = clustering.THEMES,
) -> Themes:
    rows: dict[str, int] = {}
    cases = {at: [rows.setdefault(each, len(rows)) for each in said] for at, said in by_case.items()}
    if not rows:
        return Themes()
    sample = Sample([each for said in by_case.values() for each in said], seed)
    vectors = await embed(sample.to_embed)
    cosines = vectors @ clustering.find_centres(sample.spread(vectors), seed, most).T
    typical = clustering.central_phrases(sample.phrases, sample.spread(cosines))
    cosines, typical = cosines[:, [bool(each) for each in typical]], list(filter(None, typical))

    titles, notes = [each[0] for each in typical], []
    if ask:
        named = await name_groups([each[:_PHRASES_TO_TITLE] for each in typical], ask)
        if isinstance(named, Failure):
            notes.append(f"The themes could not be titled, so each has its central phrase: {named.message}")
        else:
            titles = [shorten(title, phrases.LONGEST_PHRASE) for title in named]
    similarities = clustering.similarities(sample.extend(cosines, list(rows))).astype(np.float64).round(4)
    return Themes(titles, list(rows), similarities, cases, notes)
