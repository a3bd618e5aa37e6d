"""A ranking's figures, from its rows' facts alone."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from bakeoff.core import Run
from bakeoff.jobs.scoring import outcome_of
from bakeoff.jobs.tallies import NOT_REACHED, rate, tally_failures, tally_outcomes
from bakeoff.stats.ranking import bradley_terry

Json = dict[str, Any]


def summarise(run: Run, facts: Mapping[int, Mapping[str, Any]]) -> Json:
    names = run.details["systems"]
    outcomes: dict[tuple[int, int], list[float | None]] = {
        each: [] for each in combinations(range(len(names)), 2)
    }
    judged, failures = [], []
    for position, row in facts.items():
        for first, second, score, failure in row["games"]:
            outcomes[first, second].append(None if score is None else outcome_of(score))
            failures.append(failure)
            if score is not None:
                judged.append((position, first, second, outcome_of(score)))
    for played in outcomes.values():
        unreached = run.details["cases_a_pairing"] - len(played)
        played += [None] * unreached
        failures += [NOT_REACHED] * unreached

    rated = bradley_terry(*zip(*judged, strict=True), seed=run.signature["seed"]) if judged else []
    by_system = {each.system: each for each in rated}
    systems = []
    for system in [*by_system, *(each for each in range(len(names)) if each not in by_system)]:
        own = [
            outcome if outcome is None or pairing[0] == system else 1 - outcome
            for pairing, played in outcomes.items()
            if system in pairing
            for outcome in played
        ]
        tally, found = tally_outcomes(own), by_system.get(system)
        systems.append(
            {
                "name": names[system],
                "rating": found and found.rating.to_dict(),
                "tier": found and found.tier,
                "group": found and found.group,
                "wins": tally["wins_a"],
                "ties": tally["ties"],
                "losses": tally["wins_b"],
                "failed": tally["failed"],
            }
        )
    return {
        "systems": systems,
        "judged": len(judged),
        "failed": len(failures) - len(judged),
        **tally_failures(failures),
        "cases_a_pairing": run.details["cases_a_pairing"],
        "head_to_head": [
            {"a": names[first], "b": names[second], **tally_outcomes(played), "win_rate_a": rate(played)}
            for (first, second), played in outcomes.items()
        ],
    }
