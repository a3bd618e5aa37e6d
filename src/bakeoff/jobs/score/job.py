"""`score`: measure one system's responses, or two systems' side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from bakeoff.analysis.gate import Gate
from bakeoff.core import Case, Details, InputError, Row, Signature
from bakeoff.core.details import JudgeRecord, MetricRecord
from bakeoff.formats import Data, Table
from bakeoff.jobs.score.facts import MetricOutcome, ScoreFacts
from bakeoff.jobs.score.result import ScoreResult
from bakeoff.jobs.score.scorer import Scorer
from bakeoff.judges.metrics.base import Metric, MetricParts
from bakeoff.judges.metrics.choice import MetricSpec, choose_metrics
from bakeoff.models import ModelLike
from bakeoff.runs.asker import Asker, asker_for
from bakeoff.runs.baseline import NO_MATCH, Baseline, match_baseline
from bakeoff.runs.blocking import blocking
from bakeoff.runs.default_judge import HOW_TO_NAME_A_JUDGE
from bakeoff.runs.families import family_warnings
from bakeoff.runs.lists import as_list
from bakeoff.runs.models import model_for
from bakeoff.runs.options import JobOptions, checked
from bakeoff.runs.session import new_run, open_session
from bakeoff.runs.spool import Spool
from bakeoff.runs.systems import System, find_system, numbered_copies, response_columns
from bakeoff.runs.tables import table_for


async def ascore(
    data: Data,
    *,
    metric: MetricSpec | Sequence[MetricSpec],
    judge: ModelLike | None = None,
    system: ModelLike | None = None,
    a: ModelLike | None = None,
    b: ModelLike | None = None,
    repeats: int = 3,
    embeddings: ModelLike | None = None,
    baseline: str | None = None,
    gate: str | None = None,
    **options: Unpack[JobOptions],
) -> ScoreResult:
    """Measure responses by rubrics, text metrics or your own functions.

    Args:
        data: A table's path, dicts, or a DataFrame.
        metric: One or more of: a built-in metric's name, a rubric (a file or a dict), a function.
        judge: The model or function that applies the rubrics.
        system: A column of responses, or a model or function to write them. By default `response`.
        a: With `b`, two systems to set side by side. By default `response_a`, if there is no `response`.
        repeats: Calls to average for each judged rating.
        embeddings: A model for `embedding_similarity`, in place of the local one.
        baseline: An earlier score run's id, or `last`. It is A, and this run is B.
        gate: `better` or `not-worse[:MARGIN]`: what B must show on every metric.
    """
    options = checked(options)
    metrics = choose_metrics(as_list(metric), local_embeddings=embeddings is None)
    rule = None if gate is None else Gate.parse(gate)
    if not isinstance(repeats, int) or repeats < 1:
        raise InputError(f"--repeats {repeats}: give a whole number from 1.")
    askers = _askers(metrics, judge, embeddings, options)
    table = table_for(data, options)
    systems = _systems(table, system, a, b, options)
    if baseline and "a" in systems:
        raise InputError("--baseline is the A to one system's B. Choose that system with --system.")
    if rule and not baseline and "a" not in systems:
        raise InputError("--gate needs an A to hold B against: two response columns, or --baseline RUN.")

    with Spool(_checked_cases(table, systems, metrics, options.get("limit"))) as cases:
        judges = [askers["judge"].model] if "judge" in askers else []
        details = Details(
            systems={side: each.name for side, each in systems.items()},
            judges=tuple(JudgeRecord(each.name, each.name) for each in judges),
            metrics=tuple(map(_record, metrics)),
            embedder=askers["embedder"].model.name if "embedder" in askers else None,
            gates=(rule.rule,) if rule else (),
            notes=tuple(table.notes),
            warnings=tuple(family_warnings(judges, systems.values())),
        )
        signature: Signature = {
            "judge": judges[0].name if judges else None,
            "repeats": repeats if judges else None,
            "embeddings": details.embedder,
            "prompt_hash": {each.name: each.digest for each in details.metrics},
        }
        earlier = match_baseline(baseline, "score", cases) if baseline else None
        if earlier:
            _check_comparable(earlier, metrics, details)
            details = replace(
                details,
                baseline=earlier.result.run.id,
                systems={"a": earlier.result.run.id, **details.systems},
                warnings=(*details.warnings, *earlier.warnings),
            )
        run = new_run("score", table.name, len(cases), signature, details)
        models = [
            *(each.model for each in systems.values() if each.model),
            *(x.model for x in askers.values()),
        ]
        async with open_session(run, models, options) as session:
            scorer = Scorer(session.engine, systems, metrics, askers, repeats)

            async def row(position: int, case: Case) -> Row[ScoreFacts]:
                scored = await scorer.row(position, case)
                return _beside(scored, earlier.row(position, session.workspace)) if earlier else scored

            await session.each(cases, row)
    return ScoreResult(session.run)


score = blocking(ascore)


def _askers(
    metrics: Sequence[Metric], judge: ModelLike | None, embeddings: ModelLike | None, options: JobOptions
) -> dict[str, Asker]:
    askers = {}
    if judged := [each.name for each in metrics if each.asks == "judge"]:
        if judge is None:
            raise InputError(f"The metric {judged[0]} needs a judge. {HOW_TO_NAME_A_JUDGE}")
        askers["judge"] = asker_for(judge, options)
        if "chat" not in askers["judge"].model.tasks:
            raise InputError(f"{askers['judge'].model.name} cannot apply a rubric. {HOW_TO_NAME_A_JUDGE}")
    if any(each.asks == "embedder" for each in metrics):
        from bakeoff.models.local.minilm import MiniLM

        askers["embedder"] = Asker(model_for(embeddings or MiniLM(), options))
        if "embed" not in askers["embedder"].model.tasks:
            raise InputError(f"--embeddings: {askers['embedder'].model.name} cannot embed text.")
    return askers


def _systems(
    table: Table, system: ModelLike | None, a: ModelLike | None, b: ModelLike | None, options: JobOptions
) -> dict[str, System]:
    """A lone system is B, since a baseline run would be its A."""
    if system is not None and (a is not None or b is not None):
        raise InputError("Give --system for one system, or --a and --b for two.")
    if a is None and b is None and (system is not None or table.column("response")):
        return {"b": find_system("response" if system is None else system, table, options, "--system")}
    if a is None and b is None and not (table.column("response_a") and table.column("response_b")):
        raise InputError(
            f"{table.name} has no `response` column; it has: {', '.join(table.header)}. "
            "Name a column, or a model to write the responses, with --system."
        )
    return {
        side: find_system(f"response_{side}" if spec is None else spec, table, options, f"--{side}")
        for side, spec in (("a", a), ("b", b))
    }


def _checked_cases(
    table: Table, systems: Mapping[str, System], metrics: Sequence[Metric], limit: int | None
) -> Iterator[Case]:
    needs = [name for metric in metrics for name in metric.needs]
    needs += ["prompt"] if any(each.model for each in systems.values()) else []
    checks = [check for metric in metrics if (check := MetricParts.of(metric).check)]
    cases = table.cases(response_columns(systems), require=list(dict.fromkeys(needs)), limit=limit)
    for case in numbered_copies(cases, systems):
        for check in checks:
            check(case)
        yield case


def _record(metric: Metric) -> MetricRecord:
    optional = MetricParts.of(metric)
    return MetricRecord(
        metric.name, optional.parts, metric.scale.bounds, metric.scale.better, optional.digest
    )


def _check_comparable(earlier: Baseline, metrics: Sequence[Metric], details: Details) -> None:
    run = earlier.result.run
    digests = {each.name: each.digest for each in run.details.metrics}
    for metric, record in zip(metrics, details.metrics, strict=True):
        before, now = (_model_asked(metric, each) for each in (run.details, details))
        if metric.name not in digests:
            problem = f"has no {metric.name}"
        elif digests[metric.name] != record.digest:
            problem = f"had another rubric for {metric.name}"
        elif before != now:
            problem = f"measured {metric.name} with {before}, not {now}"
        else:
            continue
        raise InputError(f"--baseline: run {run.id} {problem}. Score its data again, as you score this.")


def _model_asked(metric: Metric, details: Details) -> str | None:
    if metric.asks == "judge":
        return next((judge.model for judge in details.judges), None)
    return details.embedder if metric.asks == "embedder" else None


def _beside(row: Row[ScoreFacts], earlier: Row[ScoreFacts] | None) -> Row[ScoreFacts]:
    """The baseline's results are copied in, so that this run stands by itself."""
    own = row.facts.sides["b"]
    a = {name: earlier.facts.sides["b"][name] if earlier else MetricOutcome(failure=NO_MATCH) for name in own}
    responses = {"a": earlier.case.response("b") if earlier else None, "b": row.case.response("b")}
    facts = replace(row.facts, sides={"a": a, "b": own})
    return replace(row, case=row.case.with_responses(responses), facts=facts)
