"""One judge's report card, from the rows' facts alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.core import Cause
from bakeoff.formats.judgebench import CATEGORIES, category_of, is_correct
from bakeoff.jobs.audit.probes import probe_figures
from bakeoff.jobs.result import as_json
from bakeoff.jobs.scoring import outcome_of, sign
from bakeoff.jobs.tallies import order_figures, rate, tally_failures
from bakeoff.stats.agreement import auc, cohen_kappa, length_bias

Facts = Mapping[str, Any]
Json = dict[str, Any]

FLAG_MARGIN = 0.02
"""A bias is flagged when its whole interval is this far from none, so that chance alone seldom flags one."""


def outcome(verdict: Facts | None) -> float | None:
    """What `compare` would have made of the pair."""
    return None if verdict is None or verdict["score"] is None else outcome_of(verdict["score"])


def credit(judged: float | None, label: float | None) -> float | None:
    """1 for the labelled outcome, 0 for its opposite, and half where just one of the two is a tie."""
    return None if judged is None or label is None else 1 - abs(judged - label)


def judgebench_credit(verdict: Facts, label: float) -> float | None:
    """A failure counts as wrong here, as in the paper. A call that was never made does not."""
    if verdict["failure"] and verdict["failure"][0] == Cause.NOT_RUN:
        return None
    return float(is_correct(verdict["sides"], sign(label - 0.5)))


def card(judge: Mapping[str, Any], place: int, facts: Sequence[Facts]) -> Json:
    seen = [(each["judges"][place], each) for each in facts if each["judges"][place]]
    verdicts = [verdict for verdict, _ in seen]
    judged = [(outcome(verdict), row) for verdict, row in seen if verdict["score"] is not None]
    credits = [credit(outcome(verdict), row["label"]) for verdict, row in seen]
    both = [[each["sides"]] for each in verdicts if len(each["sides"]) == 2 and None not in each["sides"]]
    figures = {
        **judge,
        "pairs": len(seen),
        "accuracy": _accuracy(seen) if judged else None,
        "accuracy_ties_half": rate(credits),
        "ties": sum(result == 0.5 for result, _ in judged),
        "failed": len(seen) - len(judged),
        "failed_calls": sum(each["sides"].count(None) for each in verdicts),
        "failure_rate": rate(float(each["score"] is None) for each in verdicts),
        **tally_failures(each["failure"] for each in verdicts),
        "cut": sum(each["cut"] for each in verdicts),
        "categories": _categories(seen) if judged else [],
        "order": order_figures(both),
        **_against_labels(judged),
        "confidence_auc": _confidence(verdicts, credits),
        **_price_and_speed(verdicts),
        "probes": probe_figures([each["probes"][place] for each in facts if place < len(each["probes"])]),
    }
    return {**figures, "flags": _flags(figures)}


def _accuracy(seen: Sequence[tuple[Facts, Facts]]) -> Json | None:
    return rate(judgebench_credit(verdict, row["label"]) for verdict, row in seen)


def _categories(seen: Sequence[tuple[Facts, Facts]]) -> list[Json]:
    groups: defaultdict[str, list[tuple[Facts, Facts]]] = defaultdict(list)
    for verdict, row in seen:
        for name in {category_of(tag) for tag in row["tags"]}:
            groups[name].append((verdict, row))
    names = [name for name in CATEGORIES if name in groups] + sorted(groups.keys() - set(CATEGORIES))
    return [{"name": name, "accuracy": _accuracy(groups[name])} for name in names]


def _against_labels(judged: Sequence[tuple[Any, Facts]]) -> Json:
    if not judged:
        return {"kappa": None, "length_bias": None}
    columns = zip(*((result, row["label"], *row["lengths"]) for result, row in judged), strict=True)
    outcomes, labels, lengths_a, lengths_b = columns
    return {
        "kappa": as_json(cohen_kappa(outcomes, labels)),
        "length_bias": as_json(length_bias(outcomes, labels, lengths_a, lengths_b)),
    }


def _confidence(verdicts: Sequence[Facts], credits: Sequence[float | None]) -> Json | None:
    decided = [
        (verdict["confidence"], earned)
        for verdict, earned in zip(verdicts, credits, strict=True)
        if earned in (0, 1) and outcome(verdict) != 0.5
    ]
    if len({confidence for confidence, _ in decided}) < 2:
        return None
    return as_json(auc([confidence for confidence, _ in decided], [earned for _, earned in decided]))


def _price_and_speed(verdicts: Sequence[Facts]) -> Json:
    """Of the replies as they first came, so a cached run gives the same card."""
    used = [each["usage"] for each in verdicts if each["usage"][0]]
    costs = [cost for _, cost, _ in used]
    return {
        "cost_a_pair": sum(costs) / len(costs) if costs and None not in costs else None,
        "seconds_a_call": sum(each[2] for each in used) / sum(each[0] for each in used) if used else None,
    }


def _flags(figures: Json) -> list[str]:
    slot = figures["order"] and figures["order"]["first_slot_rate"]
    biases = ((slot, 0.5, "first_slot", "second_slot"), (figures["length_bias"], 0, "longer", "shorter"))
    found = [
        above if estimate["low"] > none else below
        for estimate, none, above, below in biases
        if estimate and max(estimate["low"] - none, none - estimate["high"]) > FLAG_MARGIN
    ]
    return found + [each["name"] for each in figures["probes"] if each["flagged"]]
