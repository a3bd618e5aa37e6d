import json
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bakeoff.cli.shared import flag
from bakeoff.core.text import shorten

if TYPE_CHECKING:
    from bakeoff.runs.listing import ListedRun

Order = Literal["date", "name", "result", "cost"]


def command(
    search: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="Only the runs that mention it.", show_default=False)
    ] = "",
    sort: Annotated[Order, flag("By date (the default), name, result or cost.", "KEY")] = "date",
    as_json: Annotated[bool, flag("Print the list as JSON.", None, "--json")] = False,
) -> None:
    """List the stored runs, newest first."""
    from bakeoff.display.blocks import Note, Table
    from bakeoff.display.terminal import print_blocks
    from bakeoff.runs.history import list_runs
    from bakeoff.runs.listing import in_order
    from bakeoff.store import default_home
    from bakeoff.store.codec import as_json as plain

    every = list_runs()
    runs = in_order([each for each in every if each.mentions(search)], sort)
    if as_json:
        print(json.dumps(plain(runs), indent=2))
    elif runs:
        columns = ("Run", "Started", "Status", "What was run", "Result", "Cost")
        print_blocks([Table("Runs", columns, [_cells(each) for each in runs])])
    elif every:
        print_blocks([Note(f"No run mentions {search!r}.")])
    else:
        print_blocks([Note(f"No runs in {default_home()} yet. Try `bakeoff demo`.")])


def _cells(run: "ListedRun") -> list[str]:
    from bakeoff.display.plain import dollars

    what = [f"{' vs '.join(run.systems)} on {run.cases:,} of {run.source}" if run.systems else run.source]
    if run.judges:
        what.append(f"judge {', '.join(run.judges)}")
    if run.criteria:
        what.append(f"by {shorten(', '.join(run.criteria), 60)}")
    outcome = [str(run.result)] if run.result else []
    if run.gate:
        outcome.append(f"gate {run.gate_words}")
    return [
        f"{run.name} {run.run}" if run.name else run.run,
        f"{datetime.fromisoformat(run.created).astimezone():%Y-%m-%d %H:%M}",
        run.state,
        "; ".join(what),
        "; ".join(outcome),
        dollars(run.cost),
    ]
