"""The win rate that people would give, from the judge's outcomes and a few human labels."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bakeoff.core import Estimate
from bakeoff.stats.arrays import UNIT, Floats, complete, numbers
from bakeoff.stats.intervals import Trials, as_trials, t_quantile, win_rate

_FEWEST_LABELS = 10
"""With fewer, how far the judge follows the labels cannot be measured."""
_ALPHA = 0.05


def human_corrected(outcomes: ArrayLike, labels: ArrayLike) -> Estimate:
    """Prediction-powered inference (PPI++, Angelopoulos et al.): the labels' mean, steadied by the judge.

    `labels` is on the scale of `outcomes`, with NaN where a case has none. The labelled cases must be a
    random sample. With under ten labels, or none missing, this is the labels' own win rate. `n` counts the
    cases that have an outcome; one that has none is left out even if it is labelled.
    """
    given, labelled = numbers(outcomes, "outcomes", UNIT), numbers(labels, "labels", UNIT)
    both = complete(outcomes=given, labels=labelled)
    human, judge, rest = labelled[both], given[both], given[~both & ~np.isnan(given)]
    n = len(human) + len(rest)
    if len(human) < _FEWEST_LABELS or not len(rest):
        method = f"{len(human)} human label{'s' * (len(human) > 1)} alone"
        return replace(win_rate(human), method=method, n=n, left_out=len(given) - n)
    trust = _trust(human, judge, rest)
    value = float(np.clip(human.mean() + trust * (rest.mean() - judge.mean()), 0, 1))
    alone = as_trials(float(human.mean()), float(human.var()), len(human), _ALPHA)
    low, high = Trials(value, alone.size * _gain(human, judge, rest, trust)).limits(_ALPHA)
    return Estimate(value, low, high, f"PPI++ with {len(human)} human labels", n, len(given) - n)


def _trust(human: Floats, judge: Floats, rest: Floats) -> float:
    """PPI++'s lambda: the weight on the judge that makes the variance least, from 0 to 1."""
    variance = np.concatenate([judge, rest]).var(ddof=1)
    if variance < 1e-12:
        return 0.0
    covariance = np.cov(human, judge, ddof=0)[0, 1]
    return float(np.clip(covariance / (variance * (1 + len(human) / len(rest))), 0, 1))


def _gain(human: Floats, judge: Floats, rest: Floats, trust: float) -> float:
    """How many times smaller the variance is than with the labels alone.

    A few labels may show none of the judge's errors, so half a case is added for each combination of
    winners, and the judge's part pays Student's t for having been estimated.
    """
    n = len(human)
    weights = np.append(np.ones(n), [0.5] * 4)
    human, judge = np.append(human, [0, 0, 1, 1]), np.append(judge, [0, 1, 0, 1])
    alone = np.cov(human, aweights=weights, ddof=0) / n
    helped = np.cov(human - trust * judge, aweights=weights, ddof=0) / n
    helped += trust**2 * np.append(rest, judge[:n]).var() / len(rest)
    price = 1 + trust * ((t_quantile(n - 2, _ALPHA) / special.ndtri(1 - _ALPHA / 2)) ** 2 - 1)
    return float(alone / (helped * price))
