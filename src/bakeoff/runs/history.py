"""All the runs of a workspace, and those of them that are tries on the same cases."""

from pathlib import Path

from bakeoff.runs.listing import ListedRun, listed
from bakeoff.runs.result import result_of
from bakeoff.store import Workspace


def list_runs(home: Path | None = None) -> list[ListedRun]:
    """Newest first."""
    with Workspace(home) as workspace:
        return [line or _line(workspace, run_id) for run_id, line in workspace.runs.listings(ListedRun)]


def _line(workspace: Workspace, run_id: str) -> ListedRun:
    run = workspace.runs.get(run_id)
    return listed(run) if run.status == "running" else result_of(run, workspace.home).listing()


def history(run_id: str, home: Path | None = None) -> list[ListedRun]:
    """The runs that give the same figure for the same cases as this one, oldest first and itself included."""
    runs = list_runs(home)
    own = next((each for each in runs if each.run == run_id), None)
    if own is None or own.result is None or own.cases_digest is None:
        return []
    kind = (own.job, own.cases_digest, own.criteria[:1], own.result.name)
    return [
        each
        for each in reversed(runs)
        if each.result and (each.job, each.cases_digest, each.criteria[:1], each.result.name) == kind
    ]
