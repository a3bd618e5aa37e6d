"""A release gate: a rule that B must meet, decided on the interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bakeoff.core import Estimate, InputError
from bakeoff.display.blocks import Headline

DEFAULT_MARGIN = 0.05

GateOutcome = Literal["passed", "worse", "not_enough_evidence", "incomplete"]


@dataclass(frozen=True, slots=True)
class GateDecision:
    rule: str
    passed: bool
    outcome: GateOutcome
    bar: float
    tested: Estimate | None

    def as_incomplete(self) -> "GateDecision":
        return replace(self, passed=False, outcome="incomplete")


@dataclass(frozen=True, slots=True)
class Gate:
    rule: str
    margin: float
    """How far below even B may be, as a fraction of the scale."""

    @classmethod
    def parse(cls, rule: str) -> "Gate":
        name, colon, margin = str(rule).strip().partition(":")
        if name == "better" and not colon:
            return cls(name, 0.0)
        try:
            fraction = float(margin) if colon else DEFAULT_MARGIN
        except ValueError:
            fraction = -1
        if name != "not-worse" or not 0 <= fraction < 0.5:
            raise InputError(
                f"--gate {rule}: give `better`, `not-worse`, or `not-worse:MARGIN` with a fraction "
                "under 0.5, such as not-worse:0.03."
            )
        return cls(f"not-worse:{fraction:g}", fraction)

    def decide(
        self, observed: Estimate | None, cautious: Estimate | None, *, even: float, span: float = 1
    ) -> GateDecision:
        """Both estimates are of B's standing, which is `even` for equal systems.

        `observed` leaves failures out. `cautious` counts each against B, so that none can help it pass.
        """
        bar = even - self.margin * span
        outcome: GateOutcome = "not_enough_evidence"
        if observed and cautious and min(observed.low, cautious.low) > bar:
            outcome = "passed"
        elif observed and observed.high < bar:
            outcome = "worse"
        return GateDecision(self.rule, outcome == "passed", outcome, bar, cautious)


def gate_from(rules: Sequence[str]) -> Gate | None:
    return Gate.parse(rules[0]) if rules else None


def joint_decision(decisions: Sequence[GateDecision]) -> GateDecision:
    """One decision from several, all of which must pass. That needs no correction for their number."""
    ranks = ("incomplete", "worse", "not_enough_evidence", "passed")
    return min(decisions, key=lambda each: ranks.index(each.outcome))


def gate_headline(gate: GateDecision, figure: str, style: str = ".1%") -> Headline:
    """`figure` names what was tested, such as "B's win rate"."""
    if gate.outcome == "incomplete":
        return Headline(f"Gate {gate.rule}: not met, because the run is incomplete.", tone="bad")
    verdict = {
        "passed": "passed",
        "worse": "not met, because B is worse",
        "not_enough_evidence": "not met, for want of evidence",
    }[gate.outcome]
    detail = f"{figure} must be surely above {gate.bar:{style}}."
    if tested := gate.tested:
        span = f"{tested.low:{style}} to {tested.high:{style}}"
        detail += f" With any failures counted against B, it is {span}."
    return Headline(f"Gate {gate.rule}: {verdict}.", detail, "good" if gate.passed else "bad")
