from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli.shared import Json, print_result

_FILE = "A run or rows from `export`, LLM Comparator's JSON, a JudgeBench judged file, or EQUATOR's folder."


def command(file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)], as_json: Json = False) -> None:
    """Store a teammate's run, or another tool's results."""
    from bakeoff.interop.importing import import_path

    print_result(import_path(Path(file)), as_json)
