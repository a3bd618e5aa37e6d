"""Who wins a comparison on one criterion, and how surely."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bakeoff.analysis.gate import Gate, GateDecision, gate_from
from bakeoff.analysis.groups import group_means
from bakeoff.analysis.outcomes import outcome_if_judged
from bakeoff.analysis.tallies import (
    Side,
    Tally,
    as_numbers,
    mirrored,
    rate,
    tally_outcomes,
    winner_by_rate_of_a,
)
from bakeoff.core import Estimate, Run
from bakeoff.jobs.compare.early_stop import StoppingRule
from bakeoff.stats.sequential import cases_to_decide


class Scored(NamedTuple):
    """All that the standing needs of a case."""

    score: float | None
    group: str | None
    draw: int | None


@dataclass(frozen=True, kw_only=True)
class Standing(Tally):
    systems: Mapping[str, str]
    win_rate_a: Estimate | None
    win_rate_b: Estimate | None
    winner: Side | None
    cases_to_decide: int | None
    gate: GateDecision | None

    @property
    def judged_share(self) -> float:
        return self.judged / max(1, self.judged + self.failed)


def standing(run: Run, cases: Sequence[Scored]) -> Standing:
    missing = [None] * unreached(run, len(cases))
    outcomes = [*(outcome_if_judged(each.score) for each in cases), *missing]
    groups = [*(each.group for each in cases), *missing]
    gate, early = gate_from(run.details.gates), run.details.stop_early
    if early:
        rule = _replayed(cases, gate)
        win_rate_a, cautious_a = rule.estimate(), rule.cautious_estimate()
    else:
        win_rate_a = rate(outcomes, groups)
        cautious_a = rate((1.0 if each is None else each for each in outcomes), groups) if gate else None

    tally, winner = tally_outcomes(outcomes), winner_by_rate_of_a(win_rate_a)
    more = None
    if tally.judged and not winner:
        more = cases_to_decide(as_numbers(group_means(outcomes, groups)), sequential=early)
    return Standing(
        **vars(tally),
        systems=run.details.systems,
        win_rate_a=win_rate_a,
        win_rate_b=mirrored(win_rate_a),
        winner=winner,
        cases_to_decide=more,
        gate=gate.decide(mirrored(win_rate_a), mirrored(cautious_a), even=0.5) if gate else None,
    )


def unreached(run: Run, stored: int) -> int:
    """Cases that a killed run never reached are failures too; those beyond an early stop are not."""
    return 0 if run.details.decided or run.status == "running" else run.cases - stored


def _replayed(cases: Sequence[Scored], gate: Gate | None) -> StoppingRule:
    by_draw: defaultdict[int, list[float | None]] = defaultdict(list)
    for each in cases:
        by_draw[each.draw or 0].append(each.score)
    rule = StoppingRule(gate)
    for draw in sorted(by_draw):
        rule.update(by_draw[draw])
    return rule
