"""Win rates by slice, corrected for looking at many slices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bakeoff.core import Estimate
from bakeoff.stats.arrays import UNIT, Floats, check_alpha, numbers
from bakeoff.stats.intervals import p_value, win_rate

Name = TypeVar("Name")


@dataclass(frozen=True, slots=True)
class SliceRate:
    estimate: Estimate
    """The slice's own win rate and interval, with no correction."""
    p_value: float
    """Against 50%, after Holm's correction."""
    differs: bool
    """Whether the slice differs from 50% even allowing for the number of slices."""


def slice_rates(slices: Mapping[Name, ArrayLike], *, alpha: float = 0.05) -> dict[Name, SliceRate]:
    """Each slice's win rate, in the order given. Slices may overlap; one with no outcome gets no entry."""
    check_alpha(alpha)
    given = {name: numbers(outcomes, f"outcomes of {name!r}", UNIT) for name, outcomes in slices.items()}
    judged = {name: outcomes for name, outcomes in given.items() if not np.isnan(outcomes).all()}
    adjusted = holm([p_value(outcomes, alpha=alpha) for outcomes in judged.values()])
    return {
        name: SliceRate(win_rate(outcomes, alpha=alpha), float(p), bool(p < alpha))
        for (name, outcomes), p in zip(judged.items(), adjusted, strict=True)
    }


def holm(p_values: ArrayLike) -> Floats:
    """Holm's adjusted p-values, in the order given; valid however the tests depend on each other.

    A NaN stays NaN and does not count as a test.
    """
    adjusted = numbers(p_values, "p_values", UNIT)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
