"""Several judges on the same pairs: which differ, and whether a panel of them beats its best member."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bakeoff.analysis.audit_facts import AuditFacts
from bakeoff.analysis.groups import count_groups, group_means, members
from bakeoff.analysis.judge_figures import lead_on
from bakeoff.analysis.tallies import as_numbers, rate
from bakeoff.core import Estimate
from bakeoff.stats.agreement import paired_test, panel_weights
from bakeoff.stats.arrays import Floats
from bakeoff.stats.slices import holm

_FEWEST_PANEL_GROUPS = 10


@dataclass(frozen=True, slots=True)
class Difference:
    first: str
    """The better of the two."""
    second: str
    lead: Estimate
    p_value: float
    differs: bool


@dataclass(frozen=True, slots=True)
class BestMember:
    name: str
    accuracy_ties_half: Estimate | None


@dataclass(frozen=True)
class Vote:
    accuracy_ties_half: Estimate | None
    gain: Estimate
    """On the best member."""


@dataclass(frozen=True)
class WeightedVote(Vote):
    weights: dict[str, float]


@dataclass(frozen=True, slots=True)
class Panel:
    pairs: int
    best_member: BestMember
    majority: Vote
    weighted: WeightedVote


def differences(names: Sequence[str], facts: Sequence[AuditFacts]) -> list[Difference]:
    """In accuracy with ties counted half, on the pairs that both judged."""
    tests = []
    for first, second in combinations(range(len(names)), 2):
        test = lead_on(facts, first, second)
        if test and test.difference.value < 0:
            first, second = second, first
            test = lead_on(facts, first, second)
        if test:
            tests.append((names[first], names[second], test))
    adjusted = holm([test.p_value for *_, test in tests]).tolist() if tests else []
    return [
        Difference(first, second, test.difference, p, differs=p < 0.05)
        for (first, second, test), p in zip(tests, adjusted, strict=True)
    ]


def panel(names: Sequence[str], facts: Sequence[AuditFacts], seed: int) -> Panel | None:
    """On the pairs that every judge judged, with ties counted half: merely breaking ties gains nothing."""
    places = range(len(names))
    rows = [row for row in facts if all(row.credit(place) is not None for place in places)]
    groups = [row.group for row in rows]
    if len(names) < 2 or count_groups(groups) < _FEWEST_PANEL_GROUPS:
        return None
    votes = np.array([[*map(row.outcome, places)] for row in rows], float)
    labels, numbers = np.array([row.label for row in rows], float), np.zeros(len(rows), int)
    for number, positions in enumerate(members(groups)):
        numbers[positions] = number

    def credits(outcomes: Floats) -> list[float]:
        return as_numbers(group_means((1 - abs(outcomes - labels)).tolist(), groups))

    alone = [credits(column) for column in votes.T]
    best = int(np.mean(alone, axis=1).argmax())
    weighted = panel_weights(votes, labels, groups=numbers, seed=seed)

    def vote(outcomes: Floats) -> Vote:
        earned = credits(outcomes)
        return Vote(rate(earned), paired_test(alone[best], earned).difference)

    return Panel(
        pairs=len(rows),
        best_member=BestMember(names[best], rate(alone[best])),
        majority=vote(0.5 + np.sign((votes - 0.5).sum(axis=1)) / 2),
        weighted=WeightedVote(
            **vars(vote(weighted.held_out)), weights=dict(zip(names, weighted.weights, strict=True))
        ),
    )
