"""A finished or stopped run, and everything that is shown of it. Each job has a subclass."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from functools import cached_property
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.core import Estimate, Row, Run, missing_extra
from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Example, Examples, Headline
from bakeoff.jobs import common_blocks
from bakeoff.jobs.common_blocks import NEEDS_JUDGE
from bakeoff.store import Workspace, default_home

if TYPE_CHECKING:
    import pandas

LEAST_JUDGED = 0.9


class Result:
    def __init__(self, run: Run, home: Path | None = None) -> None:
        self.run = run
        self.home = home or default_home()

    def to_dict(self) -> dict[str, Any]:
        """The summary, as `--json` prints it."""
        return deepcopy(self.summary)

    def to_pandas(self) -> "pandas.DataFrame":
        """One row for each case, in input order."""
        try:
            import pandas
        except ImportError:
            raise missing_extra("pandas", "to_pandas()") from None
        return pandas.DataFrame(list(self.records()))

    def export(self, path: str | PathLike[str], format: str | None = None) -> Path:
        """Write the run to a file, in the format that its extension implies unless one is named."""
        from bakeoff.jobs.export import export

        return export(self, Path(path), format)

    def __str__(self) -> str:
        from bakeoff.display.terminal import as_text

        return as_text(self.shown())

    def __repr__(self) -> str:
        return f"<Bakeoff run {self.run.id}: {count(self.run.cases, 'case')}, {self.run.status}>"

    def _repr_html_(self) -> str:
        from bakeoff.display.html import as_fragment

        return as_fragment(self.shown())

    # What follows serves the command and the viewer, and is not part of the public API.

    def summarise(self) -> dict[str, Any]:
        """The job's own JSON keys, from `facts`. A `gate` key with `passed` sets the exit status."""
        raise NotImplementedError

    def judged_share(self, summary: Mapping[str, Any]) -> float:
        """How much of the work has a score. With several systems or metrics, the worst of them."""
        raise NotImplementedError

    def findings(self, summary: Mapping[str, Any]) -> list[Block]:
        """The summary for people, beginning with a Headline."""
        raise NotImplementedError

    def row_records(self, row: Row) -> Iterable[dict[str, Any]]:
        """A case's flat rows for CSV and DataFrames. All have the same keys."""
        raise NotImplementedError

    def describe(self, row: Row) -> Example:
        """A case for reading: its prompt, responses, and what was said of them."""
        raise NotImplementedError

    def marks(self, facts: Mapping[str, Any]) -> list[str]:
        """Short texts that the viewer shows on a case and filters by, such as "failed" or "wrong: gpt"."""
        return []

    def numbers(self, facts: Mapping[str, Any]) -> dict[str, float | None]:
        """A case's figures, which the viewer sorts by. Every case has the same keys."""
        return {}

    def quick_headline(self) -> Block:
        """For the viewer's first look at a large run, before its summary is ready."""
        return Headline(f"{self.run.job.capitalize()} of {count(self.run.cases, 'case')}")

    def examples(self) -> list[Examples]:
        """Cases worth reading, for the report."""
        return []

    def prepare(self) -> list[Block]:
        """Work out and store what only people read, such as themes. Gives notes on what could not be."""
        return []

    def shown(self) -> list[Block]:
        """`blocks`, after `prepare`."""
        notes = self.prepare()
        return [*self.blocks(), *notes]

    def refresh(self) -> None:
        """Forget the summary, after a change to what it reads."""
        self.__dict__.pop("summary", None)

    @cached_property
    def facts(self) -> dict[int, dict[str, Any]]:
        """By position, in input order."""
        with Workspace(self.home) as workspace:
            return dict(workspace.runs.facts(self.run.id))

    def rows(self, positions: Iterable[int] | None = None) -> Iterator[Row]:
        with Workspace(self.home) as workspace:
            if positions is None:
                yield from workspace.runs.rows(self.run.id)
            else:
                yield from filter(None, (workspace.runs.row(self.run.id, each) for each in positions))

    def first_positions(self, limit: int) -> list[int]:
        with Workspace(self.home) as workspace:
            return workspace.runs.first_positions(self.run.id, limit)

    def records(self, positions: Iterable[int] | None = None) -> Iterator[dict[str, Any]]:
        return (record for row in self.rows(positions) for record in self.row_records(row))

    @cached_property
    def summary(self) -> dict[str, Any]:
        run = self.run
        shared = {"job": run.job, "cases": run.cases, "source": run.source}
        spending = {
            "calls": {"made": 0, "cached": 0, "errors": 0},
            "tokens": {"input": 0, "output": 0},
            "cost": {"spent": 0.0, "reused": 0.0},
            **run.spending,
        }
        if plan := run.details.get("dry_run"):
            return {"run": None, **shared, **spending, "dry_run": plan, "notes": run.details.get("notes", [])}
        own = self.summarise()
        complete = self.is_complete(own)
        if own.get("gate") and not complete:
            own["gate"] |= {"passed": False, "outcome": "incomplete"}
        needs_judge = (
            run.details.get("refuses_long_answers") and not complete and "too_long" in own["failures"]
        )
        return {
            "run": run.id,
            **shared,
            "created": run.created,
            "status": run.status,
            "complete": complete,
            "stopped": run.stop,
            **own,
            **spending,
            "signature": run.signature,
            "notes": [*run.details.get("notes", ()), *own.get("notes", ())],
            "warnings": [
                *([NEEDS_JUDGE] if needs_judge else []),
                *run.details.get("warnings", ()),
                *own.get("warnings", ()),
            ],
        }

    def is_complete(self, summary: Mapping[str, Any]) -> bool:
        return self.run.status == "done" and self.judged_share(summary) >= LEAST_JUDGED

    def blocks(self) -> list[Block]:
        summary = self.summary
        if "dry_run" in summary:
            return common_blocks.dry_run(summary)
        headline, *findings = self.findings(summary)
        return [
            headline,
            *common_blocks.warnings(summary, LEAST_JUDGED),
            *findings,
            *common_blocks.about_the_run(summary),
        ]

    @property
    def exit_status(self) -> int:
        if not self.summary.get("complete", True):
            return 2 if NEEDS_JUDGE in self.summary["warnings"] else 3
        gate = self.summary.get("gate")
        return 1 if gate and not gate["passed"] else 0


def load(run: str = "last") -> Result:
    """A stored run's result, by its id or `last`."""
    with Workspace() as workspace:
        return result_of(workspace.runs.get(run), workspace.home)


def result_of(run: Run, home: Path | None = None) -> Result:
    """By convention, job `name` has `NameResult` in `bakeoff.jobs.name.result`."""
    module = import_module(f"bakeoff.jobs.{run.job}.result")
    result: Result = getattr(module, f"{run.job.capitalize()}Result")(run, home)
    return result


def as_json(estimate: Estimate | None) -> dict[str, Any] | None:
    return estimate.to_dict() if estimate else None


def with_results(case_columns: Mapping[str, Any], results: Mapping[str, Any]) -> dict[str, Any]:
    """A case's columns and then ours. A user's column of the same name is kept under another."""
    record = {}
    for name, value in case_columns.items():
        kept = name
        while kept.lower() in results or (kept != name and kept in case_columns):
            kept = f"field_{kept}"
        record[kept] = value
    return {**record, **results}
