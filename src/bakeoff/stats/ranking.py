"""Bradley-Terry ratings, with intervals and tiers from resampling cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from bakeoff.core import Estimate, InputError
from bakeoff.stats.arrays import UNIT, Floats, Ints, check_alpha, complete, numbers, same_length
from bakeoff.stats.intervals import percentile_limits, resample_counts, t_quantile

_CENTRE = 1000.0
_POINTS = 400 / np.log(10)
"""Elo's scale: 400 points ahead means odds of ten to one."""
_MOST_BLOCKS = 2000


@dataclass(frozen=True, slots=True)
class Rated:
    system: Any
    """The name or number that it has in the input."""
    rating: Estimate
    tier: int
    """From 1, within its group. No two systems of a tier can be told apart."""
    group: int
    """From 1. Groups never met, even through other systems, so their ratings cannot be compared."""
    beats: tuple[Any, ...]
    """The systems that it is clearly better than, allowing for the number of pairs."""


def bradley_terry(
    cases: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    outcomes: ArrayLike,
    *,
    seed: int = 0,
    resamples: int = 1000,
    alpha: float = 0.05,
) -> list[Rated]:
    """Rate systems from games: on `cases[k]`, `first[k]` met `second[k]`, and 1 means that the first won.

    Returns them best first, group by group; each group's ratings average 1000. A system with no usable
    game gets no entry. The model assumes that one number per system explains every pairing.
    """
    check_alpha(alpha)
    scores = numbers(outcomes, "outcomes", UNIT)
    case_ids, first, second = np.asarray(cases), np.asarray(first), np.asarray(second)
    same_length(cases=case_ids, first=first, second=second, outcomes=scores)
    keep = complete(outcomes=scores)
    names, sides = np.unique(np.stack([first, second]), return_inverse=True)
    if (sides[0] == sides[1]).any():
        raise InputError(f"{first[(sides[0] == sides[1]).argmax()]} plays itself: a game needs two systems.")
    case = np.unique(case_ids, return_inverse=True)[1]
    appears = _cases_per_system(case, sides, len(names))
    case, sides, scores = case[keep], sides[:, keep], scores[keep]
    rng = np.random.default_rng(seed)
    rated = []
    for group, members in enumerate(_groups(sides, len(names)), start=1):
        inside = np.isin(sides[0], members)
        games = _Games.tally(case[inside], np.searchsorted(members, sides[:, inside]), scores[inside], rng)
        left_out = appears[members] - games.cases
        rated += _rate(games, names[members].tolist(), left_out, group, rng, resamples, alpha)
    return rated


@dataclass(frozen=True, slots=True)
class _Games:
    """The games of one connected group."""

    wins: Floats
    """By block of cases, winner and loser. A block is one case, unless there are very many."""
    cases: Ints
    """How many cases each system played."""

    @classmethod
    def tally(cls, case: Ints, sides: Ints, scores: Floats, rng: np.random.Generator) -> "_Games":
        size = int(sides.max()) + 1
        case = np.unique(case, return_inverse=True)[1]
        block = rng.permutation(int(case.max()) + 1)[case] % _MOST_BLOCKS
        wins = np.zeros((block.max() + 1, size, size))
        np.add.at(wins, (block, sides[0], sides[1]), scores)
        np.add.at(wins, (block, sides[1], sides[0]), 1 - scores)
        return cls(wins, _cases_per_system(case, sides, size))

    def average_case(self) -> Floats:
        """The games that each pairing has in one case."""
        total = self.wins.sum(axis=0)
        return np.asarray((total + total.T) / np.minimum.outer(self.cases, self.cases))


def _rate(
    games: _Games,
    names: list[Any],
    left_out: Ints,
    group: int,
    rng: np.random.Generator,
    resamples: int,
    alpha: float,
) -> list[Rated]:
    wins = games.wins.sum(axis=0)
    method = "Bradley-Terry, bootstrap over cases"
    if not _reachable(wins > 1e-6).all():  # Someone is unbeaten or never wins: the best fit is infinite.
        wins = wins + games.average_case() / 2
        method += ", one tied case added"
    strengths = _fit(wins[None], np.zeros(len(names)))[0]
    draws = _fit(_resample(games, rng, resamples), strengths)
    better = _clearly_better(draws, games.cases, alpha) & (strengths[:, None] > strengths)
    order = np.argsort(-strengths.round(9), kind="stable")
    rated: list[Rated] = []
    tier, peers = 1, list[int]()
    for index in order:
        if better[peers, index].any():
            tier, peers = tier + 1, []
        peers.append(index)
        n, value = int(games.cases[index]), strengths[index]
        low, high = percentile_limits(draws[:, index], n, alpha)
        value, low, high = (float(_CENTRE + _POINTS * x) for x in (value, min(low, value), max(high, value)))
        rating = Estimate(value, low, high, method, n, int(left_out[index]))
        beats = tuple(names[other] for other in order if better[index, other])
        rated.append(Rated(names[index], rating, tier, group, beats))
    return rated


def _resample(games: _Games, rng: np.random.Generator, resamples: int) -> Floats:
    """Wins by resample, winner and loser.

    Resampling alone would never show an unbeaten system losing, and could split the group. So each
    resample also gets two made-up cases of random weight: one with a random order, one with its reverse.
    """
    blocks, size, _ = games.wins.shape
    counts = np.stack([resample_counts(blocks, rng) for _ in range(resamples)])
    places = rng.random((resamples, size))
    forward, reverse = rng.exponential(size=(2, resamples, 1, 1))
    made_up = np.where(places[:, :, None] > places[:, None, :], forward, reverse) * games.average_case()
    return np.asarray(np.tensordot(counts, games.wins, axes=1) + made_up)


def _fit(wins: Floats, start: Floats) -> Floats:
    """Maximum-likelihood log strengths, summing to zero, for a stack of win tables (Newton's method)."""
    size = wins.shape[1]
    games = wins + wins.transpose(0, 2, 1)
    strengths = np.tile(start, (len(wins), 1))
    active = np.arange(len(wins))
    for _ in range(200):
        chance = special.expit(strengths[active, :, None] - strengths[active, None, :])
        expected = games[active] * chance
        weight = expected * (1 - chance)
        # The constant pins the mean, which the games leave free.
        curvature = (weight.sum(axis=2)[:, :, None] + 1e-9) * np.eye(size) - weight + 1 / size
        step = np.linalg.solve(curvature, (wins[active] - expected).sum(axis=2)[:, :, None])[:, :, 0]
        reach = np.ptp(step, axis=1)
        strengths[active] += step / np.maximum(reach, 1.0)[:, None]  # A full step can overshoot.
        active = active[reach > 1e-8]
        if not len(active):
            break
    return strengths


def _clearly_better(draws: Floats, cases: Ints, alpha: float) -> NDArray[np.bool_]:
    """Which row beats which column, with a chance of about alpha of any false claim (bootstrap max-t)."""
    # The arcsine of the chance to win: its spread hardly depends on the size of the lead.
    leads = np.arctan(np.sinh((draws[:, :, None] - draws[:, None, :]) / 2))
    centre, spread = leads.mean(axis=0), leads.std(axis=0) + 1e-12
    critical = np.quantile((np.abs(leads - centre) / spread).max(axis=(1, 2)), 1 - alpha)
    few = np.array([t_quantile(max(n - 1, 1), alpha) for n in cases]) / special.ndtri(1 - alpha / 2)
    return np.asarray(centre > critical * np.maximum.outer(few, few) * spread)


def _groups(sides: Ints, size: int) -> list[Ints]:
    """The sets of systems that are linked by games, largest first."""
    met = np.zeros((size, size), dtype=bool)
    met[sides[0], sides[1]] = True
    linked = _reachable(met | met.T)
    groups = [np.flatnonzero(linked[leader]) for leader in np.unique(linked.argmax(axis=1))]
    return sorted((members for members in groups if len(members) > 1), key=len, reverse=True)


def _reachable(edges: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.asarray(np.linalg.matrix_power(edges | np.eye(len(edges), dtype=bool), len(edges)))


def _cases_per_system(case: Ints, sides: Ints, size: int) -> Ints:
    played = np.zeros((size, int(case.max()) + 1), dtype=bool)
    played[sides, case] = True
    return np.asarray(played.sum(axis=1))
