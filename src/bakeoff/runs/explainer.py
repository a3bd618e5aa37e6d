"""Spending calls on why a side wins: `--reasons`, `--embeddings` and `--hypothesis`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from bakeoff.core import BakeoffError, InputError, Usage
from bakeoff.engine import Engine
from bakeoff.judges.pairwise import Ask
from bakeoff.models import Model, ModelLike
from bakeoff.runs.asker import Asker
from bakeoff.runs.blocking import blocking
from bakeoff.runs.models import model_for
from bakeoff.runs.options import JobOptions, checked, engine_settings
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.result import Result
from bakeoff.runs.themes import explaining
from bakeoff.store import Workspace

Hypotheses = str | Sequence[str] | None


@dataclass(frozen=True, slots=True)
class Explainer:
    """The models that the user named for reasons. With neither, it makes no call."""

    writer: Model | None = None
    embedder: Model | None = None
    hypotheses: tuple[str, ...] = ()

    @classmethod
    def named(
        cls,
        reasons: ModelLike | None,
        embeddings: ModelLike | None,
        options: JobOptions,
        hypothesis: Hypotheses = None,
    ) -> "Explainer":
        writer = model_for(reasons, options) if reasons else None
        embedder = model_for(embeddings, options) if embeddings else None
        if writer and "chat" not in writer.tasks:
            raise InputError(f"--reasons: {writer.name} cannot write text.")
        if embedder and "embed" not in embedder.tasks:
            raise InputError(f"--embeddings: {embedder.name} cannot embed text.")
        given = [hypothesis] if isinstance(hypothesis, str) else hypothesis or ()
        hypotheses = tuple(dict.fromkeys(" ".join(str(each).split()) for each in given))
        if "" in hypotheses:
            raise InputError('--hypothesis: say what a response does, such as "invents a policy".')
        if hypotheses and not writer:
            raise InputError("--hypothesis needs a model to read the responses. Add --reasons MODEL.")
        return cls(writer, embedder, hypotheses)

    @property
    def models(self) -> list[Model]:
        return [model for model in (self.writer, self.embedder) if model]

    async def plan(self, engine: Engine, cases_in_prose: int, cases: int = 0) -> None:
        """Tell a dry run of the calls that `explain` would make, with stand-ins of the usual size."""
        await explaining.Explainer(self.writer, self.embedder).plan(engine, cases_in_prose)

    async def explain(self, engine: Engine, result: PairResult) -> None:
        await explaining.Explainer(self.writer, self.embedder).explain(engine, result)

    def _ask(self, engine: Engine, *, certain: bool = True) -> Ask | None:
        return Asker(self.writer).bind(engine, Usage(), certain=certain) if self.writer else None


async def aexplain(
    result: Result,
    reasons: ModelLike | None = None,
    embeddings: ModelLike | None = None,
    hypothesis: Hypotheses = None,
    **options: Unpack[JobOptions],
) -> Usage:
    """Find and store a finished run's themes and findings, in place of any that it has.

    `budget` and `max_calls` cap it as they do a job. Gives what it spent.
    """
    if not isinstance(result, PairResult):
        raise InputError(f"Only a comparison has reasons, and {result.run.id} is a {result.run.job} run.")
    options = checked(options)
    explainer = Explainer.named(reasons, embeddings, options, hypothesis)
    if result.run.status == "running":
        return Usage()
    with Workspace(result.home) as workspace:
        async with Engine(workspace, engine_settings(options)).using(explainer.models) as engine:
            if not engine.halt.reason:
                await explainer.explain(engine, result)
            if stop := engine.halt.reason:
                raise BakeoffError(stop.message)
            return engine.meter.fresh


explain = blocking(aexplain)
