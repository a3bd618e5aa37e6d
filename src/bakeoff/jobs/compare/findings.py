"""A comparison's summary, in words and tables."""

from collections.abc import Iterable, Mapping
from typing import Any

from bakeoff.core.text import count
from bakeoff.display.blocks import Bar, Block, Cell, Facts, Headline, Histogram, Split, Table, Tone, interval
from bakeoff.jobs import common_blocks
from bakeoff.jobs.gate import gate_headline
from bakeoff.jobs.tallies import mirrored, winner_of
from bakeoff.jobs.trust import audit_sentence
from bakeoff.stats.length import LOW_OVERLAP

Summary = Mapping[str, Any]

MOST_TAGS = 20
_DEFAULT_NAMES = {"a", "b", "response", "response_a", "response_b"}


def side_name(summary: Summary, side: str) -> str:
    name = summary["systems"][side]
    plain = name.strip().lower().replace(" ", "_").replace("-", "_") in _DEFAULT_NAMES
    return side.upper() if plain else f"{side.upper()} ({name})"


def headline(summary: Summary) -> Headline:
    if not summary["judged"]:
        return Headline("No verdict: no case was judged.", tone="bad")
    winner = summary["winner"]
    side = winner or ("a" if summary["win_rate_a"]["value"] > 0.5 else "b")
    rate = summary[f"win_rate_{side}"]
    detail = (
        f"{side.upper()}'s win rate is {rate['value']:.1%} "
        f"(95% interval {rate['low']:.1%} to {rate['high']:.1%}) "
        f"over {count(summary['judged'], 'judged case')}, with ties counted as half."
    )
    so_far = "" if summary["complete"] else "So far, "
    if winner:
        loser = "b" if winner == "a" else "a"
        text = f"{so_far}{side_name(summary, winner)} is better than {side_name(summary, loser)}."
        return Headline(text, detail, winner)
    if more := summary["cases_to_decide"]:
        detail += f" At this rate, about {count(int(float(f'{more:.2g}')), 'more case')} would decide it."
    close = "So far, too close" if so_far else "Too close"
    return Headline(
        f"{close} to call between {side_name(summary, 'a')} and {side_name(summary, 'b')}.", detail
    )


def cautions(summary: Summary) -> list[str]:
    """What should shake a reader's trust in the headline."""
    found = []
    winner, length, order = summary["winner"], summary["length"], summary["order"]
    if summary["failed"] and (possible := summary["possible_win_rate_a"]):
        found.append(
            f"{count(summary['failed'], 'case')} failed. Over all {summary['judged'] + summary['failed']:,}, "
            f"A's win rate could be anywhere from {possible['low']:.1%} to {possible['high']:.1%}, "
            f"and B's from {1 - possible['high']:.1%} to {1 - possible['low']:.1%}."
        )
    if winner and winner_of(length["controlled_win_rate_a"]) != winner and _length_helped(summary):
        found.append(f"{winner.upper()}'s win vanishes once length is accounted for.")
    if length and summary["judged"] >= 10 and length["overlap"] < LOW_OVERLAP:
        found.append("The two sides' lengths barely overlap, so quality cannot be told apart from length.")
    if order and (slot := winner_of(order["first_slot_rate"])):
        found.append(
            f"The judge favours the response that it sees {'first' if slot == 'a' else 'second'}. "
            "Asking both orders cancels that, but turns close cases into ties."
        )
    if summary["cut"]:
        found.append(
            f"In {count(summary['cut'], 'case')}, the protocol cut a response to fit the judge's window."
        )
    corrected = summary["human"] and winner_of(summary["human"]["corrected_win_rate_a"])
    if corrected and corrected != winner:
        found.append(f"Corrected by the human labels, {corrected.upper()} is the better one.")
    return found


def _length_helped(summary: Summary) -> bool:
    """The controlled interval is wider, which alone can lose a win that owes nothing to length."""
    raw, controlled = summary["win_rate_a"]["value"], summary["length"]["controlled_win_rate_a"]["value"]
    return bool((raw - controlled if raw > 0.5 else controlled - raw) > 0.005)


def findings(summary: Summary, scores: Iterable[float | None], why: Iterable[Block] = ()) -> list[Block]:
    blocks: list[Block] = [headline(summary)]
    if summary["judged"]:
        blocks.append(_split(summary))
    if summary["gate"]:
        blocks.append(gate_headline(summary["gate"], "B's win rate"))
    if summary["judged"]:
        blocks += [*_tags(summary), *why, *_panel(summary), _histogram(scores)]
        blocks.append(Facts("Checks", checks(summary)))
    return blocks + common_blocks.failures(summary["failures"], summary["failure_examples"])


def _split(summary: Summary) -> Split:
    parts = [
        Bar("A wins", summary["wins_a"], "a"),
        Bar("Ties", summary["ties"]),
        Bar("B wins", summary["wins_b"], "b"),
    ]
    return Split([*parts, Bar("Failed", summary["failed"], "bad")] if summary["failed"] else parts)


def _rate_b(win_rate_a: Summary | None, winner: Tone | None) -> Cell:
    return interval(mirrored(win_rate_a), mark=0.5, tone=winner or "neutral")


def _tags(summary: Summary) -> list[Block]:
    tags = summary["tags"]
    rows: list[list[Cell]] = [
        [
            *(tag["name"], tag["wins_a"], tag["ties"], tag["wins_b"]),
            _rate_b(tag["win_rate_a"], tag["winner"]),
            (tag["winner"] or "").upper(),
        ]
        for tag in tags[:MOST_TAGS]
    ]
    caption = "A tag has a winner only if its lead holds after correcting for the number of tags."
    if len(tags) > MOST_TAGS:
        caption += f" These are the largest of {len(tags):,}; --json has them all."
    columns = ("Tag", "A wins", "Ties", "B wins", "B's win rate", "Winner")
    return [Table("By tag", columns, rows, caption)] if rows else []


def _panel(summary: Summary) -> list[Block]:
    if not summary["panel"]:
        return []
    members = [{"name": "The panel's vote", "win_rate_a": summary["win_rate_a"]}, *summary["panel"]]
    rows: list[list[Cell]] = [[each["name"], _rate_b(each["win_rate_a"], None)] for each in members]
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


def checks(summary: Summary) -> list[tuple[str, str]]:
    order, length, human, early = (summary[key] for key in ("order", "length", "human", "early_stop"))
    items = []
    if order:
        slots = (
            f"first {order['first_slot_wins']:,}, second {order['second_slot_wins']:,}, tie {order['ties']:,}"
        )
        items.append(("Orders agree", f"{interval(order['consistency'])} of pairs"))
        items.append(("Wins by position", slots))
    else:
        items.append(("Order", "not swapped: the verdicts are order-free, or were imported as they stand"))
    if length["longer_won"]:
        items.append(("Longer answer won", f"{interval(length['longer_won'])} of decided cases"))
    items.append(
        ("Length-controlled", f"B's win rate is {interval(mirrored(length['controlled_win_rate_a']))}")
    )
    items += [("Audit", audit_sentence(audit)) for audit in summary["audits"]]
    if human:
        items += _human(human)
    if early and early["cases_skipped"]:
        saved = f"after {early['cases_used']:,} of {count(summary['cases'], 'case')}, saving about "
        saved += f"{count(early['calls_saved'], 'call')}. The headline's interval allows for that"
        items.append(("Stopped early", f"{saved}; the rate itself tends to overstate the lead"))
    if summary["failed_calls"] and not summary["failed"]:
        items.append(
            ("Failed repeats", f"{summary['failed_calls']:,}, in cases that had a verdict in each order")
        )
    return items


def _human(human: Summary) -> list[tuple[str, str]]:
    agreement = f"{interval(human['agreement'])} of {count(human['labels'], 'label')}"
    if corrected := mirrored(human["corrected_win_rate_a"]):
        text = f"B's win rate is {interval(corrected)}, from {count(human['random_labels'], 'random label')}"
    else:
        text = (
            "needs randomly drawn labels: label in the viewer, or vouch for the column with --labels-random"
        )
    return [("Agrees with people", agreement), ("Human-corrected", text)]
