"""A paired difference, in words and tables."""

from bakeoff.analysis.gate import Gate, GateDecision, gate_headline
from bakeoff.analysis.paired import Paired
from bakeoff.core.text import count
from bakeoff.display.blocks import Block, CaseLink, Cell, Headline, Table, interval

_VERDICTS = {"a": "B is worse", "b": "B is better", None: "too close to call"}


def difference_cell(pair: Paired, style: str) -> Cell:
    """`style` formats one value, such as `.1%` or `.2f`."""
    difference = pair.difference
    reach = 1.2 * max(-difference.low, difference.high) if difference else 0
    axis = (-reach, reach) if reach else (-1, 1)
    return interval(difference, style=f"+{style}", axis=axis, mark=0, tone=pair.winner or "neutral")


def verdict_cell(pair: Paired, direction: str = "") -> str:
    if not pair.gain:
        return ""
    return _VERDICTS[pair.winner] + (direction if pair.winner else "")


def paired_gate_headline(gate: GateDecision, name: str, style: str, direction: str = "") -> Headline:
    if Gate.parse(gate.rule).bound:
        headline = gate_headline(gate, f"B's {name}", style)
    else:
        headline = gate_headline(gate, f"B's gain in {name}{direction}", f"+{style}")
    if gate.outcome != "incomplete" and not gate.tested:
        why = "Some cases failed, and this figure has no worst value to count them as."
        return Headline(headline.text, f"{headline.detail} {why}", headline.tone)
    return headline


def regressions_table(pair: Paired, name: str, style: str) -> list[Block]:
    rows: list[list[Cell]] = [
        [CaseLink(x.id, x.position), f"{x.a:{style}}", f"{x.b:{style}}"] for x in pair.regressions
    ]
    caption = (
        f"B is worse on {count(pair.regressed, 'case')}, better on {pair.improved:,} "
        f"and level on {pair.unchanged:,}."
    )
    return [Table(f"Worst regressions in {name}", ("Case", "A", "B"), rows, caption)] if rows else []


def paired_blocks(pair: Paired, name: str, title: str, style: str = ".1%") -> list[Block]:
    """All that there is to show of one difference, such as that in accuracy."""
    row = [name, difference_cell(pair, style), verdict_cell(pair)]
    return [Table(title, ("Figure", "B − A", "Verdict"), [row]), *regressions_table(pair, name, style)]
