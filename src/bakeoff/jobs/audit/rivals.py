"""Several judges on the same pairs: which differ, and whether a panel of them beats its best member."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bakeoff.analysis.tallies import as_numbers, rate
from bakeoff.core import Estimate
from bakeoff.jobs.audit.rows import AuditFacts
from bakeoff.stats.agreement import paired_test, panel_weights
from bakeoff.stats.arrays import Floats
from bakeoff.stats.slices import holm

_FEWEST_PAIRS_FOR_A_PANEL = 10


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
    credits = [np.array(as_numbers(row.credit(place) for row in facts)) for place in range(len(names))]
    tests = []
    for one, other in combinations(range(len(names)), 2):
        lead = credits[one] - credits[other]
        if not np.isnan(lead).all():
            first, second = (one, other) if np.nanmean(lead) >= 0 else (other, one)
            tests.append((names[first], names[second], paired_test(credits[second], credits[first])))
    adjusted = holm([test.p_value for *_, test in tests]).tolist() if tests else []
    return [
        Difference(first, second, test.difference, p, differs=p < 0.05)
        for (first, second, test), p in zip(tests, adjusted, strict=True)
    ]


def panel(names: Sequence[str], facts: Sequence[AuditFacts], seed: int) -> Panel | None:
    """On the pairs that every judge judged, with ties counted half: merely breaking ties gains nothing."""
    rows = [[*map(row.outcome, range(len(names))), row.label] for row in facts]
    table = np.array([row for row in rows if None not in row], float)
    if len(names) < 2 or len(table) < _FEWEST_PAIRS_FOR_A_PANEL:
        return None
    votes, labels = table[:, :-1], table[:, -1]
    members = 1 - abs(votes - labels[:, None])
    best = int(members.mean(axis=0).argmax())
    weighted = panel_weights(votes, labels, seed=seed)

    def vote(outcomes: Floats) -> Vote:
        credits = 1 - abs(outcomes - labels)
        return Vote(rate(credits.tolist()), paired_test(members[:, best], credits).difference)

    return Panel(
        pairs=len(table),
        best_member=BestMember(names[best], rate(members[:, best].tolist())),
        majority=vote(0.5 + np.sign((votes - 0.5).sum(axis=1)) / 2),
        weighted=WeightedVote(
            **vars(vote(weighted.held_out)), weights=dict(zip(names, weighted.weights, strict=True))
        ),
    )
