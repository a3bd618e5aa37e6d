from typing import TYPE_CHECKING, Annotated, Any

import typer

from bakeoff.cli import shared
from bakeoff.cli.shared import flag, job_command

if TYPE_CHECKING:
    from bakeoff.runs.result import Result

_METRIC = "A built-in metric, a rubric file, or FILE.py:FUNCTION; may be repeated."


@job_command
def command(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table of responses, or of prompts.")],
    metric: Annotated[list[str] | None, flag(_METRIC, "NAME")] = None,
    judge: Annotated[str | None, flag("Applies the rubrics, such as openai:gpt-6-luna.", "MODEL")] = None,
    system: Annotated[str | None, flag("The system to score. Default: response.", "COLUMN|MODEL")] = None,
    a: Annotated[str | None, flag("Of two systems, the baseline.", "COLUMN|MODEL", "--a")] = None,
    b: Annotated[str | None, flag("Of two systems, the candidate.", "COLUMN|MODEL", "--b")] = None,
    repeats: Annotated[int, flag("Calls to average for a judged rating. Default: 3.", "N")] = 3,
    embeddings: shared.Embeddings = None,
    baseline: shared.BaselineRun = None,
    gate: shared.GateRule = None,
    **options: Any,
) -> "Result":
    """Measure responses by rubrics and text metrics."""
    from bakeoff.jobs.score.job import score

    return score(
        data,
        metric=metric or (),
        judge=judge,
        system=system,
        a=a,
        b=b,
        repeats=repeats,
        embeddings=embeddings,
        baseline=baseline,
        gate=gate,
        **options,
    )
