"""Writing a run to a file."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal, cast

from bakeoff.core import InputError
from bakeoff.display.blocks import Examples
from bakeoff.display.html import as_page
from bakeoff.display.markdown import as_markdown
from bakeoff.formats import replacing, write_records
from bakeoff.jobs.result import Result

_BY_EXTENSION = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".parquet": "parquet",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".png": "png",
}
_WRITERS = {
    "png": "bakeoff.jobs.grade.charts:export",
    "llm-comparator": "bakeoff.jobs.exchange.llm_comparator:export",
    "judgebench": "bakeoff.jobs.exchange.judgebench:export",
    "equator": "bakeoff.jobs.exchange.equator:export",
}
FORMATS = ("csv", "jsonl", "parquet", "markdown", "html", *_WRITERS)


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


def export(result: Result, path: Path, format: str | None) -> Path:
    format = format_for(path, format)
    if "dry_run" in result.summary and format not in ("markdown", "html"):
        raise InputError("A dry run has no rows to export.")
    if _is_input(path, result.run.source):
        raise InputError(f"{path} is this run's own input, which would be lost. Export to another name.")
    if format in _WRITERS:
        write: Callable[[Result, Path], None] = resolve_name(_WRITERS[format])
        write(result, path)
    elif format in ("markdown", "html"):
        blocks = [
            *result.shown(),
            *(Examples(each.title, [x.shortened() for x in each.items]) for each in result.examples()),
        ]
        text = as_markdown(blocks) if format == "markdown" else as_page(result.run.source, blocks)
        with replacing(path) as temporary:
            temporary.write_text(text, "utf-8")
    else:
        write_records(result.records(), path, cast(Literal["csv", "jsonl", "parquet"], format))
    return path
