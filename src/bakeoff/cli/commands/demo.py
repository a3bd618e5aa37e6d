import shlex
import sys
from pathlib import Path

import typer

import bakeoff
from bakeoff.cli.shared import Json, print_result

_QUESTIONS = Path(bakeoff.__file__).parent / "demo" / "questions.csv"
_A, _B = "SmolLM2-135M", "SmolLM2-1.7B"


def command(as_json: Json = False) -> None:
    """Compare two small models' real answers, with no key."""
    from bakeoff.jobs.compare.job import compare

    chatter = sys.stderr if as_json else sys.stdout
    words = ["bakeoff", "compare", _nearby(_QUESTIONS), "--a", _A, "--b", _B]
    print(f"$ {shlex.join(words)}\n", file=chatter, flush=True)
    result = compare(_nearby(_QUESTIONS), a=_A, b=_B, progress=True)
    print_result(result, as_json)
    report = result.export(result.home / "reports" / f"{result.run.id}.html")
    print(f"\nThe report is in {_nearby(report)}\nRead every case with: bakeoff view last", file=chatter)
    raise typer.Exit(result.exit_status)


def _nearby(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
