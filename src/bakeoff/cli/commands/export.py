from pathlib import Path
from typing import Annotated

from bakeoff.cli.shared import RunName, flag
from bakeoff.display.plain import inert

_FORMATS = (
    "csv, jsonl, parquet, markdown, html, llm-comparator, judgebench or equator. Default: by extension."
)


def command(
    run: RunName,
    output: Annotated[Path, flag("Where to write.", "FILE", "--output", "-o")],
    format: Annotated[str | None, flag(_FORMATS, "NAME")] = None,
) -> None:
    """Write a run's rows, or its report, to a file."""
    from bakeoff.jobs.result import load

    print(f"Wrote {inert(load(run).export(output, format))}")
