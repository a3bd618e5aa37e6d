"""Writing a run to a file."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal, Protocol, cast

from bakeoff.core import InputError, Run
from bakeoff.display.blocks import Block, Examples
from bakeoff.display.html import as_page
from bakeoff.display.markdown import as_markdown
from bakeoff.formats import Record, replacing, write_records
from bakeoff.runs.report import report_blocks

_BY_EXTENSION = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".parquet": "parquet",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".png": "png",
    ".bakeoff": "bakeoff",
}
# Each of these is written by a function of the result and the path. They load on first use.
_WRITERS = {
    "bakeoff": "bakeoff.interop.run_file:export",
    "png": "bakeoff.interop.leaderboard_png:export",
    "llm-comparator": "bakeoff.interop.llm_comparator:export",
    "judgebench": "bakeoff.interop.judgebench:export",
    "equator": "bakeoff.interop.equator:export",
}
FORMATS = ("csv", "jsonl", "parquet", "markdown", "html", *_WRITERS)


class Exportable(Protocol):
    run: Run
    leading_tables: int

    def shown(self) -> list[Block]: ...

    def examples(self) -> list[Examples]: ...

    def records(self) -> Iterator[Record]: ...


def format_for(path: Path, format: str | None) -> str:
    format = format or _BY_EXTENSION.get(path.suffix.lower())
    if format not in FORMATS:
        problem = f"There is no format {format!r}" if format else f"The name {path.name} implies no format"
        raise InputError(f"{problem}. Give --format one of: {', '.join(FORMATS)}.")
    return format


def _is_input(path: Path, source: str) -> bool:
    for name in (source, *source.split(", ")):
        with suppress(OSError, ValueError):  # a source need not be a file
            if path.samefile(name):
                return True
    return False


def export(result: Exportable, path: Path, format: str | None) -> Path:
    format = format_for(path, format)
    if result.run.dry_run and format not in ("markdown", "html"):
        raise InputError("A dry run has no rows to export.")
    if _is_input(path, result.run.source):
        raise InputError(f"{path} is this run's own input, which would be lost. Export to another name.")
    if format in _WRITERS:
        resolve_name(_WRITERS[format])(result, path)
    elif format in ("markdown", "html"):
        title, blocks = report_blocks(result.run, result.shown(), result.examples(), result.leading_tables)
        text = as_markdown(blocks) if format == "markdown" else as_page(title, blocks)
        with replacing(path) as temporary:
            temporary.write_text(text, "utf-8")
    else:
        write_records(result.records(), path, cast(Literal["csv", "jsonl", "parquet"], format))
    return path
