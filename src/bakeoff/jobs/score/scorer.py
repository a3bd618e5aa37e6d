"""Measuring one case: every metric on every system's response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from bakeoff.core import Case, Cause, Failure, Judgment, Row, Usage
from bakeoff.engine import Engine
from bakeoff.engine.streaming import together
from bakeoff.jobs.score.facts import MetricOutcome, ScoreFacts, subject_of
from bakeoff.judges.metrics.base import Measured, Metric
from bakeoff.runs.asker import Asker
from bakeoff.runs.systems import System, fill_responses


@dataclass(frozen=True)
class Scorer:
    engine: Engine
    systems: Mapping[str, System]
    metrics: Sequence[Metric]
    askers: Mapping[str, Asker]
    """By a metric's `asks`."""
    repeats: int

    async def row(self, position: int, case: Case) -> Row[ScoreFacts]:
        case, failures = await fill_responses(self.engine, self.systems, case)
        work = [(side, metric) for side in self.systems for metric in self.metrics]
        done = await together(self._measure(case, side, metric, failures.get(side)) for side, metric in work)
        sides: dict[str, dict[str, MetricOutcome]] = {side: {} for side in self.systems}
        for (side, metric), (outcome, _) in zip(work, done, strict=True):
            sides[side][metric.name] = outcome
        judgments = tuple(judgment for _, each in done for judgment in each)
        facts = ScoreFacts(id=case.id, tags=case.tags, group=case.group_key, sides=sides)
        return Row(position, case, judgments, facts)

    async def _measure(
        self, case: Case, side: str, metric: Metric, unanswered: Failure | None
    ) -> tuple[MetricOutcome, list[Judgment]]:
        if unanswered:
            return MetricOutcome(failure=unanswered.brief()), []
        response, asker = case.responses[side] or "", self.askers.get(metric.asks or "")
        usages = [Usage() for _ in range(self.repeats if metric.asks == "judge" else 1)]
        outcomes = await together(
            metric.measure(case, response, asker.bind(self.engine, usage, repeat) if asker else _no_model)
            for repeat, usage in enumerate(usages)
        )
        judgments = [
            _judgment(
                asker.model.name, subject_of(side, metric.name), metric, repeat, outcome, usages[repeat]
            )
            for repeat, outcome in enumerate(outcomes)
            if asker and metric.asks == "judge"
        ]
        return _averaged(outcomes), judgments


async def _no_model(*_: Any, **__: Any) -> Any:
    raise RuntimeError('A metric that calls `ask` must set `asks` to "judge" or "embedder".')


def _judgment(
    judge: str, subject: str, metric: Metric, repeat: int, outcome: Measured | Failure, usage: Usage
) -> Judgment:
    if isinstance(outcome, Failure):
        return Judgment(judge, failure=outcome, repeat=repeat, subject=subject, usage=usage)
    return Judgment(
        judge,
        outcome.values[metric.name],
        repeat=repeat,
        subject=subject,
        verdict=", ".join(f"{name} {value:g}" for name, value in outcome.values.items()),
        rationale=outcome.explanation,
        usage=usage,
        fields={"values": dict(outcome.values)},
    )


def _averaged(outcomes: Sequence[Measured | Failure]) -> MetricOutcome:
    measured = [each for each in outcomes if isinstance(each, Measured)]
    failures = [each for each in outcomes if isinstance(each, Failure)]
    # Repeats that are still to come could change the mean.
    unfinished = next((each for each in failures if each.cause is Cause.NOT_RUN), None)
    if unfinished or not measured:
        return MetricOutcome(failure=(unfinished or failures[0]).brief())
    ratings = {name: [each.values[name] for each in measured] for name in measured[0].values}
    return MetricOutcome(
        values={name: fmean(values) for name, values in ratings.items()},
        spread={name: stdev(values) for name, values in ratings.items() if len(values) > 1},
        fields=measured[0].fields,
        failed_calls=len(failures),
    )
