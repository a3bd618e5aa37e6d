"""Small steps from rows' facts to a summary's figures, shared by the jobs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from bakeoff.core import Failure
from bakeoff.core.text import shorten
from bakeoff.stats import win_rate


def failure_fact(failure: Failure | None) -> list[str] | None:
    """A failure as a row's facts hold it: its cause and message."""
    return failure and [failure.cause.value, shorten(failure.message, 400)]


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
