"""What a comparison can say about its judge: its latest audit."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bakeoff.core import Estimate, Run
from bakeoff.core.details import JudgeIdentity
from bakeoff.core.text import count
from bakeoff.display.blocks import interval
from bakeoff.runs.result import result_of
from bakeoff.store import Workspace


@dataclass(frozen=True, slots=True)
class AuditQuote:
    run: str
    source: str
    cases: int
    accuracy_ties_half: Estimate | None
    failed: int
    flags: list[str]


@dataclass(frozen=True, slots=True)
class JudgeAudit:
    judge: str
    audit: AuditQuote | None


class AuditsJudges(ABC):
    """A result that tells how far its judges can be trusted."""

    @abstractmethod
    def quote(self, place: int) -> AuditQuote:
        """Of the judge at this place in `Details.judges`."""


def latest_audits(run: Run, home: Path) -> list[JudgeAudit]:
    """For each judge, the headline figures of its newest whole audit."""
    wanted = {judge.name: judge.identity for judge in run.details.judges if judge.identity}
    with Workspace(home) as workspace:
        runs = workspace.runs.all() if wanted else []
    return [JudgeAudit(name, _latest(identity, runs, home)) for name, identity in wanted.items()]


def _latest(identity: JudgeIdentity, runs: Iterable[Run], home: Path) -> AuditQuote | None:
    if identity.function is None:  # with no version, a function's name does not tell that it is the same
        return None
    for run in runs:
        identities = [judge.identity for judge in run.details.judges]
        if run.status == "done" and identity in identities:
            result = result_of(run, home)
            if isinstance(result, AuditsJudges):
                return result.quote(identities.index(identity))
    return None


def audit_sentence(entry: JudgeAudit) -> str:
    audit = entry.audit
    if audit is None:
        return f"none of {entry.judge} with this protocol; `bakeoff audit` tells how far to trust it"
    accuracy = audit.accuracy_ties_half
    right = f"was right on {interval(accuracy)} of" if accuracy else "was probed with"
    flags = f", flagged for: {', '.join(audit.flags).replace('_', ' ')}" if audit.flags else ""
    failed = f" and failed on {audit.failed:,}" if audit.failed else ""
    pairs = count(accuracy.n if accuracy else audit.cases, "pair")
    return f"{entry.judge} {right} {pairs} in {audit.source}{failed}{flags} ({audit.run})"
