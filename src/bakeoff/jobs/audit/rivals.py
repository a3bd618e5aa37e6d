"""Several judges on the same pairs: which differ, and whether a panel of them beats its best member."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from bakeoff.jobs.audit.card import credit, outcome
from bakeoff.jobs.tallies import as_numbers, rate
from bakeoff.stats.agreement import paired_test, panel_weights
from bakeoff.stats.slices import holm

Json = dict[str, Any]

_FEWEST_PAIRS_FOR_A_PANEL = 10


def differences(names: Sequence[str], facts: Sequence[Mapping[str, Any]]) -> list[Json]:
    """In accuracy with ties counted half, on the pairs that both judged. The better one is `first`."""
    credits = [
        np.array(as_numbers(credit(outcome(row["judges"][place]), row["label"]) for row in facts))
        for place in range(len(names))
    ]
    tests = []
    for one, other in combinations(range(len(names)), 2):
        lead = credits[one] - credits[other]
        if not np.isnan(lead).all():
            first, second = (one, other) if np.nanmean(lead) >= 0 else (other, one)
            tests.append((names[first], names[second], paired_test(credits[second], credits[first])))
    adjusted = holm([test.p_value for *_, test in tests]).tolist() if tests else []
    return [
        {
            "first": first,
            "second": second,
            "lead": test.difference.to_dict(),
            "p_value": p,
            "differs": p < 0.05,
        }
        for (first, second, test), p in zip(tests, adjusted, strict=True)
    ]


def panel(names: Sequence[str], facts: Sequence[Mapping[str, Any]], seed: int) -> Json | None:
    """On the pairs that every judge judged, with ties counted half: merely breaking ties gains nothing."""
    rows = [[*map(outcome, row["judges"]), row["label"]] for row in facts]
    table = np.array([row for row in rows if None not in row], float)
    if len(names) < 2 or len(table) < _FEWEST_PAIRS_FOR_A_PANEL:
        return None
    votes, labels = table[:, :-1], table[:, -1]
    members = 1 - abs(votes - labels[:, None])
    best = int(members.mean(axis=0).argmax())
    weighted = panel_weights(votes, labels, seed=seed)

    def figures(outcomes: Any) -> Json:
        credits = 1 - abs(outcomes - labels)
        gain = paired_test(members[:, best], credits).difference
        return {"accuracy_ties_half": rate(credits.tolist()), "gain": gain.to_dict()}

    return {
        "pairs": len(table),
        "best_member": {"name": names[best], "accuracy_ties_half": rate(members[:, best].tolist())},
        "majority": figures(0.5 + np.sign((votes - 0.5).sum(axis=1)) / 2),
        "weighted": {
            **figures(weighted.held_out),
            "weights": dict(zip(names, weighted.weights, strict=True)),
        },
    }
