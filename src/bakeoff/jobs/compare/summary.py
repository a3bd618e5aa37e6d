"""A comparison's figures, from its rows' facts alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.core import Run
from bakeoff.jobs.compare.early_stop import Race
from bakeoff.jobs.gate import Gate
from bakeoff.jobs.labels import RunLabels
from bakeoff.jobs.reasons.traits import trait_figures
from bakeoff.jobs.result import as_json
from bakeoff.jobs.scoring import outcome_of
from bakeoff.jobs.tallies import (
    NOT_REACHED,
    as_numbers,
    mirrored,
    order_figures,
    rate,
    tally_failures,
    tally_outcomes,
    winner_of,
)
from bakeoff.stats import human_corrected, length_controlled
from bakeoff.stats.length import length_overlap
from bakeoff.stats.sequential import cases_to_decide
from bakeoff.stats.slices import slice_rates

Facts = Mapping[str, Any]
Json = dict[str, Any]
Outcomes = Sequence[float | None]


def standing(run: Run, facts: Sequence[Facts]) -> Json:
    """Who wins and how surely. Of the facts, it reads only `score` and `draw`."""
    outcomes = [_outcome(each["score"]) for each in facts]
    gate = Gate.parse(run.details["gate"]) if run.details.get("gate") else None
    early = bool(run.details.get("stop_early"))
    all_outcomes = [*outcomes, *[None] * _unreached(run, facts)]
    if early:
        race = Race(gate)
        for each in sorted(facts, key=lambda each: each["draw"]):
            race.update(each["score"])
        win_rate_a, cautious_a = as_json(race.estimate()), as_json(race.cautious_estimate())
    else:
        win_rate_a = rate(all_outcomes)
        cautious_a = rate(1.0 if outcome is None else outcome for outcome in all_outcomes) if gate else None

    tally = tally_outcomes(all_outcomes)
    winner = winner_of(win_rate_a)
    undecided = tally["judged"] and not winner
    return {
        "systems": run.details["systems"],
        **tally,
        "win_rate_a": win_rate_a,
        "win_rate_b": mirrored(win_rate_a),
        "winner": winner,
        "cases_to_decide": cases_to_decide(as_numbers(outcomes), sequential=early) if undecided else None,
        "gate": gate and gate.decide(mirrored(win_rate_a), mirrored(cautious_a), even=0.5),
    }


def stopped_early(run: Run) -> bool:
    """Whether a sequential test chose its cases: its own, or that of the run it was imported from."""
    return bool(run.details.get("stop_early") or run.details.get("from_early_stop"))


def _unreached(run: Run, facts: Sequence[Facts]) -> int:
    """Cases that a killed run never reached are failures too; those beyond an early stop are not."""
    return 0 if run.details.get("decided") or run.status == "running" else run.cases - len(facts)


def summarise(run: Run, by_position: Mapping[int, Facts], labels: RunLabels) -> Json:
    facts = list(by_position.values())
    outcomes = [_outcome(each["score"]) for each in facts]
    figures = standing(run, facts)
    return {
        **figures,
        **tally_failures([each["failure"] for each in facts] + [NOT_REACHED] * _unreached(run, facts)),
        "failed_calls": sum(each["failed_calls"] for each in facts),
        "cut": sum("cut" in each for each in facts),
        "possible_win_rate_a": _possible(figures),
        "tags": _tags(facts, outcomes),
        "order": order_figures([each["orders"] for each in facts if each["orders"]]),
        "length": _length(facts, outcomes),
        "traits": trait_figures(facts),
        "panel": _panel(run, facts),
        "human": human_figures(run, dict(zip(by_position, outcomes, strict=True)), labels),
        "early_stop": _early_stop(run, facts) if run.details.get("stop_early") else None,
    }


def _outcome(score: float | None) -> float | None:
    return None if score is None else outcome_of(score)


def _possible(tally: Mapping[str, int]) -> Json | None:
    """A's rate over all cases, had every failure gone to B, or to A."""
    points, total = tally["wins_a"] + tally["ties"] / 2, tally["judged"] + tally["failed"]
    return {"low": points / total, "high": (points + tally["failed"]) / total} if tally["judged"] else None


def _tags(facts: Sequence[Facts], outcomes: Outcomes) -> list[Json]:
    by_tag: defaultdict[str, list[float | None]] = defaultdict(list)
    for each, outcome in zip(facts, outcomes, strict=True):
        for tag in each["tags"]:
            by_tag[tag].append(outcome)
    rates = slice_rates({tag: as_numbers(each) for tag, each in by_tag.items()})
    return [
        {
            "name": tag,
            **tally_outcomes(by_tag[tag]),
            "win_rate_a": rates[tag].estimate.to_dict() if tag in rates else None,
            "winner": winner_of(rates[tag].estimate.to_dict())
            if tag in rates and rates[tag].differs
            else None,
        }
        for tag in sorted(by_tag, key=lambda tag: (-len(by_tag[tag]), tag))
    ]


def _length(facts: Sequence[Facts], outcomes: Outcomes) -> Json | None:
    judged = [
        (outcome, *each["lengths"])
        for each, outcome in zip(facts, outcomes, strict=True)
        if outcome is not None
    ]
    if not judged:
        return None
    results, lengths_a, lengths_b = zip(*judged, strict=True)
    return {
        "mean_characters_a": sum(lengths_a) / len(judged),
        "mean_characters_b": sum(lengths_b) / len(judged),
        "longer_won": rate(
            float((a > b) == (outcome == 1)) for outcome, a, b in judged if outcome != 0.5 and a != b
        ),
        "controlled_win_rate_a": length_controlled(results, lengths_a, lengths_b).to_dict(),
        "overlap": length_overlap(lengths_a, lengths_b),
    }


def _panel(run: Run, facts: Sequence[Facts]) -> list[Json] | None:
    names = run.details.get("judges", ())
    votes = [each["members"] for each in facts if "members" in each]
    if len(names) < 2:
        return None
    return [
        {"name": name, "win_rate_a": rate(_outcome(scores[place]) for scores in votes)}
        for place, name in enumerate(names)
    ]


def human_figures(run: Run, outcomes: Mapping[int, float | None], labels: RunLabels) -> Json | None:
    given = labels.latest()
    if not given:
        return None
    sample = labels.random_sample(column_is_random=bool(run.details.get("labels_random")))
    judged = {position: outcome for position, outcome in outcomes.items() if outcome is not None}
    usable = sample.keys() & judged.keys()
    corrected = (
        human_corrected(list(judged.values()), as_numbers(map(sample.get, judged))) if usable else None
    )
    return {
        "labels": len(given),
        "random_labels": len(usable),
        "agreement": rate(float(judged[place] == label) for place, label in given.items() if place in judged),
        "corrected_win_rate_a": as_json(corrected),
    }


def _early_stop(run: Run, facts: Sequence[Facts]) -> Json:
    skipped = run.cases - len(facts) if run.details.get("decided") else 0
    calls = run.spending.get("calls", {})
    asked = calls.get("made", 0) + calls.get("cached", 0)
    in_full = asked * run.cases / len(facts) if skipped else asked
    return {"cases_used": len(facts), "cases_skipped": skipped, "calls_saved": round(in_full - asked)}
