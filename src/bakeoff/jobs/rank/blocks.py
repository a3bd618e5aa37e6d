"""A ranking's figures, in words and tables."""

from bakeoff.analysis.tallies import mirrored
from bakeoff.core import Run
from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Headline, Link, Table, interval
from bakeoff.jobs.rank.summary import RankedSystem, RankFigures
from bakeoff.runs import common_blocks
from bakeoff.runs.short_names import short_name

_MOST_IN_A_TERMINAL = 10
"""With more systems, a terminal is too narrow for the table of head-to-head rates."""


def cautions(figures: RankFigures) -> list[str]:
    found = [f"{x.name} has no judged game, so it has no rating." for x in figures.systems if not x.rating]
    if _is_split(figures):
        found.append("Some systems never met, even through others. Ratings compare only within a group.")
    return found if figures.judged else []


def _is_split(figures: RankFigures) -> bool:
    return any((each.group or 0) > 1 for each in figures.systems)


def blocks(run: Run, figures: RankFigures, complete: bool) -> list[Block]:
    failures = common_blocks.failures(figures.failures, figures.failure_examples, "Games")
    if not figures.judged:
        return [Headline("No ranking: no game was judged.", tone="bad"), *failures]
    return [_headline(run, figures, complete), _ratings(figures), _matrix(run, figures), *failures]


def _headline(run: Run, figures: RankFigures, complete: bool) -> Headline:
    top = [short_name(each.name, run.details.systems) for each in figures.systems if each.tier == 1]
    detail = f"From {count(figures.judged, 'judged game')} on {count(run.cases, 'case')}."
    if 0 < figures.cases_a_pairing < run.cases:
        detail += f" Each pairing was judged on a sample of {figures.cases_a_pairing:,}."
    so_far = "" if complete else "So far, "
    if len(top) > 1:
        return Headline(
            f"{so_far}{', '.join(top[:-1])} and {top[-1]} cannot be told apart at the top.", detail
        )
    rated = sum(bool(each.rating) for each in figures.systems)
    return Headline(f"{so_far}{top[0]} is the best of {count(rated, 'system')}.", detail, "good")


def _ratings(figures: RankFigures) -> Table:
    ratings = [each.rating for each in figures.systems if each.rating]
    axis = (min(each.low for each in ratings), max(each.high for each in ratings))

    def tier(system: RankedSystem) -> str:
        if not system.tier:
            return ""
        return f"{system.tier} of group {system.group}" if _is_split(figures) else str(system.tier)

    rows: list[list[Cell]] = [
        [
            *(f"{place}. {each.name}", tier(each), interval(each.rating, style=".0f", axis=axis)),
            *(each.wins, each.ties, each.losses),
        ]
        for place, each in enumerate(figures.systems, 1)
    ]
    caption = (
        "Bradley-Terry ratings: a lead of 100 points wins about 64% of games. "
        "No two systems of a tier can be told apart."
    )
    return Table("Ratings", ("System", "Tier", "Rating", "Wins", "Ties", "Losses"), rows, caption)


def _matrix(run: Run, figures: RankFigures) -> Table:
    names, rates = list(run.details.systems), {}
    for each in figures.head_to_head:
        rates[each.a, each.b] = each.win_rate_a
        rates[each.b, each.a] = mirrored(each.win_rate_a)

    def cell(row: str, column: str) -> Cell:
        if not (rate := rates.get((row, column))):
            return ""
        text = f"{rate.value:.0%} ({100 * rate.low:.0f}–{100 * rate.high:.0f})"
        return Link(text, f"/runs/{run.id}/pair/{names.index(row)}/{names.index(column)}")

    order = [each.name for each in figures.systems]
    rows: list[list[Cell]] = [
        [f"{place}. {row}", *(cell(row, column) for column in order)] for place, row in enumerate(order, 1)
    ]
    columns = ("System", *(f"against {place}" for place in range(1, len(order) + 1)))
    brief = 0 if len(order) > _MOST_IN_A_TERMINAL else None
    return Table("Head to head", columns, rows, "The row's win rate, with its 95% interval.", brief=brief)
