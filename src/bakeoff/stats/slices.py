"""Win rates by slice, corrected for looking at many slices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bakeoff.core import Estimate
from bakeoff.stats.arrays import UNIT, Floats, check_alpha, numbers
from bakeoff.stats.intervals import p_value, win_rate

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Name = TypeVar("Name")

_SHUFFLES_AT_ONCE = 111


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


class SliceSearch:
    """Which of many slices differ from the rest of the cases, allowing for the whole search.

    Each slice has Kulldorff's likelihood ratio for two rates against one. Its p-value is the share of
    shuffles of the outcomes in which any slice does as well (Westfall and Young's max-T), so slices may
    overlap as they like. It assumes that they were chosen without a look at the outcomes.
    """

    def __init__(self, membership: "csr_array", outcomes: Floats, seed: int, shuffles: int = 999) -> None:
        """`membership` has a row for each slice, with each observation's share in it."""
        self._membership, self._outcomes = membership, outcomes
        draws, sizes = np.random.default_rng(seed), membership.sum(axis=1)[:, None]
        best = []
        for start in range(0, shuffles, _SHUFFLES_AT_ONCE):
            copies = np.tile(outcomes.astype(np.float32), (min(_SHUFFLES_AT_ONCE, shuffles - start), 1))
            sums = membership @ draws.permuted(copies, axis=1).T
            best.append(_likelihood_ratio(sums, sizes, outcomes.sum(), len(outcomes)).max(axis=0))
        self._best_by_chance = np.concatenate(best)

    def strengths(self, left: Floats) -> tuple[Floats, Floats]:
        """Each slice's ratio, and its rate less the others', with the observations weighted by `left`."""
        sizes, sums = self._membership @ left, self._membership @ (left * self._outcomes)
        count, total = float(left.sum()), float(left @ self._outcomes)
        gaps = sums / np.maximum(sizes, 1e-9) - (total - sums) / np.maximum(count - sizes, 1e-9)
        return _likelihood_ratio(sums, sizes, total, count), gaps

    def critical(self, alpha: float) -> float:
        """The ratio above which `p_value` is at most `alpha`."""
        allowed = int(alpha * (1 + len(self._best_by_chance))) - 1
        return float(np.sort(self._best_by_chance)[-1 - allowed]) + 1e-3

    def p_value(self, strength: float) -> float:
        as_strong = int((self._best_by_chance >= strength - 1e-3).sum())  # single precision blurs a tie
        return (1 + as_strong) / (1 + len(self._best_by_chance))


def _likelihood_ratio(sums: Floats, sizes: Floats, total: float, count: float) -> Floats:
    def fit(wins: Floats | float, trials: Floats | float) -> Floats:
        rate = np.clip(wins / np.maximum(trials, 1e-9), 1e-9, 1 - 1e-9, dtype=np.float64)
        return np.asarray(wins * np.log(rate) + (trials - wins) * np.log1p(-rate))

    return fit(sums, sizes) + fit(total - sums, count - sizes) - fit(total, count)
