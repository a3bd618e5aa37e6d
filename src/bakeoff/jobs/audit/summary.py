"""An audit's figures. The fields are keys of `--json`."""

from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.analysis.audit_facts import AuditFacts
from bakeoff.core import Run
from bakeoff.jobs.audit.card import Card, card
from bakeoff.jobs.audit.rivals import Difference, Panel, differences, panel


@dataclass(frozen=True, slots=True)
class AuditFigures:
    judges: list[Card]
    differences: list[Difference]
    panel: Panel | None


def summarise(run: Run, facts: Sequence[AuditFacts]) -> AuditFigures:
    names = [judge.name for judge in run.details.judges]
    cards = [card(judge, place, facts) for place, judge in enumerate(run.details.judges)]
    return AuditFigures(cards, differences(names, facts), panel(names, facts, run.details.seed))
