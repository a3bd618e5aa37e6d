"""A comparison's figures, in words and tables."""

from collections.abc import Iterable
from dataclasses import replace

from bakeoff.analysis.findings.finding import Findings
from bakeoff.analysis.performance_blocks import performance_blocks
from bakeoff.analysis.tallies import mirrored
from bakeoff.core import Estimate, Run
from bakeoff.core.text import count, shorten
from bakeoff.display.blocks import Bar, Block, Cell, Facts, Headline, Histogram, Split, Table, Tone, interval
from bakeoff.jobs.compare.gates import gate_blocks, rate_name
from bakeoff.jobs.compare.standing import Standing
from bakeoff.jobs.compare.summary import CompareFigures, Member
from bakeoff.jobs.compare.why import THE_REST, leading_findings, more_findings, theme_blocks, trait_blocks
from bakeoff.runs import common_blocks
from bakeoff.runs.common_blocks import MOST_TAGS, side_name
from bakeoff.runs.labels import HumanFigures
from bakeoff.runs.labels.blocks import labels_left_out, people_against_judge
from bakeoff.runs.pairwise.audits import audit_sentence

_TAGS_IN_BRIEF = 5


def headline(run: Run, figures: Standing, complete: bool) -> Headline:
    if not (rate := figures.win_rate_b):
        return Headline("No verdict: no case was judged.", tone="bad")
    winner, names = figures.winner, {side: side_name(run.details, side) for side in "ab"}
    ties = "" if run.details.mean_preference else ", with ties counted as half"
    detail = (
        f"{_rate_of_b(run)} is {rate.value:.1%} (95% interval {rate.low:.1%} to {rate.high:.1%}) "
        f"over {count(figures.judged, 'judged case')}{ties}."
    )
    so_far = "" if complete else "So far, "
    if winner:
        loser = "b" if winner == "a" else "a"
        return Headline(f"{so_far}{names[winner]} is better than {names[loser]}.", detail, winner)
    if more := figures.cases_to_decide:
        detail += f" At this rate, about {count(int(float(f'{more:.2g}')), 'more case')} would decide it."
    close = "So far, too close" if so_far else "Too close"
    return Headline(f"{close} to call between {names['a']} and {names['b']}.", detail)


def blocks(
    run: Run,
    figures: CompareFigures,
    scores: Iterable[float | None],
    complete: bool,
    findings: Findings | None = None,
) -> list[Block]:
    verdict, gates = headline(run, figures, complete), gate_blocks(run.details, figures.gates)
    failures = common_blocks.failures(figures.failures, figures.failure_examples)
    if not figures.judged:
        return [verdict, *gates, *_criteria(run, figures), *failures]
    checks = _checks(run, figures)
    return [
        *(verdict, _split(figures), *gates, *_criteria(run, figures)),
        *(*leading_findings(findings), *theme_blocks(figures.reasons)),
        *_performance(run, figures),
        *([Facts("Checks on the judge", checks, "trust")] if checks else []),
        *(*_panel(run, figures), *failures),
        *(*_tags(run, figures), *more_findings(findings), *trait_blocks(figures.traits), _histogram(scores)),
    ]


def _rate_of_b(run: Run) -> str:
    return f"B's {rate_name(run.details)}"


def _performance(run: Run, figures: CompareFigures) -> list[Block]:
    named = {side_name(run.details, side): each for side, each in figures.performance.items()}
    return [replace(x, part="cost") if isinstance(x, Table) else x for x in performance_blocks(named)]


def _split(figures: Standing) -> Split:
    parts = [
        Bar("A wins", figures.wins_a, "a"),
        Bar("Ties", figures.ties),
        Bar("B wins", figures.wins_b, "b"),
    ]
    return Split([*parts, Bar("Failed", figures.failed, "bad")] if figures.failed else parts)


def _rate_cell(win_rate_b: Estimate | None, winner: Tone | None) -> Cell:
    return interval(win_rate_b, mark=0.5, tone=winner or "neutral")


def _criteria(run: Run, figures: CompareFigures) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            *(shorten(each.name or "", 60), each.wins_a, each.ties, each.wins_b, each.failed),
            _rate_cell(each.win_rate_b, each.winner),
            (each.winner or "").upper(),
        ]
        for each in figures.criteria
    ]
    columns = ("Criterion", "A wins", "Ties", "B wins", "Failed", _rate_of_b(run), "Winner")
    caption = "Each is judged apart, and each interval stands alone."
    return [Table("By criterion", columns, rows, caption, "result")] if len(rows) > 1 else []


def _tags(run: Run, figures: CompareFigures) -> list[Block]:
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
    columns = ("Tag", "A wins", "Ties", "B wins", _rate_of_b(run), "Winner")
    # Findings fill the screen, and already name any tag that stands out from the rest.
    brief = 0 if figures.findings else _TAGS_IN_BRIEF
    return [Table("By tag", columns, rows, caption, brief=brief, rest=THE_REST)] if rows else []


def _panel(run: Run, figures: CompareFigures) -> list[Block]:
    if not figures.panel:
        return []
    members = [Member("The panel's vote", figures.win_rate_a), *figures.panel]
    rows: list[list[Cell]] = [[each.name, _rate_cell(mirrored(each.win_rate_a), None)] for each in members]
    caption = "A panel can be worse than its best member. `bakeoff audit` tells which to trust."
    return [Table("By judge", ("Judge", _rate_of_b(run)), rows, caption, "trust")]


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
    """Only those that apply to this run."""
    items = [("Audit", audit_sentence(audit)) for audit in figures.audits]
    if figures.human:
        items += _human(run, figures.human)
    if order := figures.order:
        slots = f"{order.first_slot_wins:,} to the first shown, {order.second_slot_wins:,} to the second"
        items.append(("Orders agree", f"{interval(order.consistency)} of pairs; calls went {slots}"))
    if (length := figures.length) and length.longer_won:
        controlled = interval(length.controlled_win_rate_a.mirrored())
        items.append(("Longer answer won", f"{interval(length.longer_won)} of decided cases"))
        items.append(("Length-controlled", f"{_rate_of_b(run)} is {controlled}"))
    if (early := figures.early_stop) and early.cases_skipped:
        saved = f"after {early.cases_used:,} of {count(run.cases, 'case')}, saving about "
        saved += f"{count(early.calls_saved, 'call')}. The headline's interval allows for that"
        items.append(("Stopped early", f"{saved}; the rate itself tends to overstate the lead"))
    if figures.failed_calls and not figures.failed:
        items.append(
            ("Failed repeats", f"{figures.failed_calls:,}, in cases that had a verdict in each order")
        )
    return items


def _human(run: Run, human: HumanFigures) -> list[tuple[str, str]]:
    items = [("Agrees with people", f"{interval(human.agreement)} of {count(human.labels, 'label')}")]
    if between_people := people_against_judge(human):
        items.append(("People agree", between_people))
    if corrected := mirrored(human.corrected_win_rate_a):
        labels = count(human.random_labels, "random label")
        text = f"{_rate_of_b(run)} is {interval(corrected)}, from {labels}"
    else:
        text = (
            "needs randomly drawn labels: label in the viewer, or vouch for the column with --labels-random"
        )
    items.append(("Human-corrected", text))
    if left_out := labels_left_out(human):
        items.append(("Labels left out", " ".join(left_out)))
    return items
