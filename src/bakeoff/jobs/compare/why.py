"""Why one side wins, in tables."""

from collections.abc import Sequence

from bakeoff.analysis.traits import TraitFigures
from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Note, Table, interval
from bakeoff.runs.themes.stored import ThemeFigures


def theme_blocks(reasons: ThemeFigures | None) -> list[Block]:
    if not reasons:
        return []
    rows: list[list[Cell]] = [
        [
            *(theme.title, theme.favoured_a, theme.favoured_b),
            "; ".join(f"{each.phrase} (case {each.id})" for each in theme.examples[:1]),
        ]
        for theme in reasons.themes
    ]
    caption = f"From the judge's reasons in {count(reasons.cases, 'won case')}, each in up to three themes"
    caption += f"; {reasons.in_no_theme:,} fit none." if reasons.in_no_theme else "."
    table = Table("Why, by the judge", ("Theme", "Favoured A", "Favoured B", "For example"), rows, caption)
    return [*([table] if rows else []), *map(Note, reasons.notes)]


def trait_blocks(traits: Sequence[TraitFigures]) -> list[Block]:
    rows: list[list[Cell]] = [
        [trait.name, trait.only_a, trait.only_b, interval(trait.won, mark=0.5)] for trait in traits
    ]
    columns = ("The response", "Only A", "Only B", "It won")
    caption = (
        "Of the cases with a winner, those where just one response has the trait. It need not be the cause."
    )
    return [Table("What separates winners from losers", columns, rows, caption)] if rows else []
