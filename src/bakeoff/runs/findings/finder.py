"""Looking for a comparison's findings."""

from bakeoff.analysis.findings.finding import Findings
from bakeoff.runs.findings.stored import stored_findings
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.themes.explaining import themes_of


def findings_of(result: PairResult, *, every_case: bool = False) -> Findings:
    return stored_findings(result) or Findings()


def prepare_why(result: PairResult, *, every_case: bool = False) -> None:
    themes_of(result)
    findings_of(result, every_case=every_case)
