from bakeoff.cli.shared import Json, RunName, print_result


def command(run: RunName = "last", as_json: Json = False) -> None:
    """Print a stored run's summary."""
    from bakeoff.runs.result import load

    print_result(load(run), as_json)
