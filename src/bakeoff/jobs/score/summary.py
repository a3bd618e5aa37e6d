"""A score run's figures, from its rows' facts alone. The types' fields are keys of `--json`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from bakeoff.analysis.gate import Gate, GateDecision, gate_from, joint_decision
from bakeoff.analysis.groups import group_means, members
from bakeoff.analysis.paired import Paired, PairedCase, paired
from bakeoff.analysis.tallies import (
    NOT_REACHED,
    as_numbers,
    count_causes,
    first_messages,
    winner_by_gain_of_b,
)
from bakeoff.core import Estimate, Run
from bakeoff.jobs.score.facts import ScoreFacts
from bakeoff.jobs.score.measures import Measure
from bakeoff.judges.metrics.computed import CORPUS_BLEU
from bakeoff.judges.metrics.text import corpus_bleu
from bakeoff.runs.baseline import NO_MATCH
from bakeoff.stats.arrays import Floats
from bakeoff.stats.intervals import bootstrap, mean

Means = dict[str, Estimate | None]
"""By measure."""

_BLEU_COUNTS = 10


@dataclass(frozen=True, slots=True)
class TagMeans:
    name: str
    cases: int
    metrics: Means


@dataclass(frozen=True, kw_only=True)
class ScoreFigures:
    systems: Mapping[str, str]
    metrics: Means
    """Of the one system, or of B."""
    spread: dict[str, float]
    failed: dict[str, int]
    failed_calls: int
    failures: dict[str, int]
    failure_examples: dict[str, str]
    tags: list[TagMeans]


@dataclass(frozen=True, kw_only=True)
class TwoSystemFigures(ScoreFigures):
    metrics_a: Means
    paired: dict[str, Paired]
    gate: GateDecision | None


def summarise(run: Run, by_position: Mapping[int, ScoreFacts], measures: Sequence[Measure]) -> ScoreFigures:
    facts, seed = list(by_position.values()), run.details.seed
    outcomes = [(name, each) for row in facts for side in row.sides.values() for name, each in side.items()]
    failed = [(name, each.failure) for name, each in outcomes if each.failure not in (None, NO_MATCH)]
    unreached = run.cases - len(facts)
    failures = [failure for _, failure in failed] + [NOT_REACHED] * unreached
    figures = ScoreFigures(
        systems=run.details.systems,
        metrics={each.name: _estimate(each, facts, "b", seed) for each in measures},
        spread={each.name: spread for each in measures if (spread := _spread(each, facts)) is not None},
        failed={x.name: unreached + sum(name == x.name for name, _ in failed) for x in run.details.metrics},
        failed_calls=sum(each.failed_calls for _, each in outcomes),
        failures=count_causes(failures),
        failure_examples=first_messages(failures),
        tags=_tags(measures, facts, seed),
    )
    if "a" not in run.details.systems:
        return figures
    gate = gate_from(run.details.gates)
    pairs = {each.name: _paired(each, by_position, gate, seed) for each in measures}
    decisions = [decision for each in measures if each.is_main and (decision := pairs[each.name].gate)]
    return TwoSystemFigures(
        **vars(figures),
        metrics_a={each.name: _estimate(each, facts, "a", seed) for each in measures},
        paired=pairs,
        gate=joint_decision(decisions) if decisions else None,
    )


def _estimate(measure: Measure, facts: Sequence[ScoreFacts], side: str, seed: int) -> Estimate | None:
    values = [measure.value(row, side) for row in facts]
    if all(value is None for value in values):
        return None
    if measure.name == CORPUS_BLEU:
        return bootstrap(_bleu, _counts(facts, side), seed=seed, bounds=(0, 1))
    return mean(as_numbers(group_means(values, [row.group for row in facts])), bounds=measure.scale.bounds)


def _bleu(totals: Floats) -> float:
    return corpus_bleu(totals.tolist())


def _counts(facts: Sequence[ScoreFacts], *sides: str) -> Floats:
    """A row for each group: the sums over its cases that every side has, so that they resample as one."""
    blank = [np.nan] * _BLEU_COUNTS
    by_case = np.hstack(
        [[row.sides[x][CORPUS_BLEU].fields.get("counts", blank) for row in facts] for x in sides]
    )
    whole = ~np.isnan(by_case).any(axis=1)
    kept = ([row for row in rows if whole[row]] for rows in members([row.group for row in facts]))
    return np.array([by_case[rows].sum(axis=0) if rows else blank * len(sides) for rows in kept], float)


def _spread(measure: Measure, facts: Sequence[ScoreFacts]) -> float | None:
    """The standard deviation between a case's repeats, averaged over the cases."""
    spreads = (row.sides["b"][measure.metric].spread for row in facts)
    known = [each[measure.name] for each in spreads if measure.name in each]
    return fmean(known) if known else None


def _tags(measures: Sequence[Measure], facts: Sequence[ScoreFacts], seed: int) -> list[TagMeans]:
    by_tag: dict[str, list[ScoreFacts]] = {}
    for row in facts:
        for tag in row.tags:
            by_tag.setdefault(tag, []).append(row)
    means = [each for each in measures if each.name != CORPUS_BLEU]
    return [
        TagMeans(tag, len(rows), {each.name: _estimate(each, rows, "b", seed) for each in means})
        for tag, rows in sorted(by_tag.items(), key=lambda tagged: (-len(tagged[1]), tagged[0]))
    ]


def _paired(measure: Measure, by_position: Mapping[int, ScoreFacts], gate: Gate | None, seed: int) -> Paired:
    cases = [
        PairedCase(position, row.id, measure.value(row, "a"), measure.value(row, "b"), row.group)
        for position, row in by_position.items()
    ]
    pair = paired(cases, measure.scale, gate)
    if measure.name != CORPUS_BLEU or pair.gain is None:
        return pair
    gain = bootstrap(
        lambda totals: _bleu(totals[_BLEU_COUNTS:]) - _bleu(totals[:_BLEU_COUNTS]),
        _counts(list(by_position.values()), "a", "b"),
        seed=seed,
        bounds=(-1, 1),
    )
    decision = gate.decide(gain, None if pair.unpaired else gain, even=0) if gate else None
    return replace(pair, difference=gain, gain=gain, winner=winner_by_gain_of_b(gain), gate=decision)
