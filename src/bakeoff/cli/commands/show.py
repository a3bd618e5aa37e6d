from typing import Annotated

from bakeoff.cli.shared import Json, RunName, flag, print_result
from bakeoff.core import InputError


def command(
    run: RunName = "last",
    findings: Annotated[
        bool, flag("Read every case for findings, and show the summary in full.", None, "--findings")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print a stored run's summary."""
    from bakeoff.runs.result import load

    result = load(run)
    if findings:
        from bakeoff.runs.findings.finder import prepare_why
        from bakeoff.runs.pairwise.result import PairResult

        if not isinstance(result, PairResult):
            raise InputError(
                f"Only a comparison has findings, and {result.run.id} is a {result.run.job} run."
            )
        prepare_why(result, every_case=True)
    print_result(result, as_json, brief=not findings)
