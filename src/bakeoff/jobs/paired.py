"""Two systems' values on the same cases: their difference, the worst regressions, and the gate."""

import heapq
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Headline, Table, Tone, interval
from bakeoff.jobs.gate import Gate, gate_headline
from bakeoff.jobs.tallies import as_numbers
from bakeoff.judges.metrics.base import Better, Scale
from bakeoff.stats.intervals import paired_difference

Json = dict[str, Any]
Values = Sequence[float | None]

MOST_REGRESSIONS = 5
VERDICTS = {"a": "B is worse", "b": "B is better", None: "too close to call"}
_ROUNDING = 1e-9


def paired(
    a: Values,
    b: Values,
    *,
    bounds: tuple[float, float] | None,
    gate: Gate | None = None,
    better: Better = "higher",
    ids: Sequence[str] | None = None,
) -> Json:
    """B against A, from one value a case in each list; None is a failure.

    `difference` is b - a. `gain` is the same where higher is better, and otherwise turned so that above zero
    is good for B; the winner, the regressions and the gate go by it. A regression's `position` is its index.
    """
    scale = Scale(bounds, better)
    both = [
        (place, x, y)
        for place, (x, y) in enumerate(zip(a, b, strict=True))
        if x is not None and y is not None
    ]
    gains = {place: scale.merit(y) - scale.merit(x) for place, x, y in both}
    worse = [place for place, gain in gains.items() if gain < -_ROUNDING]
    improved = sum(gain > _ROUNDING for gain in gains.values())
    merits_a, merits_b = ([None if v is None else scale.merit(v) for v in side] for side in (a, b))
    gain = _difference(merits_a, merits_b, scale.merit_bounds) if both else None
    decision = None
    if gate:
        limits = scale.merit_bounds
        if limits and both:
            worst, best = limits
            filled_a = [best if merit is None else merit for merit in merits_a]
            cautious: Json | None = _difference(
                filled_a, [worst if merit is None else merit for merit in merits_b], limits
            )
        else:  # With no worst value, one failure could hide any loss.
            cautious = gain if len(both) == len(a) else None
        # With no scale to take a fraction of, the margin is a fraction of A's mean.
        span = limits[1] - limits[0] if limits else abs(fmean([x for _, x, _ in both] or [0]))
        decision = gate.decide(gain, cautious, even=0, span=span)
    return {
        "difference": _difference(a, b, bounds) if both and better != "higher" else gain,
        "gain": gain,
        "winner": winner_of(gain),
        "improved": improved,
        "regressed": len(worse),
        "unchanged": len(both) - improved - len(worse),
        "unpaired": len(a) - len(both),
        "regressions": [
            {"position": place, "id": ids[place] if ids else str(place + 1), "a": a[place], "b": b[place]}
            for place in heapq.nsmallest(MOST_REGRESSIONS, worse, key=gains.__getitem__)
        ],
        "gate": decision,
    }


def _difference(a: Values, b: Values, bounds: tuple[float, float] | None) -> Json:
    return paired_difference(as_numbers(a), as_numbers(b), bounds=bounds).to_dict()


def winner_of(gain: Mapping[str, Any] | None) -> Tone | None:
    if gain is None or gain["low"] <= 0 <= gain["high"]:
        return None
    return "b" if gain["low"] > 0 else "a"


def joint_gate(gates: Sequence[Mapping[str, Any]]) -> Json:
    """One gate from several, all of which must pass. That needs no correction for their number."""
    ranks = ("worse", "not_enough_evidence", "passed")
    return dict(min(gates, key=lambda gate: ranks.index(gate["outcome"])))


def difference_cell(pair: Mapping[str, Any], style: str) -> Cell:
    """`style` formats one value, such as `.1%` or `.2f`."""
    difference = pair["difference"]
    reach = (difference and 1.2 * max(-difference["low"], difference["high"])) or 1
    return interval(
        difference, style=f"+{style}", axis=(-reach, reach), mark=0, tone=pair["winner"] or "neutral"
    )


def paired_gate_headline(gate: Mapping[str, Any], name: str, style: str) -> Headline:
    headline = gate_headline(gate, f"B's gain in {name}", f"+{style}")
    if gate["outcome"] != "incomplete" and not gate["tested"]:
        why = "Some cases failed, and this figure has no worst value to count them as."
        return Headline(headline.text, f"{headline.detail} {why}", headline.tone)
    return headline


def regressions_table(pair: Mapping[str, Any], name: str, style: str) -> list[Block]:
    rows: list[list[Cell]] = [
        [each["id"], f"{each['a']:{style}}", f"{each['b']:{style}}"] for each in pair["regressions"]
    ]
    caption = (
        f"B is worse on {count(pair['regressed'], 'case')}, better on {pair['improved']:,} "
        f"and level on {pair['unchanged']:,}."
    )
    return [Table(f"Worst regressions in {name}", ("Case", "A", "B"), rows, caption)] if rows else []


def paired_blocks(pair: Mapping[str, Any], name: str, title: str, style: str = ".1%") -> list[Block]:
    """All that there is to show of one `paired` result, such as that of `accuracy`."""
    row = [name, difference_cell(pair, style), VERDICTS[pair["winner"]] if pair["difference"] else ""]
    blocks: list[Block] = [Table(title, ("Figure", "B − A", "Verdict"), [row])]
    if pair["gate"]:
        blocks.append(paired_gate_headline(pair["gate"], name, style))
    return blocks + regressions_table(pair, name, style)
