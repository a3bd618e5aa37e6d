"""A run's findings, as they are kept with it."""

from bakeoff.analysis.findings.finding import Finding, Findings
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.themes.stored import attachment_name
from bakeoff.store import Workspace

_FINDINGS = "findings"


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
