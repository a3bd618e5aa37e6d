"""Small steps from rows' facts to a summary's figures. The types' fields are keys of `--json`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bakeoff.analysis.groups import Groups, group_means
from bakeoff.core import Cause, Estimate, Failure
from bakeoff.stats import win_rate

Side = Literal["a", "b"]

NOT_REACHED = Failure(Cause.NOT_RUN, "The run did not get this far.")
"""The failure of a case that has no row."""


def count_causes(failures: Iterable[Failure | None]) -> dict[str, int]:
    """Commonest first."""
    return dict(Counter(each.cause.value for each in failures if each).most_common())


def first_messages(failures: Iterable[Failure | None]) -> dict[str, str]:
    """By cause."""
    messages: dict[str, str] = {}
    for each in filter(None, failures):
        messages.setdefault(each.cause.value, each.message)
    return messages


def rate(outcomes: Iterable[float | None], groups: Groups | None = None) -> Estimate | None:
    """The mean of outcomes in [0, 1], with each group counted once. None is left out."""
    values = as_numbers(outcomes if groups is None else group_means(outcomes, groups))
    return win_rate(values) if any(value == value for value in values) else None


def as_numbers(outcomes: Iterable[float | None]) -> list[float]:
    return [float("nan") if outcome is None else outcome for outcome in outcomes]


def mirrored(estimate: Estimate | None) -> Estimate | None:
    """B's rate from A's."""
    return estimate and estimate.mirrored()


@dataclass(frozen=True, kw_only=True)
class Tally:
    judged: int
    failed: int
    wins_a: int
    wins_b: int
    ties: int


def tally_outcomes(outcomes: Sequence[float | None]) -> Tally:
    counts = Counter(outcomes)
    failed = counts[None]
    return Tally(
        judged=len(outcomes) - failed, failed=failed, wins_a=counts[1.0], wins_b=counts[0.0], ties=counts[0.5]
    )


def winner_by_rate_of_a(win_rate_a: Estimate | None) -> Side | None:
    if win_rate_a is None or win_rate_a.low <= 0.5 <= win_rate_a.high:
        return None
    return "a" if win_rate_a.low > 0.5 else "b"


def winner_by_gain_of_b(gain: Estimate | None) -> Side | None:
    if gain is None or gain.low <= 0 <= gain.high:
        return None
    return "b" if gain.low > 0 else "a"


@dataclass(frozen=True, slots=True)
class OrderFigures:
    pairs: int
    consistent: int
    consistency: Estimate | None
    first_slot_wins: int
    second_slot_wins: int
    ties: int
    first_slot_rate: Estimate | None


def order_figures(
    cases: Sequence[Sequence[tuple[int, int]]], groups: Groups | None = None
) -> OrderFigures | None:
    """Each case has, for each judge, who won with A first and with B first: 1 for A, -1 for B, or 0."""
    if not cases:
        return None
    pairs = [pair for case in cases for pair in case]
    slots = Counter(slot for a_first, b_first in pairs for slot in (a_first, -b_first))
    agreeing = (sum(one == other for one, other in case) / len(case) for case in cases)
    to_first = (0.5 + sum(one - other for one, other in case) / (4 * len(case)) for case in cases)
    return OrderFigures(
        pairs=len(pairs),
        consistent=sum(a_first == b_first for a_first, b_first in pairs),
        consistency=rate(agreeing, groups),
        first_slot_wins=slots[1],
        second_slot_wins=slots[-1],
        ties=slots[0],
        first_slot_rate=rate(to_first, groups),
    )
