"""A release gate: a rule that B must meet, decided on the interval."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

from bakeoff.core import Estimate, InputError
from bakeoff.display.blocks import Headline

DEFAULT_MARGIN = 0.05

GateOutcome = Literal["passed", "worse", "not_enough_evidence", "incomplete"]
GateRules = str | Sequence[str] | None
"""What a job's `gate` takes."""

_RELATIVE = re.compile(r"(?:(?P<name>.+):)?\s*(?P<kind>better|not-worse)\s*(?::(?P<margin>[^:]*))?", re.S)
_BOUND = re.compile(r"(?P<name>.+?)\s*(?P<sign>[<>]=?)\s*(?P<value>[^<>]+)", re.S)


@dataclass(frozen=True, slots=True)
class GateDecision:
    rule: str
    passed: bool
    outcome: GateOutcome
    bar: float
    tested: Estimate | None
    name: str | None = None
    """The criterion, metric or figure that was tested."""

    def as_incomplete(self) -> "GateDecision":
        return replace(self, passed=False, outcome="incomplete")


@dataclass(frozen=True, slots=True)
class Bound:
    sign: str
    """One of >, >=, < and <=."""
    value: float

    @property
    def is_floor(self) -> bool:
        return self.sign.startswith(">")

    def allows(self, figure: float) -> bool:
        if figure == self.value:
            return self.sign.endswith("=")
        return (figure > self.value) == self.is_floor


@dataclass(frozen=True, slots=True)
class Gate:
    rule: str
    margin: float = 0.0
    """How far below even B may be, as a fraction of the scale."""
    name: str | None = None
    """The criterion, metric or figure that it is about. Without one, it is about each of them."""
    bound: Bound | None = None
    """With a bound, B is held against a number and not against A."""

    @classmethod
    def parse(cls, rule: str) -> "Gate":
        text = str(rule).strip()
        if match := _RELATIVE.fullmatch(text):
            name, margin = match["name"] and match["name"].strip(), match["margin"]
            prefix = f"{name}:" if name else ""
            if match["kind"] == "better" and margin is None:
                return cls(f"{prefix}better", 0.0, name)
            fraction = DEFAULT_MARGIN if margin is None else _number(margin)
            if match["kind"] == "not-worse" and 0 <= fraction < 0.5:
                return cls(f"{prefix}not-worse:{fraction:g}", fraction, name)
        elif (match := _BOUND.fullmatch(text)) and math.isfinite(value := _number(match["value"])):
            name, sign = match["name"], match["sign"]
            return cls(f"{name}{sign}{match['value']}", name=name, bound=Bound(sign, value))
        raise InputError(
            f"--gate {rule}: give `better`, `not-worse`, or `not-worse:MARGIN` with a fraction under 0.5, "
            "such as not-worse:0.03. Put `NAME:` first for one criterion or metric. Or give a bound on B, "
            "such as 'exact_match>0.8', in quotes."
        )

    def is_about(self, name: str) -> bool:
        return self.name is None or self.name.casefold() == name.casefold()

    def decide(
        self,
        observed: Estimate | None,
        cautious: Estimate | None,
        *,
        even: float = 0,
        span: float = 1,
        name: str | None = None,
    ) -> GateDecision:
        """Both estimates are of B's standing, which is `even` for equal systems, or of the bounded figure.

        `observed` leaves failures out. `cautious` counts each against B, so that none can help it pass.
        """
        bound = self.bound or Bound(">", even - self.margin * span)
        outcome: GateOutcome = "not_enough_evidence"
        if observed and cautious and all(map(bound.allows, _limits(observed) + _limits(cautious))):
            outcome = "passed"
        elif observed and not any(bound.allows(x) or x == bound.value for x in _limits(observed)):
            outcome = "worse"
        return GateDecision(self.rule, outcome == "passed", outcome, bound.value, cautious, name or self.name)


def _limits(estimate: Estimate) -> tuple[float, float]:
    return estimate.low, estimate.high


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def parse_gates(rules: GateRules) -> tuple[Gate, ...]:
    """From a job's `gate`, or from `Details.gates`."""
    listed = [rules] if isinstance(rules, str) else rules or ()
    return tuple(dict.fromkeys(map(Gate.parse, listed)))


def gate_from(rules: Sequence[str]) -> Gate | None:
    return Gate.parse(rules[0]) if rules else None


def check_gate_names(gates: Iterable[Gate], compared: Collection[str], bounded: Collection[str]) -> None:
    """Refuse a gate about nothing, which would otherwise never fail.

    `compared` are the names on which B is held against A, and `bounded` those that take a bound.
    """
    for gate in gates:
        names = bounded if gate.bound else compared
        if gate.name is None or any(map(gate.is_about, names)):
            continue
        hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(gate.name, names, n=1))
        known = f"It can be about: {', '.join(names)}." if names else "Leave the name out."
        raise InputError(f"--gate {gate.rule}: this run has no {gate.name!r} for such a gate.{hint} {known}")


def joint_decision(decisions: Sequence[GateDecision]) -> GateDecision:
    """One decision from several, all of which must pass. That needs no correction for their number."""
    ranks = ("incomplete", "worse", "not_enough_evidence", "passed")
    return min(decisions, key=lambda each: ranks.index(each.outcome))


def overall_headlines(decisions: Sequence[GateDecision]) -> list[Headline]:
    """The line that stands above several gates. One gate needs none."""
    if len(decisions) < 2:
        return []
    unmet = sum(not each.passed for each in decisions)
    if unmet:
        return [Headline(f"Gates: {unmet} of {len(decisions)} not met.", tone="bad")]
    return [Headline(f"Gates: all {len(decisions)} passed.", tone="good")]


def gate_headline(gate: GateDecision, figure: str, style: str = ".1%") -> Headline:
    """`figure` names what was tested, such as "B's win rate"."""
    if gate.outcome == "incomplete":
        return Headline(f"Gate {gate.rule}: not met, because the run is incomplete.", tone="bad")
    rule = Gate.parse(gate.rule)
    bound = rule.bound
    verdict = {
        "passed": "passed",
        "worse": "not met, because B is past the bound" if bound else "not met, because B is worse",
        "not_enough_evidence": "not met, for want of evidence",
    }[gate.outcome]
    direction = "below" if bound and not bound.is_floor else "above"
    detail = f"{figure} must be surely {direction} {gate.bar:{style}}."
    if tested := gate.tested:
        span = f"{tested.low:{style}} to {tested.high:{style}}"
        detail += f" With any failures counted against B, it is {span}."
    if gate.outcome == "not_enough_evidence" and rule.margin and not bound and not gate.bar:
        detail += " The margin is a share of A's mean, which is 0, so equal systems cannot pass. Set a bound."
    return Headline(f"Gate {gate.rule}: {verdict}.", detail, "good" if gate.passed else "bad")
