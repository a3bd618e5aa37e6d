from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli.shared import Json, print_result

_FILE = "LLM Comparator's JSON, a JudgeBench judged file, EQUATOR's folder, or rows from `export`."


def command(file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)], as_json: Json = False) -> None:
    """Store another tool's results as a run."""
    from bakeoff.interop.importing import import_path

    print_result(import_path(Path(file)), as_json)
