"""Looking for a comparison's findings."""

from bakeoff.analysis.findings.finding import Findings
from bakeoff.runs.findings.stored import stored_findings
from bakeoff.runs.pairwise.result import PairResult


def findings_of(result: PairResult, *, every_case: bool = False) -> Findings:
    return stored_findings(result) or Findings()
