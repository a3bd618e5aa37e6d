"""How well each judge's ratings follow people's. The types' fields are keys of `--json`."""

from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.analysis.groups import group_means
from bakeoff.analysis.judge_figures import cost_of_each, group_weights
from bakeoff.analysis.tallies import as_numbers, count_causes, first_messages
from bakeoff.core import Estimate, Run
from bakeoff.core.details import JudgeRecord, MetricRecord
from bakeoff.jobs.audit.ratings.facts import RatingFacts
from bakeoff.stats.agreement import rank_correlation
from bakeoff.stats.intervals import mean


@dataclass(frozen=True, slots=True, kw_only=True)
class RatingCard:
    name: str
    model: str
    metric: str
    scale: tuple[float, float] | None
    responses: int
    correlation: Estimate | None
    offset: Estimate | None
    """The judge's rating less people's. None unless theirs fit the metric's scale."""
    distance: Estimate | None
    """The size of that difference, whichever its sign."""
    failed: int
    failures: dict[str, int]
    failure_examples: dict[str, str]
    cost_per_response: float | None


@dataclass(frozen=True, slots=True)
class RatingFigures:
    judges: list[RatingCard]
    human_range: tuple[float, float] | None


def summarise(run: Run, facts: Sequence[RatingFacts]) -> RatingFigures:
    human = [row.human for row in facts]
    raters = enumerate(zip(run.details.judges, run.details.metrics, strict=True))
    cards = [_card(judge, metric, place, facts) for place, (judge, metric) in raters]
    return RatingFigures(cards, (min(human), max(human)) if human else None)


def _card(judge: JudgeRecord, metric: MetricRecord, place: int, facts: Sequence[RatingFacts]) -> RatingCard:
    ratings = [row.ratings[place] for row in facts]
    rated = [row for row in facts if row.ratings[place].score is not None]
    scores, human = as_numbers(row.ratings[place].score for row in rated), [row.human for row in rated]
    offset = distance = None
    if rated and metric.bounds and all(metric.bounds[0] <= row.human <= metric.bounds[1] for row in facts):
        span, groups = metric.bounds[1] - metric.bounds[0], [row.group for row in rated]
        gaps = [score - theirs for score, theirs in zip(scores, human, strict=True)]
        offset = mean(as_numbers(group_means(gaps, groups)), bounds=(-span, span))
        distance = mean(as_numbers(group_means(map(abs, gaps), groups)), bounds=(0, span))
    return RatingCard(
        name=judge.name,
        model=judge.model,
        metric=metric.name,
        scale=metric.bounds,
        responses=len(facts),
        correlation=rank_correlation(scores, human, group_weights(rated)) if rated else None,
        offset=offset,
        distance=distance,
        failed=len(facts) - len(rated),
        failures=count_causes(each.failure for each in ratings),
        failure_examples=first_messages(each.failure for each in ratings),
        cost_per_response=cost_of_each([each.usage for each in ratings]),
    )
