"""The labelling screen: blind, in random order, and stored at once."""

from collections.abc import Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from bakeoff.core import InputError
from bakeoff.display.blocks import interval
from bakeoff.jobs.compare.result import CompareResult
from bakeoff.jobs.compare.summary import human_figures
from bakeoff.jobs.scoring import outcome_of
from bakeoff.jobs.tallies import mirrored
from bakeoff.web.cases import Painter
from bakeoff.web.library import OpenRun
from bakeoff.web.pages import render, run_of
from bakeoff.web.state import State


def _comparison(opened: OpenRun) -> CompareResult:
    if not isinstance(opened.result, CompareResult):
        raise InputError("Only a comparison's pairs can be labelled.")
    if opened.result.run.status == "running":
        raise InputError("Labels are drawn from the whole run. Wait until it has finished.")
    return opened.result


def _sides(facts: Mapping[str, Any]) -> str:
    """Left and right. The coin is the end of the pair's hash; the start decides the order of the draw."""
    return "ab" if int(facts["pair"][-1], 16) % 2 == facts["flipped"] else "ba"


def screen(request: Request) -> Response:
    result, state = _comparison(run_of(request)), State(request.query_params)
    position = result.labels.next_to_label()
    outcomes = {
        at: None if facts["score"] is None else outcome_of(facts["score"])
        for at, facts in result.facts.items()
    }
    human = human_figures(result.run, outcomes, result.labels)
    row = None if position is None else next(result.rows([position]))
    return render(
        "label.html",
        run=result.run,
        state=state,
        case=row and Painter(result, state).case(row, whole=True),
        sides=row and _sides(row.facts),
        human=human,
        agreement=interval(human and human["agreement"]),
        corrected=interval(mirrored(human and human["corrected_win_rate_a"]), mark=0.5),
    )


def give(opened: OpenRun, form: Mapping[str, str]) -> None:
    """`left`, `right`, `tie` and `skip` come from the screen; `a`, `b` and `even` from a picked case."""
    result, choice, given = _comparison(opened), form.get("choice", ""), form.get("position", "")
    facts = result.facts.get(int(given)) if given.isdecimal() else None
    if choice == "undo":
        result.labels.undo()
    elif not facts or not facts["pair"]:
        raise InputError("That pair cannot be labelled.")
    elif choice in ("a", "even", "b"):
        result.labels.add(int(given), {"a": 1.0, "even": 0.5, "b": 0.0}[choice], "picked")
    elif choice not in ("left", "right", "tie", "skip"):
        raise InputError(f"There is no label {choice!r}.")
    elif int(given) != result.labels.next_to_label():
        raise InputError("That pair was labelled in another tab. Load the page again.")
    else:
        left = float(_sides(facts)[0] == "a")
        result.labels.add(
            int(given), {"left": left, "right": 1 - left, "tie": 0.5, "skip": None}[choice], "random"
        )
    opened.forget_summary()
