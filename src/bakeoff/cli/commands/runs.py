import json
from datetime import datetime
from typing import Annotated

from bakeoff.cli.shared import flag


def command(as_json: Annotated[bool, flag("Print the list as JSON.", None, "--json")] = False) -> None:
    """List the stored runs, newest first."""
    from bakeoff.display.blocks import Cell, Note, Table
    from bakeoff.display.terminal import print_blocks
    from bakeoff.store import Workspace

    with Workspace() as workspace:
        runs = workspace.runs.all()
    if as_json:
        keys = ("job", "created", "status", "source", "cases", "finished")
        print(
            json.dumps(
                [{"run": run.id, **{key: getattr(run, key) for key in keys}} for run in runs], indent=2
            )
        )
        return
    rows: list[list[Cell]] = [
        [
            run.id,
            f"{datetime.fromisoformat(run.created).astimezone():%Y-%m-%d %H:%M}",
            run.status,
            run.cases,
            run.source,
        ]
        for run in runs
    ]
    table = Table("Runs", ("Run", "Started", "Status", "Cases", "Data"), rows)
    print_blocks([table if runs else Note(f"No runs in {workspace.home} yet. Try `bakeoff demo`.")])
