"""How well a judge or grader agrees with labels. A figure that the data leave undefined is None.

`weights` share one unit among the cases of a group. The intervals then take the group's cases to move
together, which is the most that they can (Jensen's inequality), so they err on the wide side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from bakeoff.core import Estimate, InputError
from bakeoff.stats.arrays import UNIT, Floats, complete, numbers
from bakeoff.stats.intervals import Trials, as_trials, p_value, win_rate
from bakeoff.stats.length import length_difference

_ALPHA = 0.05
_MOST_CATEGORIES = 100


def _weights(weights: ArrayLike | None, cases: int) -> Floats:
    return np.ones(cases) if weights is None else numbers(weights, "weights", UNIT)


def _observations(weights: Floats) -> int:
    return max(1, round(float(weights.sum())))


def _weighted_trials(values: Floats, weights: Floats) -> Trials:
    mean = float(np.clip(np.average(values, weights=weights), 0, 1))
    variance = float(np.average((values - mean) ** 2, weights=weights))
    return as_trials(mean, variance, _observations(weights), _ALPHA)


def pooled_rate(means: ArrayLike, sizes: ArrayLike) -> Estimate:
    """The mean over all cases, from each group's mean and size. The interval has Kish's effective size."""
    values, counts = numbers(means, "means", UNIT), numbers(sizes, "sizes")
    keep = complete(means=values, sizes=counts)
    values, counts = values[keep], counts[keep]
    trials = _weighted_trials(values, counts * counts.sum() / (counts @ counts))
    value, (low, high) = float(values @ counts / counts.sum()), trials.limits(_ALPHA)
    method = "Clopper-Pearson, effective sample size"
    return Estimate(value, min(low, value), max(high, value), method, len(values), len(keep) - len(values))


def cohen_kappa(a: ArrayLike, b: ArrayLike, weights: ArrayLike | None = None) -> Estimate | None:
    """Agreement beyond chance between two raters; each distinct number is a category.

    The interval is Fleiss, Cohen and Everitt's, on a table with about four cases spread over its cells so
    that perfect agreement on a few cases is not certain. None if both always give one and the same answer.
    """
    first, second = numbers(a, "a"), numbers(b, "b")
    keep = complete(a=first, b=second)
    categories, codes = np.unique(np.stack([first[keep], second[keep]]), return_inverse=True)
    size, weight = len(categories), _weights(weights, len(keep))
    if size == 1:
        return None
    if size > _MOST_CATEGORIES:
        raise InputError(f"Kappa needs categories, but there are {size} distinct values: round them first.")
    table = np.zeros((size, size))
    np.add.at(table, (codes[0], codes[1]), weight[keep])
    z = float(special.ndtri(1 - _ALPHA / 2))
    value, _ = _kappa(table)
    centre, error = _kappa(table + z**2 / size**2)
    low, high = max(-1.0, min(value, centre - z * error)), min(1.0, max(value, centre + z * error))
    return Estimate(value, low, high, "Cohen's kappa, adjusted Wald", *_used_and_left_out(weight, keep))


def _used_and_left_out(weights: Floats, used: NDArray[np.bool_]) -> tuple[int, int]:
    n = _observations(weights[used])
    return n, _observations(weights) - n


def _kappa(table: Floats) -> tuple[float, float]:
    """Kappa and its large-sample standard error."""
    shares = table / table.sum()
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    chance = rows @ columns
    kappa = (shares.trace() - chance) / (1 - chance)
    influence = (np.eye(len(table)) - (1 - kappa) * np.add.outer(columns, rows)) / (1 - chance)
    variance = (shares * (influence - (shares * influence).sum()) ** 2).sum() / table.sum()
    return float(kappa), float(np.sqrt(variance))


@dataclass(frozen=True, slots=True)
class PairedTest:
    difference: Estimate
    """The second judge's accuracy less the first's."""
    p_value: float
    """Two-sided; below 0.05 just when the interval excludes zero. For many pairs, apply `slices.holm`."""


def paired_test(correct_a: ArrayLike, correct_b: ArrayLike) -> PairedTest:
    """Whether two judges differ on the same cases: 1 where one was right, 0 where wrong, 0.5 for a tie.

    As in McNemar's test, the evidence is in the cases where one did better than the other.
    """
    a, b = numbers(correct_a, "correct_a", UNIT), numbers(correct_b, "correct_b", UNIT)
    complete(correct_a=a, correct_b=b)
    outcomes = (b - a + 1) / 2
    rate = win_rate(outcomes)
    value, low, high = float(np.nanmean(b - a)), 2 * rate.low - 1, 2 * rate.high - 1
    method = f"paired, {rate.method}"
    difference = Estimate(value, min(low, value), max(high, value), method, rate.n, rate.left_out)
    return PairedTest(difference, p_value(outcomes))


def auc(confidence: ArrayLike, correct: ArrayLike, weights: ArrayLike | None = None) -> Estimate | None:
    """The chance that a right verdict has more confidence than a wrong one; 0.5 means it tells nothing.

    The interval rests on DeLong's variance. None if the verdicts are all right or all wrong.
    """
    scores, truth = numbers(confidence, "confidence"), numbers(correct, "correct", UNIT)
    keep = complete(confidence=scores, correct=truth)
    if not np.isin(truth[keep], (0, 1)).all():
        raise InputError("correct must be 1 (right) or 0 (wrong); give NaN for a tie.")
    weight = _weights(weights, len(keep))
    right, wrong = keep & (truth == 1), keep & (truth == 0)
    if not right.any() or not wrong.any():
        return None
    placed = (
        _weighted_trials(_share_below(scores[wrong], weight[wrong], scores[right]), weight[right]),
        _weighted_trials(1 - _share_below(scores[right], weight[right], scores[wrong]), weight[wrong]),
    )
    trials = Trials(placed[0].rate, 1 / sum(1 / each.size for each in placed))
    method = "AUC, DeLong variance"
    return Estimate(trials.rate, *trials.limits(_ALPHA), method, *_used_and_left_out(weight, keep))


def _share_below(others: Floats, weights: Floats, values: Floats) -> Floats:
    """For each value, the share of `others` below it, equals counting half."""
    order = others.argsort()
    totals = np.concatenate([[0], weights[order].cumsum()])
    below, up_to = (totals[np.searchsorted(others[order], values, side)] for side in ("left", "right"))
    return np.asarray((below + up_to) / (2 * totals[-1]))


def rank_correlation(a: ArrayLike, b: ArrayLike, weights: ArrayLike | None = None) -> Estimate | None:
    """Spearman's, with Bonett and Wright's interval. None if either rater gives one value throughout."""
    first, second = numbers(a, "a"), numbers(b, "b")
    keep, weight = complete(a=first, b=second), _weights(weights, len(first))
    if not np.ptp(first[keep]) or not np.ptp(second[keep]):
        return None
    ranks = [_share_below(each[keep], weight[keep], each[keep]) - 0.5 for each in (first, second)]
    spread = (np.array(ranks) * weight[keep]) @ np.array(ranks).T
    value = float(np.clip(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1]), -1, 1))
    n, left_out = _used_and_left_out(weight, keep)
    low, high = -1.0, 1.0
    if n > 3:
        # Fisher's z is infinite at 1, where a few cases in perfect order would otherwise be certain.
        centre = np.arctanh(np.clip(value, -1 + 1 / n, 1 - 1 / n))
        half = special.ndtri(1 - _ALPHA / 2) * np.sqrt((1 + value**2 / 2) / (n - 3))
        low, high = min(value, float(np.tanh(centre - half))), max(value, float(np.tanh(centre + half)))
    return Estimate(value, low, high, "Spearman, Bonett-Wright", n, left_out)


def length_bias(
    outcomes: ArrayLike,
    labels: ArrayLike,
    lengths_a: ArrayLike,
    lengths_b: ArrayLike,
    weights: ArrayLike | None = None,
) -> Estimate | None:
    """How much more often the judge picks a response when it is the longer, among cases with the same label.

    In effect, accuracy where the right answer is the longer less accuracy where it is the shorter: 1 for a
    judge that always picks the longer, 0 for one whose errors are unrelated to length, however often the
    right answer is the longer. Labels are pooled by Mantel and Haenszel's weights, and intervals by Zou's
    MOVER. Cases of equal length are left out. None if no label occurs with each side the longer.
    """
    judged, truth = numbers(outcomes, "outcomes", UNIT), numbers(labels, "labels", UNIT)
    difference = length_difference(lengths_a, lengths_b)
    keep = complete(outcomes=judged, labels=truth, lengths=difference)
    weight, strata, used = _weights(weights, len(keep)), [], np.zeros_like(keep)
    for label in (truth < 0.5, truth == 0.5, truth > 0.5):
        longer, shorter = keep & label & (difference > 0), keep & label & (difference < 0)
        if longer.any() and shorter.any():
            x, y = (_weighted_trials(judged[cell], weight[cell]) for cell in (longer, shorter))
            (x_low, x_high), (y_low, y_high) = x.limits(_ALPHA), y.limits(_ALPHA)
            down, up = np.hypot(x.rate - x_low, y_high - y.rate), np.hypot(x_high - x.rate, y.rate - y_low)
            strata.append(
                (1 / (1 / weight[longer].sum() + 1 / weight[shorter].sum()), x.rate - y.rate, down, up)
            )
            used |= longer | shorter
    if not strata:
        return None
    shares, gaps, downs, ups = np.array(strata).T
    value = float(np.average(gaps, weights=shares))
    down, up = (float(np.linalg.norm(shares * margins) / shares.sum()) for margins in (downs, ups))
    low, high, method = max(-1.0, value - down), min(1.0, value + up), "longer less shorter, within labels"
    return Estimate(value, low, high, method, *_used_and_left_out(weight, used))


@dataclass(frozen=True, slots=True)
class Panel:
    weights: tuple[float, ...]
    """One per judge, summing to 1, fitted on all the labels: for use on new cases."""
    held_out: Floats
    """Each case's outcome under weights that never saw its label: measure the panel on these."""


def panel_weights(
    outcomes: ArrayLike, labels: ArrayLike, *, groups: ArrayLike | None = None, folds: int = 5, seed: int = 0
) -> Panel:
    """Weigh judges by a ridge logistic fit with no negative weight, cross-validated.

    `outcomes` has a row per case and a column per judge. A judge with NaN abstains; a case where all do has
    no outcome. Judges that make the same errors share their weight. `groups` numbers each case's group, which
    counts once and is never split between folds.
    """
    table = np.asarray(outcomes, dtype=np.float64)
    if table.ndim != 2 or not table.size or folds < 2:
        raise InputError(
            "A panel needs a row of outcomes per case, a column per judge and two folds or more."
        )
    table = np.column_stack([numbers(column, "outcomes", UNIT) for column in table.T])
    votes, truth = np.nan_to_num(2 * table - 1), numbers(labels, "labels", UNIT)
    held_out = np.where(np.isnan(table).all(axis=1), np.nan, 0.5)
    labelled = complete(outcomes=held_out, labels=truth)
    fold = np.full(len(truth), folds)  # Unlabelled cases form a last fold, which trains on all the labels.
    numbered = np.arange(len(truth)) if groups is None else np.asarray(groups)
    _, group, sizes = np.unique(numbered[labelled], return_inverse=True, return_counts=True)
    fold[labelled] = (np.random.default_rng(seed).permutation(len(sizes)) % folds)[group]
    share = np.zeros(len(truth))
    share[labelled] = 1 / sizes[group]
    for index in range(folds + 1):
        train, test = labelled & (fold != index), fold == index
        weights = _fit_weights(votes[train], truth[train], share[train])
        held_out[test] += np.sign((votes[test] @ weights).round(9)) / 2
    return Panel(tuple(weights.tolist()), held_out)


def _fit_weights(votes: Floats, truth: Floats, share: Floats) -> Floats:
    from scipy.optimize import minimize  # Slow to import, and only panels need it.

    def loss(weights: Floats) -> tuple[float, Floats]:
        margin = votes @ weights
        value = share @ (np.logaddexp(0, margin) - truth * margin) + weights @ weights / 2
        return float(value), votes.T @ (share * (special.expit(margin) - truth)) + weights

    size = votes.shape[1]
    weights = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", bounds=[(0, None)] * size).x
    return np.asarray(weights / weights.sum()) if weights.any() else np.full(size, 1 / size)
