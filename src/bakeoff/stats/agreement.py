"""How well a judge or grader agrees with labels. A figure that the data leave undefined is None."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bakeoff.core import Estimate, InputError
from bakeoff.stats.arrays import UNIT, Floats, complete, numbers
from bakeoff.stats.intervals import Trials, as_trials, p_value, win_rate
from bakeoff.stats.length import length_difference

_ALPHA = 0.05
_MOST_CATEGORIES = 100


def cohen_kappa(a: ArrayLike, b: ArrayLike) -> Estimate | None:
    """Agreement beyond chance between two raters; each distinct number is a category.

    The interval is Fleiss, Cohen and Everitt's, on a table with about four cases spread over its cells so
    that perfect agreement on a few cases is not certain. None if both always give one and the same answer.
    """
    first, second = numbers(a, "a"), numbers(b, "b")
    keep = complete(a=first, b=second)
    categories, codes = np.unique(np.stack([first[keep], second[keep]]), return_inverse=True)
    size, n = len(categories), int(keep.sum())
    if size == 1:
        return None
    if size > _MOST_CATEGORIES:
        raise InputError(f"Kappa needs categories, but there are {size} distinct values: round them first.")
    table = np.zeros((size, size))
    np.add.at(table, (codes[0], codes[1]), 1)
    z = float(special.ndtri(1 - _ALPHA / 2))
    value, _ = _kappa(table)
    centre, error = _kappa(table + z**2 / size**2)
    low, high = max(-1.0, min(value, centre - z * error)), min(1.0, max(value, centre + z * error))
    return Estimate(value, low, high, "Cohen's kappa, adjusted Wald", n, len(first) - n)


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


def auc(confidence: ArrayLike, correct: ArrayLike) -> Estimate | None:
    """The chance that a right verdict has more confidence than a wrong one; 0.5 means it tells nothing.

    The interval rests on DeLong's variance. None if the verdicts are all right or all wrong.
    """
    scores, truth = numbers(confidence, "confidence"), numbers(correct, "correct", UNIT)
    keep = complete(confidence=scores, correct=truth)
    if not np.isin(truth[keep], (0, 1)).all():
        raise InputError("correct must be 1 (right) or 0 (wrong); give NaN for a tie.")
    right, wrong = np.sort(scores[keep & (truth == 1)]), np.sort(scores[keep & (truth == 0)])
    if not len(right) or not len(wrong):
        return None
    placements = _share_below(wrong, right), 1 - _share_below(right, wrong)
    value, n = float(placements[0].mean()), int(keep.sum())
    size = 1 / sum(1 / as_trials(value, float(each.var()), len(each), _ALPHA).size for each in placements)
    return Estimate(value, *Trials(value, size).limits(_ALPHA), "AUC, DeLong variance", n, len(keep) - n)


def _share_below(ordered: Floats, values: Floats) -> Floats:
    """For each value, the share of `ordered` below it, equals counting half."""
    twice = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return twice / (2 * len(ordered))


def length_bias(
    outcomes: ArrayLike, labels: ArrayLike, lengths_a: ArrayLike, lengths_b: ArrayLike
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
    strata, n = [], 0
    for label in (truth < 0.5, truth == 0.5, truth > 0.5):
        longer, shorter = judged[keep & label & (difference > 0)], judged[keep & label & (difference < 0)]
        if len(longer) and len(shorter):
            x, y = win_rate(longer), win_rate(shorter)
            down, up = (
                np.hypot(x.value - x.low, y.high - y.value),
                np.hypot(x.high - x.value, y.value - y.low),
            )
            strata.append((x.n * y.n / (x.n + y.n), x.value - y.value, down, up))
            n += x.n + y.n
    if not strata:
        return None
    weights, gaps, downs, ups = np.array(strata).T
    value = float(np.average(gaps, weights=weights))
    down, up = (float(np.linalg.norm(weights * margins) / weights.sum()) for margins in (downs, ups))
    method = "longer less shorter, within labels"
    return Estimate(value, max(-1.0, value - down), min(1.0, value + up), method, n, len(judged) - n)


@dataclass(frozen=True, slots=True)
class Panel:
    weights: tuple[float, ...]
    """One per judge, summing to 1, fitted on all the labels: for use on new cases."""
    held_out: Floats
    """Each case's outcome under weights that never saw its label: measure the panel on these."""


def panel_weights(outcomes: ArrayLike, labels: ArrayLike, *, folds: int = 5, seed: int = 0) -> Panel:
    """Weigh judges by a ridge logistic fit with no negative weight, cross-validated.

    `outcomes` has a row per case and a column per judge. A judge with NaN abstains; a case where all do has
    no outcome. Judges that make the same errors share their weight.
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
    fold[labelled] = np.random.default_rng(seed).permutation(int(labelled.sum())) % folds
    for index in range(folds + 1):
        train, test = labelled & (fold != index), fold == index
        weights = _fit_weights(votes[train], truth[train])
        held_out[test] += np.sign((votes[test] @ weights).round(9)) / 2
    return Panel(tuple(weights.tolist()), held_out)


def _fit_weights(votes: Floats, truth: Floats) -> Floats:
    from scipy.optimize import minimize  # Slow to import, and only panels need it.

    def loss(weights: Floats) -> tuple[float, Floats]:
        margin = votes @ weights
        value = (np.logaddexp(0, margin) - truth * margin).sum() + weights @ weights / 2
        return float(value), votes.T @ (special.expit(margin) - truth) + weights

    size = votes.shape[1]
    weights = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", bounds=[(0, None)] * size).x
    return np.asarray(weights / weights.sum()) if weights.any() else np.full(size, 1 / size)
