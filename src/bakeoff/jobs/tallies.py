"""Small steps from rows' facts to a summary's figures, shared by the jobs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bakeoff.core import Failure
from bakeoff.core.text import shorten
from bakeoff.stats import win_rate

NOT_REACHED = ("not_run", "The run did not get this far.")
"""The failure fact of a case that has no row."""


def failure_fact(failure: Failure | None) -> list[str] | None:
    """A failure as a row's facts hold it: its cause and message."""
    return [failure.cause.value, shorten(failure.message, 400)] if failure else None


def tally_failures(facts: Iterable[Sequence[str] | None]) -> dict[str, Any]:
    """The summary keys `failures` (a count by cause, commonest first) and `failure_examples`."""
    causes: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for cause, message in filter(None, facts):
        causes[cause] += 1
        examples.setdefault(cause, message)
    return {"failures": dict(causes.most_common()), "failure_examples": examples}


def rate(outcomes: Iterable[float | None]) -> dict[str, Any] | None:
    """The mean of outcomes in [0, 1] as a JSON estimate. None is left out; with nothing else, so is this."""
    values = as_numbers(outcomes)
    return win_rate(values).to_dict() if any(value == value for value in values) else None


def as_numbers(outcomes: Iterable[float | None]) -> list[float]:
    return [float("nan") if outcome is None else outcome for outcome in outcomes]


def tally_outcomes(outcomes: Sequence[float | None]) -> dict[str, int]:
    counts = Counter(outcomes)
    return {
        "judged": len(outcomes) - counts[None],
        "failed": counts[None],
        "wins_a": counts[1.0],
        "wins_b": counts[0.0],
        "ties": counts[0.5],
    }


def winner_of(win_rate_a: Mapping[str, Any] | None) -> str | None:
    if win_rate_a is None or win_rate_a["low"] <= 0.5 <= win_rate_a["high"]:
        return None
    return "a" if win_rate_a["low"] > 0.5 else "b"


def mirrored(estimate: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """B's rate from A's."""
    if estimate is None:
        return None
    return {
        **estimate,
        "value": 1 - estimate["value"],
        "low": 1 - estimate["high"],
        "high": 1 - estimate["low"],
    }


def order_figures(cases: Sequence[Sequence[Sequence[int]]]) -> dict[str, Any] | None:
    """Each case has, for each judge, who won with A first and with B first: 1 for A, -1 for B, or 0."""
    if not cases:
        return None
    pairs = [pair for case in cases for pair in case]
    slots = Counter(slot for a_first, b_first in pairs for slot in (a_first, -b_first))
    return {
        "pairs": len(pairs),
        "consistent": sum(a_first == b_first for a_first, b_first in pairs),
        "consistency": rate(sum(one == other for one, other in case) / len(case) for case in cases),
        "first_slot_wins": slots[1],
        "second_slot_wins": slots[-1],
        "ties": slots[0],
        "first_slot_rate": rate(
            0.5 + sum(one - other for one, other in case) / (4 * len(case)) for case in cases
        ),
    }
