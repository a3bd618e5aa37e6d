from typing import TYPE_CHECKING, Annotated, Any

import typer

from bakeoff.cli import shared
from bakeoff.cli.shared import flag, job_command

if TYPE_CHECKING:
    from bakeoff.runs.result import Result

_FILES = "Labelled pairs, hf:OWNER/NAME:SPLIT, or judged files in JudgeBench's layout."


@job_command
def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES)],
    judge: shared.Judges = None,
    protocol: shared.Protocols = None,
    criteria: shared.Criteria = None,
    template: shared.JudgeTemplate = None,
    single_game: Annotated[bool, flag("Ask in one order only.", None, "--single-game")] = False,
    probes: Annotated[bool, flag("Also test on tampered copies; needs no labels.", None, "--probes")] = False,
    **options: Any,
) -> "Result":
    """Find out how far a judge can be trusted."""
    from bakeoff.jobs.audit.job import audit

    asking: dict[str, Any] = {
        "judge": judge,
        "protocol": protocol,
        "criteria": criteria,
        "template": template,
    }
    return audit(files, **asking, single_game=single_game, probes=probes, **options)
