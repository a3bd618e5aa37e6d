"""A score run's figures, in words and tables."""

from collections.abc import Sequence

from bakeoff.analysis.gate import GateDecision, overall_headlines
from bakeoff.analysis.paired_blocks import (
    difference_cell,
    paired_gate_headline,
    regressions_table,
    verdict_cell,
)
from bakeoff.analysis.performance import BOUNDED_NAMES
from bakeoff.analysis.performance_blocks import performance_blocks, performance_gate_headline
from bakeoff.core import Estimate, Run
from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Headline, Note, Table, Tone, interval
from bakeoff.jobs.score.measures import Measure
from bakeoff.jobs.score.summary import ManySystemFigures, ScoreFigures, TwoSystemFigures
from bakeoff.runs import common_blocks
from bakeoff.runs.common_blocks import MOST_TAGS, side_name

_MOST_COLUMNS = 3
_STANDS_ALONE = (
    "The difference is taken case by case. Each interval stands alone: among many, one may mislead."
)
_AGAINST_FIRST = {"a": "worse", "b": "better", None: "too close to call"}


def system_label(run: Run, side: str) -> str:
    """Of two systems, A and B lead. One, or many, go by their names."""
    return side_name(run.details, side) if len(run.details.systems) == 2 else run.details.systems[side]


def blocks(run: Run, figures: ScoreFigures, measures: Sequence[Measure], complete: bool) -> list[Block]:
    headline, tables = _main_blocks(run, figures, measures)
    if not complete and tables:
        text = headline.text.replace("Against", "against", 1).replace("Too close", "too close", 1)
        headline = Headline(f"So far, {text}", headline.detail, headline.tone)
    shown = [headline, *_gates(figures, measures), *tables]
    shown += performance_blocks({system_label(run, x): each for x, each in figures.performance.items()})
    assumed = [each.name for each in measures if each.direction_assumed]
    if assumed and len(figures.systems) > 1:
        advice = "If less is better, as with a latency, add --lower-is-better NAME."
        shown.append(Note(f"Higher is assumed to be better for {', '.join(assumed)}. {advice}"))
    if figures.failed_calls:
        shown.append(Note(f"{count(figures.failed_calls, 'repeat')} failed; the others were averaged."))
    return shown + common_blocks.failures(figures.failures, figures.failure_examples, "Ratings")


def _main_blocks(
    run: Run, figures: ScoreFigures, measures: Sequence[Measure]
) -> tuple[Headline, list[Block]]:
    if isinstance(figures, ManySystemFigures) and figures.leader:
        return _leader(figures, measures), _many_systems(figures, measures)
    if not any(figures.metrics.values()):
        return Headline("No result: no case was scored.", tone="bad"), []
    if isinstance(figures, TwoSystemFigures):
        return _verdict(run, figures, measures), _two_systems(figures, measures)
    main_first = sorted(measures, key=lambda each: not each.is_main)
    first, mean = next((each, mean) for each in main_first if (mean := figures.metrics[each.name]))
    headline = Headline(f"{first.name} is {_cell(first, mean)} over {count(mean.n, 'case')}.")
    return headline, [_one_system(figures, measures), *_tags(figures, measures)]


def _cell(measure: Measure, estimate: Estimate | None) -> Cell:
    return interval(estimate, style=measure.style, axis=measure.scale.bounds)


def _scale(measure: Measure) -> str:
    bounds, better = measure.stated.bounds, measure.scale.better
    if measure.scale.bounds == (0, 1):
        bounds = (0, 1)
    span = f"{bounds[0]:g} to {bounds[1]:g}" if bounds else "any"
    return span if better == "higher" else f"{span}, {better} is best"


def _gates(figures: ScoreFigures, measures: Sequence[Measure]) -> list[Block]:
    by_name = {each.name: each for each in measures}

    def headline(gate: GateDecision) -> Headline:
        if gate.name in BOUNDED_NAMES:
            return performance_gate_headline(gate)
        if measure := by_name.get(gate.name or ""):
            return paired_gate_headline(gate, measure.name, measure.style, measure.direction)
        return Headline(
            f"Gate {gate.rule}: not met, because no case has a value for {gate.name}.", tone="bad"
        )

    return [*overall_headlines(figures.gates), *dict.fromkeys(map(headline, figures.gates))]


def _one_system(figures: ScoreFigures, measures: Sequence[Measure]) -> Table:
    rows: list[list[Cell]] = [
        [each.name, _scale(each), _cell(each, figures.metrics[each.name]), figures.failed[each.metric]]
        for each in measures
    ]
    columns, caption = ["Metric", "Scale", "Mean (95% interval)", "Failed"], ""
    if spreads := figures.spread:
        columns.append("Spread")
        caption = "Spread is the standard deviation between the judge's repeats on one case."
        for row, each in zip(rows, measures, strict=True):
            row.append(f"{spreads[each.name]:.2f}" if each.name in spreads else "")
    return Table("Metrics", columns, rows, caption)


def _verdict(run: Run, figures: TwoSystemFigures, measures: Sequence[Measure]) -> Headline:
    a, b = side_name(run.details, "a"), side_name(run.details, "b")
    main = [each for each in measures if each.is_main]
    better, worse = (
        ", ".join(x.name + x.direction for x in main if figures.paired[x.name].winner == side)
        for side in "ba"
    )
    said = [f"{word} on {names}" for word, names in (("better", better), ("worse", worse)) if names]
    if not said:
        return Headline(f"Too close to call between {a} and {b}.")
    tone: Tone = "neutral"
    if len(said) == 1:
        tone = "b" if better else "a"
    return Headline(f"Against {a}, {b} is {', and '.join(said)}.", tone=tone)


def _two_systems(figures: TwoSystemFigures, measures: Sequence[Measure]) -> list[Block]:
    pairs = figures.paired
    rows: list[list[Cell]] = [
        [
            *(each.name, _cell(each, figures.metrics_a[each.name]), _cell(each, figures.metrics[each.name])),
            *(difference_cell(pairs[each.name], each.style), verdict_cell(pairs[each.name], each.direction)),
        ]
        for each in measures
    ]
    regressions = (regressions_table(pairs[x.name], x.name, x.style) for x in measures if x.is_main)
    table = Table("B against A", ("Metric", "A", "B", "B − A", "Verdict"), rows, _STANDS_ALONE)
    return [table, *(each for tables in regressions for each in tables)]


def _leader(figures: ManySystemFigures, measures: Sequence[Measure]) -> Headline:
    assert figures.leader
    leader = figures.leader
    metric = leader.metric + next(each.direction for each in measures if each.name == leader.metric)
    if not leader.too_close_to:
        return Headline(f"{leader.name} is the best on {metric}.", tone="good")
    others = ", ".join(leader.too_close_to)
    return Headline(f"{leader.name} scores best on {metric}, but it is too close to call against {others}.")


def _many_systems(figures: ManySystemFigures, measures: Sequence[Measure]) -> list[Block]:
    first = figures.by_system[0].name
    tables: list[Block] = []
    for measure in (each for each in measures if each.is_main):
        rows: list[list[Cell]] = []
        for system in figures.by_system:
            against: list[Cell] = ["", ""]
            if (pair := system.paired.get(measure.name)) and pair.gain:
                against = [difference_cell(pair, measure.style), _AGAINST_FIRST[pair.winner]]
            mean = _cell(measure, system.metrics[measure.name])
            rows.append([system.name, mean, *against, system.failed[measure.metric]])
        columns = ("System", "Mean (95% interval)", f"Less {first}", "Verdict", "Failed")
        tables.append(Table(measure.name + measure.direction, columns, rows, "" if tables else _STANDS_ALONE))
    return tables


def _tags(figures: ScoreFigures, measures: Sequence[Measure]) -> list[Block]:
    tags, main = figures.tags, [each for each in measures if each.is_main]
    shown = [each for each in main if tags and each.name in tags[0].metrics][:_MOST_COLUMNS]
    rows: list[list[Cell]] = [
        [tag.name, tag.cases, *(_cell(each, tag.metrics[each.name]) for each in shown)]
        for tag in tags[:MOST_TAGS]
    ]
    caption = "--json has every tag and metric." if len(tags) > MOST_TAGS or len(main) > len(shown) else ""
    return [Table("By tag", ("Tag", "Cases", *(each.name for each in shown)), rows, caption)] if shown else []
