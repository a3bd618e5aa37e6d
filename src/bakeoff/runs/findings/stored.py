"""A run's findings, as they are kept with it."""

from dataclasses import dataclass, field

from bakeoff.analysis.findings.finding import Finding, Findings, Found
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.themes.stored import attachment_name
from bakeoff.store import Workspace

_FINDINGS, _BEHAVIOURS = "findings", "behaviours"


@dataclass(frozen=True, slots=True)
class Behaviours:
    """What a model checked. It is kept apart, so that a new free search does not lose it."""

    found: list[Found] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def stored_behaviours(result: PairResult) -> Behaviours:
    with Workspace(result.home) as workspace:
        name = attachment_name(result, _BEHAVIOURS)
        return workspace.runs.attachment(result.run.id, name, Behaviours) or Behaviours()


def save_behaviours(result: PairResult, behaviours: Behaviours) -> None:
    with Workspace(result.home) as workspace:
        workspace.runs.attach(result.run.id, attachment_name(result, _BEHAVIOURS), behaviours)


def stored_findings(result: PairResult) -> Findings | None:
    """None if they have not been looked for yet."""
    with Workspace(result.home) as workspace:
        return workspace.runs.attachment(result.run.id, attachment_name(result, _FINDINGS), Findings)


def finding_figures(result: PairResult) -> list[Finding] | None:
    """A summary's `findings`."""
    stored = stored_findings(result)
    return stored.listed if stored else None


def save_findings(result: PairResult, findings: Findings) -> None:
    with Workspace(result.home) as workspace:
        workspace.runs.attach(result.run.id, attachment_name(result, _FINDINGS), findings)
    result.refresh()
