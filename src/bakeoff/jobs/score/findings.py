"""A score run's summary, in words and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Headline, Note, Table, interval
from bakeoff.jobs import common_blocks
from bakeoff.jobs.compare.findings import MOST_TAGS, side_name
from bakeoff.jobs.paired import VERDICTS, difference_cell, paired_gate_headline, regressions_table
from bakeoff.jobs.score.summary import Figure, is_gated

Json = Mapping[str, Any]

_MOST_COLUMNS = 3


def style_of(figure: Figure) -> str:
    return ".3f" if figure.bounds in ((0, 1), None) else ".2f"


def _cell(figure: Figure, estimate: Json | None) -> Cell:
    return interval(estimate, style=style_of(figure), axis=figure.bounds)


def findings(summary: Json, figures: Sequence[Figure]) -> list[Block]:
    main = [each for each in figures if is_gated(each, figures)]
    if not any(summary["metrics"].values()):
        blocks: list[Block] = [Headline("No result: no case was scored.", tone="bad")]
    elif "paired" in summary:
        blocks = _two_systems(summary, figures, main)
    else:
        blocks = [*_one_system(summary, figures, main), *_tags(summary, main)]
    if summary["failed_calls"]:
        blocks.append(Note(f"{count(summary['failed_calls'], 'repeat')} failed; the others were averaged."))
    return blocks + common_blocks.failures(summary["failures"], summary["failure_examples"], "Ratings")


def _scale(figure: Figure) -> str:
    span = f"{figure.bounds[0]:g} to {figure.bounds[1]:g}" if figure.bounds else "any"
    return span if figure.better == "higher" else f"{span}, {figure.better} is best"


def _one_system(summary: Json, figures: Sequence[Figure], main: Sequence[Figure]) -> list[Block]:
    means, spreads = summary["metrics"], summary["spread"]
    first = next(each for each in (*main, *figures) if means[each.name])
    text = f"{first.name} is {_cell(first, means[first.name])} over {count(means[first.name]['n'], 'case')}."
    rows: list[list[Cell]] = [
        [
            *(each.name, _scale(each), _cell(each, means[each.name]), summary["failed"][each.metric]),
            *([f"{spreads[each.name]:.2f}" if each.name in spreads else ""] if spreads else []),
        ]
        for each in figures
    ]
    columns = ("Metric", "Scale", "Mean (95% interval)", "Failed", *(["Spread"] if spreads else []))
    caption = "Spread is the standard deviation between the judge's repeats on one case." if spreads else ""
    return [
        Headline(text if summary["complete"] else f"So far, {text}"),
        Table("Metrics", columns, rows, caption),
    ]


def _two_systems(summary: Json, figures: Sequence[Figure], main: Sequence[Figure]) -> list[Block]:
    pairs, a, b = summary["paired"], side_name(summary, "a"), side_name(summary, "b")
    better, worse = (", ".join(x.name for x in main if pairs[x.name]["winner"] == side) for side in "ba")
    said = [f"{word} on {names}" for word, names in (("better", better), ("worse", worse)) if names]
    text = (
        f"against {a}, {b} is {', and '.join(said)}." if said else f"too close to call between {a} and {b}."
    )
    text = text[0].upper() + text[1:] if summary["complete"] else f"So far, {text}"
    rows: list[list[Cell]] = [
        [
            each.name,
            *(_cell(each, summary[key][each.name]) for key in ("metrics_a", "metrics")),
            difference_cell(pairs[each.name], style_of(each)),
            VERDICTS[pairs[each.name]["winner"]] if pairs[each.name]["gain"] else "",
        ]
        for each in figures
    ]
    caption = "The difference is taken case by case. Each interval stands alone: among many, one may mislead."
    blocks: list[Block] = [Headline(text, tone="neutral" if len(said) != 1 else "b" if better else "a")]
    if gate := summary["gate"]:
        unfinished = {"outcome": "incomplete"} if gate["outcome"] == "incomplete" else {}
        for each in main[: 1 if unfinished else None]:
            blocks.append(
                paired_gate_headline(pairs[each.name]["gate"] | unfinished, each.name, style_of(each))
            )
    blocks.append(Table("B against A", ("Metric", "A", "B", "B − A", "Verdict"), rows, caption))
    return blocks + [
        x for each in main for x in regressions_table(pairs[each.name], each.name, style_of(each))
    ]


def _tags(summary: Json, main: Sequence[Figure]) -> list[Block]:
    tags = summary["tags"]
    shown = [each for each in main if tags and each.name in tags[0]["metrics"]][:_MOST_COLUMNS]
    rows: list[list[Cell]] = [
        [tag["name"], tag["cases"], *(_cell(each, tag["metrics"][each.name]) for each in shown)]
        for tag in tags[:MOST_TAGS]
    ]
    caption = "--json has every tag and metric." if len(tags) > MOST_TAGS or len(main) > len(shown) else ""
    return [Table("By tag", ("Tag", "Cases", *(each.name for each in shown)), rows, caption)] if shown else []
