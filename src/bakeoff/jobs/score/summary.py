"""A score run's figures, from its rows' facts alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from bakeoff.core import Run
from bakeoff.jobs.baseline import NO_MATCH
from bakeoff.jobs.gate import Gate
from bakeoff.jobs.paired import joint_gate, paired, winner_of
from bakeoff.jobs.tallies import NOT_REACHED, as_numbers, tally_failures
from bakeoff.judges.metrics.base import Better
from bakeoff.judges.metrics.computed import CORPUS_BLEU
from bakeoff.judges.metrics.text import corpus_bleu
from bakeoff.stats.intervals import bootstrap, mean

Facts = Mapping[str, Any]
Json = dict[str, Any]

_BLEU_COUNTS = 10


@dataclass(frozen=True, slots=True)
class Figure:
    """One number that a metric gives: its own, or a part's."""

    name: str
    metric: str
    bounds: tuple[float, float] | None
    better: Better

    def of(self, row: Facts, side: str, key: str = "values") -> float | None:
        value: float | None = row["sides"][side][self.metric].get(key, {}).get(self.name)
        return value


def figures_of(run: Run, facts: Sequence[Facts]) -> Iterator[Figure]:
    for metric in run.details["metrics"]:
        given = [side[metric["name"]].get("values", {}) for row in facts for side in row["sides"].values()]
        names = dict.fromkeys(name for values in given for name in values)
        for name in names or (metric["name"], *metric["parts"]):
            # A function has no scale, unless it only passes and fails.
            passes = names and {values[name] for values in given if name in values} <= {0, 1}
            bounds = tuple(metric["bounds"]) if metric["bounds"] else (0, 1) if passes else None
            yield Figure(name, metric["name"], bounds, metric["better"])


def summarise(run: Run, by_position: Mapping[int, Facts], figures: Sequence[Figure]) -> Json:
    facts, seed = list(by_position.values()), run.signature["seed"]
    outcomes = [
        (name, each) for row in facts for side in row["sides"].values() for name, each in side.items()
    ]
    failures = [
        (name, each["failure"]) for name, each in outcomes if each.get("failure") not in (None, NO_MATCH)
    ]
    unreached = run.cases - len(facts)
    summary = {
        "systems": run.details["systems"],
        "metrics": {each.name: _estimate(each, facts, "b", seed) for each in figures},
        "spread": {each.name: spread for each in figures if (spread := _spread(each, facts)) is not None},
        "failed": {
            metric["name"]: unreached + sum(name == metric["name"] for name, _ in failures)
            for metric in run.details["metrics"]
        },
        "failed_calls": sum(each.get("failed_calls", 0) for _, each in outcomes),
        **tally_failures([failure for _, failure in failures] + [NOT_REACHED] * unreached),
        "tags": _tags(figures, facts, seed),
    }
    if "a" not in run.details["systems"]:
        return summary
    gate = Gate.parse(run.details["gate"]) if run.details["gate"] else None
    pairs = {each.name: _paired(each, by_position, gate, seed) for each in figures}
    own = [pairs[each.name]["gate"] for each in figures if is_gated(each, figures)]
    return {
        **summary,
        "metrics_a": {each.name: _estimate(each, facts, "a", seed) for each in figures},
        "paired": pairs,
        "gate": gate and joint_gate(own),
    }


def is_gated(figure: Figure, figures: Sequence[Figure]) -> bool:
    """A rubric is held to its mean, and not to each criterion."""
    return figure.name == figure.metric or all(each.name != figure.metric for each in figures)


def _estimate(figure: Figure, facts: Sequence[Facts], side: str, seed: int) -> Json | None:
    values = [figure.of(row, side) for row in facts]
    if all(value is None for value in values):
        return None
    if figure.name == CORPUS_BLEU:
        return bootstrap(_bleu, _counts(facts, side), seed=seed, bounds=(0, 1)).to_dict()
    return mean(as_numbers(values), bounds=figure.bounds).to_dict()


def _bleu(totals: Any) -> float:
    return corpus_bleu(totals.tolist())


def _counts(facts: Sequence[Facts], side: str) -> list[list[float]]:
    blank = {"counts": [np.nan] * _BLEU_COUNTS}
    return [row["sides"][side][CORPUS_BLEU].get("fields", blank)["counts"] for row in facts]


def _spread(figure: Figure, facts: Sequence[Facts]) -> float | None:
    """The standard deviation between a case's repeats, averaged over the cases."""
    spreads = [spread for row in facts if (spread := figure.of(row, "b", "spread")) is not None]
    return fmean(spreads) if spreads else None


def _tags(figures: Sequence[Figure], facts: Sequence[Facts], seed: int) -> list[Json]:
    groups: dict[str, list[Facts]] = {}
    for row in facts:
        for tag in row["tags"]:
            groups.setdefault(tag, []).append(row)
    means = [each for each in figures if each.name != CORPUS_BLEU]
    return [
        {
            "name": tag,
            "cases": len(rows),
            "metrics": {each.name: _estimate(each, rows, "b", seed) for each in means},
        }
        for tag, rows in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    ]


def _paired(figure: Figure, by_position: Mapping[int, Facts], gate: Gate | None, seed: int) -> Json:
    facts = list(by_position.values())
    a, b = ([figure.of(row, side) for row in facts] for side in "ab")
    pair = paired(
        a, b, bounds=figure.bounds, gate=gate, better=figure.better, ids=[row["id"] for row in facts]
    )
    positions = list(by_position)
    for regression in pair["regressions"]:
        regression["position"] = positions[regression["position"]]
    if figure.name != CORPUS_BLEU or pair["gain"] is None:
        return pair
    gain = bootstrap(
        lambda totals: _bleu(totals[_BLEU_COUNTS:]) - _bleu(totals[:_BLEU_COUNTS]),
        np.hstack([_counts(facts, "a"), _counts(facts, "b")]),
        seed=seed,
        bounds=(-1, 1),
    ).to_dict()
    decision = gate and gate.decide(gain, None if pair["unpaired"] else gain, even=0)
    return {**pair, "difference": gain, "gain": gain, "winner": winner_of(gain), "gate": decision}
