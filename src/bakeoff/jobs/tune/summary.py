"""A tuning's figures. The types' fields are keys of `--json`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.analysis.groups import count_groups, group_means
from bakeoff.analysis.judge_figures import JudgedPairs, lead_on
from bakeoff.analysis.tallies import as_numbers, count_causes, first_messages
from bakeoff.core import Estimate, Run
from bakeoff.jobs.tune.facts import TODAY, Findings, Offer, Part, TuneFacts
from bakeoff.stats.agreement import paired_test

LEAST_JUDGED_SHARE = 0.9
USUALLY_NEEDED = 250
"""Groups with which a gain of 10 points is shown about four times in five. See benchmarks/tune.py."""
_SMALLEST_GAIN_WORTH_LABELS = 0.02
_POWER = 2.80 / 1.96
"""How much larger than an interval's half a gain must be, to be shown four times in five."""


@dataclass(frozen=True, slots=True)
class PartSize:
    pairs: int
    groups: int


@dataclass(frozen=True, kw_only=True)
class Tried:
    """A candidate on the choosing pairs. The winner's figure flatters it, since it was chosen by that."""

    name: str
    model: str
    protocol: str
    pairs: int
    accuracy_ties_half: Estimate | None
    failed: int
    cost_per_1000: float | None


@dataclass(frozen=True, kw_only=True)
class Proven(Tried):
    """A candidate on the held-out pairs."""

    flags: list[str]
    against_best: Estimate | None
    """Its accuracy less the best candidate's."""
    use: Offer | None


@dataclass(frozen=True, slots=True, kw_only=True)
class TuneFigures:
    before: Estimate | None
    after: Estimate | None
    gain: Estimate | None
    improved: bool
    labels_needed: int | None
    """In all and on distinct prompts, where more of them could settle the question."""
    today: Proven | None
    best: Proven | None
    cheapest: Proven | None
    """Of several models, the cheapest that the choosing pairs could not tell from the best."""
    guidelines: str | None
    split: dict[Part, PartSize]
    candidates: list[Tried]
    failures: dict[str, int]
    failure_examples: dict[str, str]


def summarise(run: Run, facts: Sequence[TuneFacts], findings: Findings) -> TuneFigures:
    names: tuple[Part, ...] = ("teaching", "choosing", "held_out")
    parts = {name: [row for row in facts if row.part == name] for name in names}
    held_out, best = parts["held_out"], findings.best

    def proven(place: int | None, use: Offer | None = None) -> Proven | None:
        if place is None or best is None:
            return None
        pairs = JudgedPairs(held_out, place)
        against_best = None if place == best else gain_on(held_out, place, best)
        return Proven(
            **vars(_tried(run, pairs, place)), flags=pairs.biases, against_best=against_best, use=use
        )

    today, winner = proven(TODAY), proven(best, findings.best_offer)
    gain = None if best is None else gain_on(held_out, best, TODAY)
    improved = run.status == "done" and best is not None and is_better(held_out, best)
    failures = [verdict.failure for row in facts for verdict in row.judges if verdict]
    needed = None
    if findings.too_few_labels:
        needed = USUALLY_NEEDED
    elif gain and run.status == "done":
        needed = _labels_needed(gain)
    return TuneFigures(
        before=today.accuracy_ties_half if today else None,
        after=winner.accuracy_ties_half if winner else None,
        gain=gain,
        improved=improved,
        labels_needed=needed,
        today=today,
        best=winner,
        cheapest=proven(findings.cheapest, findings.cheapest_offer),
        guidelines=findings.guidelines or None,
        split={
            name: PartSize(len(rows), count_groups([x.group for x in rows])) for name, rows in parts.items()
        },
        candidates=[
            _tried(run, JudgedPairs(parts["choosing"], place), place)
            for place in range(len(run.details.judges))
            if facts
        ],
        failures=count_causes(failures),
        failure_examples=first_messages(failures),
    )


def _tried(run: Run, pairs: JudgedPairs, place: int) -> Tried:
    judge, cost = run.details.judges[place], pairs.cost_per_pair
    return Tried(
        name=judge.name,
        model=judge.model,
        protocol=judge.protocol,
        pairs=len(pairs.seen),
        accuracy_ties_half=pairs.accuracy,
        failed=len(pairs.seen) - len(pairs.judged),
        cost_per_1000=cost and 1000 * cost,
    )


def gain_on(held_out: Sequence[TuneFacts], place: int, other: int) -> Estimate | None:
    test = lead_on(held_out, place, other)
    if test and place == other:
        return Estimate(0.0, 0.0, 0.0, "the same judge", test.difference.n, test.difference.left_out)
    return test.difference if test else None


def is_better(held_out: Sequence[TuneFacts], place: int) -> bool:
    """The one test of a tuning. It must pass even with the candidate's failures counted as mistakes."""
    rows = [row for row in held_out if row.credit(TODAY) is not None]
    gain, judged = gain_on(rows, place, TODAY), sum(row.credit(place) is not None for row in held_out)
    if gain is None or gain.low <= 0 or judged < LEAST_JUDGED_SHARE * len(held_out):
        return False
    groups = [row.group for row in rows]
    today, own = (
        as_numbers(group_means((x.credit(each) or 0.0 for x in rows), groups)) for each in (TODAY, place)
    )
    return paired_test(today, own).difference.low > 0


def _labels_needed(gain: Estimate) -> int | None:
    """To show a gain of the size that was seen. An interval narrows with the root of the labels."""
    if gain.low > 0 or gain.value < _SMALLEST_GAIN_WORTH_LABELS:
        return None
    needed = 2 * gain.n * (_POWER * (gain.value - gain.low) / gain.value) ** 2
    return int(round(needed, 1 - math.floor(math.log10(needed))))
