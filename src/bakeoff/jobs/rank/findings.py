"""A ranking's summary, in words and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Headline, Link, Table, interval
from bakeoff.jobs import common_blocks
from bakeoff.jobs.tallies import mirrored

Summary = Mapping[str, Any]


def cautions(summary: Summary) -> list[str]:
    systems = summary["systems"]
    found = [
        f"{each['name']} has no judged game, so it has no rating." for each in systems if not each["rating"]
    ]
    if any((each["group"] or 0) > 1 for each in systems):
        found.append("Some systems never met, even through others. Ratings compare only within a group.")
    return found if summary["judged"] else []


def findings(summary: Summary, names: Sequence[str]) -> list[Block]:
    failures = common_blocks.failures(summary["failures"], summary["failure_examples"], "Games")
    if not summary["judged"]:
        return [Headline("No ranking: no game was judged.", tone="bad"), *failures]
    return [_headline(summary), _ratings(summary), _matrix(summary, names), *failures]


def _headline(summary: Summary) -> Headline:
    systems = summary["systems"]
    top = [each["name"] for each in systems if each["tier"] == 1]
    detail = f"From {count(summary['judged'], 'judged game')} on {count(summary['cases'], 'case')}."
    if summary["cases_a_pairing"] < summary["cases"]:
        detail += f" Each pairing was judged on a sample of {summary['cases_a_pairing']:,}."
    so_far = "" if summary["complete"] else "So far, "
    if len(top) > 1:
        return Headline(
            f"{so_far}{', '.join(top[:-1])} and {top[-1]} cannot be told apart at the top.", detail
        )
    rated = sum(bool(each["rating"]) for each in systems)
    return Headline(f"{so_far}{top[0]} is the best of {count(rated, 'system')}.", detail, "good")


def _ratings(summary: Summary) -> Table:
    systems = summary["systems"]
    ratings = [each["rating"] for each in systems if each["rating"]]
    axis = (min(each["low"] for each in ratings), max(each["high"] for each in ratings))
    grouped = any((each["group"] or 0) > 1 for each in systems)
    rows: list[list[Cell]] = [
        [
            f"{place}. {each['name']}",
            f"{each['tier'] or ''}{f' of group {group}' if grouped and (group := each['group']) else ''}",
            interval(each["rating"], style=".0f", axis=axis),
            *(each["wins"], each["ties"], each["losses"]),
        ]
        for place, each in enumerate(systems, 1)
    ]
    caption = (
        "Bradley-Terry ratings: a lead of 100 points wins about 64% of games. "
        "No two systems of a tier can be told apart."
    )
    return Table("Ratings", ("System", "Tier", "Rating", "Wins", "Ties", "Losses"), rows, caption)


def _matrix(summary: Summary, names: Sequence[str]) -> Table:
    rates = {}
    for each in summary["head_to_head"]:
        rates[each["a"], each["b"]] = each["win_rate_a"]
        rates[each["b"], each["a"]] = mirrored(each["win_rate_a"])

    def cell(row: str, column: str) -> Cell:
        if not (rate := rates.get((row, column))):
            return ""
        text = f"{rate['value']:.0%} ({100 * rate['low']:.0f}–{100 * rate['high']:.0f})"
        return Link(text, f"/runs/{summary['run']}/pair/{names.index(row)}/{names.index(column)}")

    order = [each["name"] for each in summary["systems"]]
    rows: list[list[Cell]] = [
        [f"{place}. {row}", *(cell(row, column) for column in order)] for place, row in enumerate(order, 1)
    ]
    columns = ("System", *(f"against {place}" for place in range(1, len(order) + 1)))
    return Table("Head to head", columns, rows, "The row's win rate, with its 95% interval.")
