"""A comparison's gates: which criterion each is about, and what it comes to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bakeoff.analysis.gate import (
    Gate,
    GateDecision,
    check_gate_names,
    gate_headline,
    overall_headlines,
    parse_gates,
)
from bakeoff.analysis.pair_facts import PairFacts
from bakeoff.analysis.performance import BOUNDED_NAMES, decide_performance, is_performance_gate
from bakeoff.analysis.performance_blocks import performance_gate_headline
from bakeoff.core import Criterion, Details, InputError, Run
from bakeoff.core.text import shorten
from bakeoff.display.blocks import Block
from bakeoff.jobs.compare.standing import Scored, Standing, rate_of_b_if_failures_were

WIN_RATE = "win_rate_b"
"""In a bound, B's rate on the first criterion."""


class CriterionGate(NamedTuple):
    gate: Gate
    criterion: int

    @property
    def bar(self) -> float:
        """For B's rate."""
        return self.gate.bound.value if self.gate.bound else 0.5 - self.gate.margin

    @property
    def is_floor(self) -> bool:
        return self.gate.bound is None or self.gate.bound.is_floor

    @property
    def credit_for_failure(self) -> float:
        """To A, such that a failure cannot help the gate pass."""
        return float(self.is_floor)


def check_gates(gates: Sequence[Gate], criteria: Sequence[Criterion], *, stop_early: bool) -> None:
    names = [each.name for each in criteria if each.name]
    check_gate_names(gates, names, [*names, WIN_RATE, *BOUNDED_NAMES])
    if stop_early and (gate := next(filter(is_performance_gate, gates), None)):
        raise InputError(f"--gate {gate.rule} needs a fixed number of cases. Leave out --stop-early.")


def criterion_gates(details: Details) -> Iterator[CriterionGate]:
    """A gate with no name stands for one on each criterion."""
    for gate in parse_gates(details.gates):
        for place, criterion in enumerate(details.criteria):
            if gate.is_about(criterion.name) or (gate.bound and gate.is_about(WIN_RATE) and place == 0):
                yield CriterionGate(gate, place)


def decide_gates(
    run: Run, standings: Sequence[Standing], cases: Sequence[Sequence[Scored]]
) -> list[GateDecision]:
    """`standings` and `cases` have an entry for each criterion."""
    return [
        each.gate.decide(
            standings[each.criterion].win_rate_b,
            rate_of_b_if_failures_were(each.credit_for_failure, run, cases[each.criterion]),
            even=0.5,
            name=run.details.criteria[each.criterion].name or None,
        )
        for each in criterion_gates(run.details)
    ]


def decide_performance_gates(run: Run, facts: Sequence[PairFacts]) -> list[GateDecision]:
    efforts, groups = [each.efforts[1] for each in facts], [each.group for each in facts]
    gates = filter(is_performance_gate, parse_gates(run.details.gates))
    return [decide_performance(gate, efforts, groups) for gate in gates]


def rate_name(details: Details) -> str:
    return "mean preference" if details.mean_preference else "win rate"


def gate_blocks(details: Details, decisions: Sequence[GateDecision]) -> list[Block]:
    shown: list[Block] = [*overall_headlines(decisions)]
    for decision in decisions:
        if decision.name in BOUNDED_NAMES:
            shown.append(performance_gate_headline(decision))
            continue
        figure = f"B's {rate_name(details)}"
        if decision.name and len(details.criteria) > 1:
            figure += f" on {shorten(decision.name, 60)}"
        shown.append(gate_headline(decision, figure))
    return shown
