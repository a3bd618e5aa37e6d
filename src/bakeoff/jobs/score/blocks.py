"""A score run's figures, in words and tables."""

from collections.abc import Sequence

from bakeoff.analysis.paired_blocks import (
    difference_cell,
    paired_gate_headline,
    regressions_table,
    verdict_cell,
)
from bakeoff.core import Estimate, Run
from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Headline, Note, Table, Tone, interval
from bakeoff.jobs.score.measures import Measure
from bakeoff.jobs.score.summary import ScoreFigures, TwoSystemFigures
from bakeoff.runs import common_blocks
from bakeoff.runs.common_blocks import MOST_TAGS, side_name

_MOST_COLUMNS = 3


def blocks(run: Run, figures: ScoreFigures, measures: Sequence[Measure], complete: bool) -> list[Block]:
    if not any(figures.metrics.values()):
        shown: list[Block] = [Headline("No result: no case was scored.", tone="bad")]
    elif isinstance(figures, TwoSystemFigures):
        shown = [_verdict(run, figures, measures, complete), *_two_systems(figures, measures)]
    else:
        shown = [*_one_system(figures, measures, complete), *_tags(figures, measures)]
    if figures.failed_calls:
        shown.append(Note(f"{count(figures.failed_calls, 'repeat')} failed; the others were averaged."))
    return shown + common_blocks.failures(figures.failures, figures.failure_examples, "Ratings")


def _cell(measure: Measure, estimate: Estimate | None) -> Cell:
    return interval(estimate, style=measure.style, axis=measure.scale.bounds)


def _scale(measure: Measure) -> str:
    bounds, better = measure.scale.bounds, measure.scale.better
    span = f"{bounds[0]:g} to {bounds[1]:g}" if bounds else "any"
    return span if better == "higher" else f"{span}, {better} is best"


def _one_system(figures: ScoreFigures, measures: Sequence[Measure], complete: bool) -> list[Block]:
    means, spreads = figures.metrics, figures.spread
    main_first = sorted(measures, key=lambda each: not each.is_main)
    first, mean = next((each, mean) for each in main_first if (mean := means[each.name]))
    text = f"{first.name} is {_cell(first, mean)} over {count(mean.n, 'case')}."
    rows: list[list[Cell]] = [
        [each.name, _scale(each), _cell(each, means[each.name]), figures.failed[each.metric]]
        for each in measures
    ]
    columns, caption = ["Metric", "Scale", "Mean (95% interval)", "Failed"], ""
    if spreads:
        columns.append("Spread")
        caption = "Spread is the standard deviation between the judge's repeats on one case."
        for row, each in zip(rows, measures, strict=True):
            row.append(f"{spreads[each.name]:.2f}" if each.name in spreads else "")
    return [Headline(text if complete else f"So far, {text}"), Table("Metrics", columns, rows, caption)]


def _verdict(run: Run, figures: TwoSystemFigures, measures: Sequence[Measure], complete: bool) -> Headline:
    a, b = side_name(run.details, "a"), side_name(run.details, "b")
    better, worse = (
        ", ".join(x.name for x in measures if x.is_main and figures.paired[x.name].winner == side)
        for side in "ba"
    )
    said = [f"{word} on {names}" for word, names in (("better", better), ("worse", worse)) if names]
    text = (
        f"against {a}, {b} is {', and '.join(said)}." if said else f"too close to call between {a} and {b}."
    )
    tone: Tone = "neutral"
    if len(said) == 1:
        tone = "b" if better else "a"
    return Headline(text[0].upper() + text[1:] if complete else f"So far, {text}", tone=tone)


def _two_systems(figures: TwoSystemFigures, measures: Sequence[Measure]) -> list[Block]:
    pairs, main = figures.paired, [each for each in measures if each.is_main]
    shown: list[Block] = []
    if figures.gate and figures.gate.outcome == "incomplete":
        shown.append(paired_gate_headline(figures.gate, main[0].name, main[0].style))
    else:
        shown += [paired_gate_headline(gate, x.name, x.style) for x in main if (gate := pairs[x.name].gate)]
    rows: list[list[Cell]] = [
        [
            *(each.name, _cell(each, figures.metrics_a[each.name]), _cell(each, figures.metrics[each.name])),
            *(difference_cell(pairs[each.name], each.style), verdict_cell(pairs[each.name])),
        ]
        for each in measures
    ]
    caption = "The difference is taken case by case. Each interval stands alone: among many, one may mislead."
    shown.append(Table("B against A", ("Metric", "A", "B", "B − A", "Verdict"), rows, caption))
    return shown + [table for x in main for table in regressions_table(pairs[x.name], x.name, x.style)]


def _tags(figures: ScoreFigures, measures: Sequence[Measure]) -> list[Block]:
    tags, main = figures.tags, [each for each in measures if each.is_main]
    shown = [each for each in main if tags and each.name in tags[0].metrics][:_MOST_COLUMNS]
    rows: list[list[Cell]] = [
        [tag.name, tag.cases, *(_cell(each, tag.metrics[each.name]) for each in shown)]
        for tag in tags[:MOST_TAGS]
    ]
    caption = "--json has every tag and metric." if len(tags) > MOST_TAGS or len(main) > len(shown) else ""
    return [Table("By tag", ("Tag", "Cases", *(each.name for each in shown)), rows, caption)] if shown else []
