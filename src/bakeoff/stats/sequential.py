"""A test that may be looked at after every case: Waudby-Smith and Ramdas's betting test.

Gamblers bet fixed shares of their money on each side. If the systems are equal the game is fair, and by
Ville's inequality one side's money ever grows 2/alpha times with a chance of at most alpha/2. This is the
with-replacement form: its verdict is about the systems, not only about the cases in the file.
"""

import math
from collections import Counter
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bakeoff.core import Estimate, InputError
from bakeoff.stats.arrays import UNIT, Floats, check_alpha, complete, numbers
from bakeoff.stats.intervals import as_trials

Winner = Literal["a", "b"]

# The best stake is about twice the lead over 50%. The four smallest hold a tenth of the money: without
# them a lead of one point would never be found, however many cases there were.
_STAKES = np.array([0.003, 0.006, 0.0125, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8])
_SHARES = np.array([0.025] * 4 + [0.15] * 6)
_SIDES = np.stack([_STAKES, -_STAKES])
_MOST_CASES = 10**9
_MOST_LOG_WEALTH = 100  # far past any goal, and far from overflow
_TINY = 1e-12


class SequentialTest:
    """Names a false winner between equal systems with a chance of at most `alpha`, whenever you stop.

    Feed it outcomes in a random order that was fixed beforehand, not in order of arrival.
    """

    def __init__(self, alpha: float = 0.05) -> None:
        check_alpha(alpha)
        self._goal = 2 / alpha
        self._log_wealth = np.zeros_like(_SIDES)
        self._seen: Counter[float] = Counter()
        self._left_out = 0
        self._winner: Winner | None = None

    def update(self, outcome: float | None) -> Winner | None:
        """Take one outcome (1 where A wins, NaN for a failure) and return the winner, if there is one.

        The test ends at its decision: later outcomes change neither the winner nor the estimate.
        """
        if not (isinstance(outcome, float | int) and 0 <= outcome <= 1):
            outcome = float(numbers(np.array([outcome]), "An outcome", UNIT)[0])
        if self._winner is not None:
            return self._winner
        if math.isnan(outcome):
            self._left_out += 1
            return None
        self._seen[float(outcome)] += 1
        self._log_wealth += np.log1p(_SIDES * (2 * outcome - 1))
        on_a, on_b = np.exp(self._log_wealth) @ _SHARES
        if max(on_a, on_b) > self._goal:
            self._winner = "a" if on_a > on_b else "b"
        return self._winner

    def estimate(self) -> Estimate:
        """A's win rate, with an interval that holds at any stop and excludes 50% just when one side has won.

        After a decision the value itself tends to overstate the lead.
        """
        if not self._seen:
            raise InputError("There is no data: the test has not had an outcome yet.")
        values, counts = np.array(list(self._seen.items())).T
        low = _lower_limit(values, counts, self._goal, above_half=self._winner == "a")
        high = 1 - _lower_limit(1 - values, counts, self._goal, above_half=self._winner == "b")
        rate = float(np.average(values, weights=counts))
        return Estimate(rate, low, high, "anytime-valid betting", self._seen.total(), self._left_out)


class Bets:
    """The same bets against any rate. They go on after a decision, so several can be watched together."""

    def __init__(self, rate: float = 0.5, alpha: float = 0.05) -> None:
        self._rate = min(max(rate, _TINY), 1 - _TINY)
        self._goal = 2 / alpha
        self._log_wealth = np.zeros_like(_SIDES)

    def add(self, outcome: float) -> None:
        gains = [outcome / self._rate - 1, (1 - outcome) / (1 - self._rate) - 1]
        self._log_wealth += np.log1p(np.outer(gains, _STAKES))

    @property
    def side(self) -> int:
        """1 where `anytime_rate` of the outcomes so far lies wholly above the rate, -1 below, or 0."""
        above, below = np.exp(np.minimum(self._log_wealth, _MOST_LOG_WEALTH)) @ _SHARES
        return int(above > self._goal) - int(below > self._goal)


def anytime_rate(outcomes: ArrayLike, alpha: float = 0.05) -> Estimate:
    """The mean of outcomes in [0, 1], with an interval that holds whatever rule chose where to stop."""
    given = numbers(outcomes, "outcomes", UNIT)
    used = given[complete(outcomes=given)]
    values, counts = np.unique(used, return_counts=True)

    def lower_limit(values: Floats) -> float:
        above_half = _rich(_log_growth(values, 0.5) @ counts, 2 / alpha)
        return _lower_limit(values, counts.astype(float), 2 / alpha, above_half=above_half)

    rate = float(used.mean())
    low, high = min(lower_limit(values), rate), max(1 - lower_limit(1 - values), rate)
    return Estimate(rate, low, high, "anytime-valid betting", len(used), len(given) - len(used))


def cases_to_decide(outcomes: ArrayLike, *, sequential: bool = False, alpha: float = 0.05) -> int | None:
    """About how many more cases would give a winner, if they went just like these.

    For the interval of `win_rate`, or with `sequential` for a `SequentialTest`. 0 if these are enough;
    None if neither side leads, or by too little ever to tell. It is a rough guide: the lead so far is noisy.
    """
    check_alpha(alpha)
    given = numbers(outcomes, "outcomes", UNIT)
    used = given[complete(outcomes=given)]
    n, rate, variance = len(used), float(used.mean()), float(used.var())
    if sequential:
        growth = _log_growth(used if rate > 0.5 else 1 - used, 0.5).mean(axis=1)
        total = _first(lambda size: _rich(size * growth, 2 / alpha), n)
    else:
        total = _first(lambda size: as_trials(rate, variance, size, alpha).p_value() < alpha, n)
    return None if total is None else total - n


def _log_growth(outcomes: Floats, rate: float) -> Floats:
    """By stake and outcome, for bets that the win rate is above `rate`."""
    return np.asarray(np.log1p(np.outer(_STAKES, outcomes / rate - 1)))


def _rich(log_wealth: Floats, goal: float) -> bool:
    return bool(np.logaddexp.reduce(log_wealth + np.log(_SHARES)) > math.log(goal))


def _lower_limit(values: Floats, counts: Floats, goal: float, *, above_half: bool) -> float:
    """The highest win rate that the bets rule out. Wealth falls as that rate rises, so bisect."""
    low, high = (0.5, 1.0) if above_half else (0.0, 0.5)
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if _rich(_log_growth(values, middle) @ counts, goal) else (low, middle)
    return high if above_half else low


def _first(enough: Callable[[int], bool], start: int) -> int | None:
    """The smallest number of cases from `start` on that is enough."""
    too_few, size = start - 1, start
    while not enough(size):
        if size > _MOST_CASES:
            return None
        too_few, size = size, 2 * size
    while size - too_few > 1:
        middle = (too_few + size) // 2
        too_few, size = (too_few, middle) if enough(middle) else (middle, size)
    return size
