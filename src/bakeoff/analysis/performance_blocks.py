"""Speed and cost, as a table and as a gate's headline."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from bakeoff.analysis.gate import GateDecision, gate_headline
from bakeoff.analysis.performance import PERCENTILES, Percentile, Performance
from bakeoff.display.blocks import Block, Headline, Table
from bakeoff.display.plain import dollars
from bakeoff.stats.quantiles import cases_to_bound

_UNKNOWN = "unknown"
_NOTICEABLE = 0.01
"""Seconds. A brief summary leaves out a table that has nothing but shorter times."""
_WORDS = {
    "seconds.median": "B's median time in seconds",
    "seconds.p95": "B's 95th percentile time in seconds",
    "seconds.mean": "B's mean time in seconds",
    "tokens.mean": "B's mean number of tokens",
    "cost.mean": "B's mean cost in dollars",
    "steps.mean": "B's mean number of steps",
    "tool_calls.mean": "B's mean number of tool calls",
    "tool_errors.mean": "B's mean number of tool errors",
}


def performance_blocks(systems: Mapping[str, Performance | None]) -> list[Block]:
    """A table with a column for each system, headed by its key. Nothing, where nothing is known."""
    known = [each for each in systems.values() if each]
    times: dict[str, Callable[[Performance], str | None]] = {
        "Median seconds": lambda each: _seconds(each.seconds.median) if each.seconds else None,
        "95th percentile seconds": lambda each: _seconds(each.seconds.p95) if each.seconds else None,
    }
    lines = times | {
        "Tokens in, out": lambda x: f"{x.tokens.input:,}, {x.tokens.output:,}" if x.tokens else None,
        "Cost": lambda each: None if each.cost is None else dollars(each.cost),
    }
    if any(each.steps > each.responses or each.tool_calls for each in known):
        lines["Steps"] = lambda each: _total_and_mean(each.steps, each)
    if any(each.tool_calls for each in known):
        lines["Tool calls"] = lambda each: _total_and_mean(each.tool_calls, each)
        lines["Tool errors"] = lambda each: _total_and_mean(each.tool_errors, each)
    rows = [
        [label, *((each and cell(each)) or _UNKNOWN for each in systems.values())]
        for label, cell in lines.items()
        if any(map(cell, known))
    ]
    if not rows:
        return []
    only_times = all(label in times for label, *_ in rows)
    is_idle = only_times and all(x.seconds.p95.value < _NOTICEABLE for x in known if x.seconds)
    rows.append(["Responses", *(f"{each.responses:,}" if each else _UNKNOWN for each in systems.values())])
    caption = "The systems' own, without the judge's. A stored reply counts as when it was first made."
    brief = 0 if is_idle else None
    return [Table("What the responses took", ("", *systems), rows, caption, part="cost", brief=brief)]


def _seconds(figure: Percentile) -> str:
    style = ".3f" if figure.value < 0.1 else ".2f"
    top = "or more" if figure.high is None else f"to {figure.high:{style}}"
    return f"{figure.value:{style}} ({figure.low:{style}} {top})"


def _total_and_mean(total: int, figures: Performance) -> str:
    return f"{total:,} ({total / figures.responses:.1f} each)"


def performance_gate_headline(gate: GateDecision) -> Headline:
    name = gate.name or ""
    headline = gate_headline(gate, _WORDS[name], ".4g")
    if gate.outcome != "not_enough_evidence" or gate.tested:
        return headline
    if name in PERCENTILES:
        why = (
            f"Its interval has no top: that takes {cases_to_bound(PERCENTILES[name])} independent cases with "
            "a measured time, and more if any have none."
        )
    else:
        why = "Some cases have no such figure, and there is no worst value to count them as."
    return replace(headline, detail=f"{headline.detail} {why}")
