"""What each system's responses took: time, tokens, dollars, steps and tool calls. The judge is left out."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bakeoff.analysis.gate import Gate, GateDecision
from bakeoff.analysis.groups import Groups, group_means
from bakeoff.core import Estimate, Response
from bakeoff.stats.intervals import mean
from bakeoff.stats.quantiles import quantile


@dataclass(frozen=True, slots=True)
class Effort:
    """What one response took, for a job to store in its facts. None is unknown."""

    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    steps: int = 1
    """The assistant's turns."""
    tool_calls: int = 0
    tool_errors: int = 0


Efforts = Sequence[Effort | None]
"""One system's, row by row. None where it gave no response, or bare text from a column."""


@dataclass(frozen=True, slots=True)
class Percentile:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float | None
    """None where there are too few cases to set a limit."""
    n: int
    """The independent cases used."""


@dataclass(frozen=True, slots=True)
class Seconds:
    median: Percentile
    p95: Percentile


@dataclass(frozen=True, slots=True)
class TokenTotals:
    input: int
    output: int


@dataclass(frozen=True, slots=True)
class Performance:
    """One system's figures. All but `seconds` are totals over its responses, or None if any is unknown."""

    responses: int
    seconds: Seconds | None
    tokens: TokenTotals | None
    cost: float | None
    """US dollars, as first paid."""
    steps: int
    tool_calls: int
    tool_errors: int


def _tokens(effort: Effort) -> int | None:
    if effort.input_tokens is None or effort.output_tokens is None:
        return None
    return effort.input_tokens + effort.output_tokens


PERCENTILES = {"seconds.median": 0.5, "seconds.p95": 0.95}
_MEANS: Mapping[str, Callable[[Effort], float | None]] = {
    "seconds.mean": lambda effort: effort.seconds,
    "tokens.mean": _tokens,
    "cost.mean": lambda effort: effort.cost,
    "steps.mean": lambda effort: effort.steps,
    "tool_calls.mean": lambda effort: effort.tool_calls,
    "tool_errors.mean": lambda effort: effort.tool_errors,
}
BOUNDED_NAMES = (*PERCENTILES, *_MEANS)
"""The figures that a gate can bound."""


def effort_of(response: Response | None) -> Effort | None:
    if response is None:
        return None
    measured = (response.seconds, response.input_tokens, response.output_tokens, response.cost)
    if not response.messages and all(each is None for each in measured):
        return None
    return Effort(
        *measured,
        steps=max(1, sum(turn.role == "assistant" for turn in response.messages)),
        tool_calls=sum(len(turn.tool_calls) for turn in response.messages),
        tool_errors=sum(turn.is_error for turn in response.messages),
    )


def performance_of(efforts: Efforts, groups: Groups) -> Performance | None:
    """None where nothing is known of any response."""
    known = [each for each in efforts if each]
    if not known:
        return None
    seconds = None
    if any(each.seconds is not None for each in known):
        times = [each.seconds if each else None for each in efforts]
        seconds = Seconds(*(_percentile(quantile(times, share, groups)) for share in PERCENTILES.values()))
    sent, written = _total(x.input_tokens for x in known), _total(x.output_tokens for x in known)
    return Performance(
        responses=len(known),
        seconds=seconds,
        tokens=None if sent is None or written is None else TokenTotals(int(sent), int(written)),
        cost=_total(each.cost for each in known),
        steps=sum(each.steps for each in known),
        tool_calls=sum(each.tool_calls for each in known),
        tool_errors=sum(each.tool_errors for each in known),
    )


def _percentile(estimate: Estimate) -> Percentile:
    high = estimate.high if math.isfinite(estimate.high) else None
    return Percentile(estimate.value, estimate.low, high, estimate.n)


def _total(values: Iterable[float | None]) -> float | None:
    listed = list(values)
    return None if None in listed else math.fsum(filter(None, listed))


def is_performance_gate(gate: Gate) -> bool:
    return gate.bound is not None and any(map(gate.is_about, BOUNDED_NAMES))


def decide_performance(gate: Gate, efforts: Efforts, groups: Groups) -> GateDecision:
    """Hold B's figure against the bound. A case with no figure, such as a timeout, counts against B."""
    name = next(filter(gate.is_about, BOUNDED_NAMES))
    read = _MEANS.get(name, _MEANS["seconds.mean"])
    values = [read(each) if each else None for each in efforts]
    if all(value is None for value in values):
        return gate.decide(None, None, name=name)
    worst = 0.0 if gate.bound and gate.bound.is_floor else math.inf
    observed = _estimate(name, values, groups)
    cautious = _estimate(name, [worst if value is None else value for value in values], groups)
    if cautious and not math.isfinite(cautious.high):
        cautious = None
    return gate.decide(observed, cautious, name=name)


def _estimate(name: str, values: Sequence[float | None], groups: Groups) -> Estimate | None:
    if name in PERCENTILES:
        return quantile(values, PERCENTILES[name], groups)
    if math.inf in values:
        return None
    estimate = mean([math.nan if x is None else x for x in group_means(values, groups)], bounds=None)
    if name == "cost.mean" and not estimate.value:  # a model that is free, not a sample that happened to be
        return replace(estimate, low=0.0, high=0.0)
    return replace(estimate, low=max(0.0, estimate.low))
