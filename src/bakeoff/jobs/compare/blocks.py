"""A comparison's figures, in words and tables."""

from collections.abc import Iterable

from bakeoff.analysis.gate import gate_headline
from bakeoff.analysis.tallies import mirrored
from bakeoff.core import Estimate, Run
from bakeoff.core.text import count, shorten
from bakeoff.display.blocks import Bar, Block, Cell, Facts, Headline, Histogram, Split, Table, Tone, interval
from bakeoff.jobs.compare.standing import Standing
from bakeoff.jobs.compare.summary import CompareFigures, Member
from bakeoff.jobs.compare.why import theme_blocks, trait_blocks
from bakeoff.runs import common_blocks
from bakeoff.runs.common_blocks import MOST_TAGS, side_name
from bakeoff.runs.labels import HumanFigures
from bakeoff.runs.pairwise.audits import audit_sentence


def headline(run: Run, figures: Standing, complete: bool) -> Headline:
    if not figures.win_rate_a:
        return Headline("No verdict: no case was judged.", tone="bad")
    winner, names = figures.winner, {side: side_name(run.details, side) for side in "ab"}
    side = winner or ("a" if figures.win_rate_a.value > 0.5 else "b")
    rate = figures.win_rate_a if side == "a" else figures.win_rate_a.mirrored()
    detail = (
        f"{side.upper()}'s win rate is {rate.value:.1%} (95% interval {rate.low:.1%} to {rate.high:.1%}) "
        f"over {count(figures.judged, 'judged case')}, with ties counted as half."
    )
    so_far = "" if complete else "So far, "
    if winner:
        loser = "b" if winner == "a" else "a"
        return Headline(f"{so_far}{names[winner]} is better than {names[loser]}.", detail, winner)
    if more := figures.cases_to_decide:
        detail += f" At this rate, about {count(int(float(f'{more:.2g}')), 'more case')} would decide it."
    close = "So far, too close" if so_far else "Too close"
    return Headline(f"{close} to call between {names['a']} and {names['b']}.", detail)


def blocks(run: Run, figures: CompareFigures, scores: Iterable[float | None], complete: bool) -> list[Block]:
    shown: list[Block] = [headline(run, figures, complete)]
    if figures.judged:
        shown.append(_split(figures))
    if figures.gate:
        shown.append(gate_headline(figures.gate, "B's win rate"))
    shown += _criteria(figures)
    if figures.judged:
        shown += [*_tags(figures), *theme_blocks(figures.reasons), *trait_blocks(figures.traits)]
        shown += [*_panel(figures), _histogram(scores), Facts("Checks", _checks(run, figures))]
    return shown + common_blocks.failures(figures.failures, figures.failure_examples)


def _split(figures: Standing) -> Split:
    parts = [
        Bar("A wins", figures.wins_a, "a"),
        Bar("Ties", figures.ties),
        Bar("B wins", figures.wins_b, "b"),
    ]
    return Split([*parts, Bar("Failed", figures.failed, "bad")] if figures.failed else parts)


def _rate_cell(win_rate_b: Estimate | None, winner: Tone | None) -> Cell:
    return interval(win_rate_b, mark=0.5, tone=winner or "neutral")


def _criteria(figures: CompareFigures) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            *(shorten(each.name or "", 60), each.wins_a, each.ties, each.wins_b, each.failed),
            _rate_cell(each.win_rate_b, each.winner),
            (each.winner or "").upper(),
        ]
        for each in figures.criteria
    ]
    columns = ("Criterion", "A wins", "Ties", "B wins", "Failed", "B's win rate", "Winner")
    caption = "Each is judged apart, and each interval stands alone."
    return [Table("By criterion", columns, rows, caption)] if len(rows) > 1 else []


def _tags(figures: CompareFigures) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            *(tag.name, tag.wins_a, tag.ties, tag.wins_b),
            _rate_cell(mirrored(tag.win_rate_a), tag.winner),
            (tag.winner or "").upper(),
        ]
        for tag in figures.tags[:MOST_TAGS]
    ]
    caption = "A tag has a winner only if its lead holds after correcting for the number of tags."
    if len(figures.tags) > MOST_TAGS:
        caption += f" These are the largest of {len(figures.tags):,}; --json has them all."
    columns = ("Tag", "A wins", "Ties", "B wins", "B's win rate", "Winner")
    return [Table("By tag", columns, rows, caption)] if rows else []


def _panel(figures: CompareFigures) -> list[Block]:
    if not figures.panel:
        return []
    members = [Member("The panel's vote", figures.win_rate_a), *figures.panel]
    rows: list[list[Cell]] = [[each.name, _rate_cell(mirrored(each.win_rate_a), None)] for each in members]
    caption = "A panel can be worse than its best member. `bakeoff audit` tells which to trust."
    return [Table("By judge", ("Judge", "B's win rate"), rows, caption)]


def _histogram(scores: Iterable[float | None]) -> Histogram:
    counts = [0] * 7
    for score in scores:
        if score is not None:
            steps = sum(abs(score) > edge for edge in (0.25, 0.75, 1.25))
            counts[3 - steps if score > 0 else 3 + steps] += 1
    labels = ("A much", "A", "A slightly", "tie", "B slightly", "B", "B much")
    tones: tuple[Tone, ...] = ("a", "a", "a", "neutral", "b", "b", "b")
    return Histogram(
        "Who was better, and by how much", [Bar(*bar) for bar in zip(labels, counts, tones, strict=True)]
    )


def _checks(run: Run, figures: CompareFigures) -> list[tuple[str, str]]:
    items = []
    if order := figures.order:
        slots = f"first {order.first_slot_wins:,}, second {order.second_slot_wins:,}, tie {order.ties:,}"
        items.append(("Orders agree", f"{interval(order.consistency)} of pairs"))
        items.append(("Wins by position", slots))
    else:
        items.append(("Order", "not swapped: the verdicts are order-free, or were imported as they stand"))
    if length := figures.length:
        if length.longer_won:
            items.append(("Longer answer won", f"{interval(length.longer_won)} of decided cases"))
        controlled = interval(length.controlled_win_rate_a.mirrored())
        items.append(("Length-controlled", f"B's win rate is {controlled}"))
    items += [("Audit", audit_sentence(audit)) for audit in figures.audits]
    if figures.human:
        items += _human(figures.human)
    if (early := figures.early_stop) and early.cases_skipped:
        saved = f"after {early.cases_used:,} of {count(run.cases, 'case')}, saving about "
        saved += f"{count(early.calls_saved, 'call')}. The headline's interval allows for that"
        items.append(("Stopped early", f"{saved}; the rate itself tends to overstate the lead"))
    if figures.failed_calls and not figures.failed:
        items.append(
            ("Failed repeats", f"{figures.failed_calls:,}, in cases that had a verdict in each order")
        )
    return items


def _human(human: HumanFigures) -> list[tuple[str, str]]:
    agreement = f"{interval(human.agreement)} of {count(human.labels, 'label')}"
    if corrected := mirrored(human.corrected_win_rate_a):
        text = f"B's win rate is {interval(corrected)}, from {count(human.random_labels, 'random label')}"
    else:
        text = (
            "needs randomly drawn labels: label in the viewer, or vouch for the column with --labels-random"
        )
    return [("Agrees with people", agreement), ("Human-corrected", text)]
