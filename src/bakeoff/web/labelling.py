"""The labelling screen: blind, in random order, and stored at once."""

from collections.abc import Mapping

from starlette.requests import Request
from starlette.responses import Response

from bakeoff.analysis.pair_facts import PairFacts
from bakeoff.analysis.tallies import mirrored
from bakeoff.core import InputError
from bakeoff.display.blocks import interval
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.web.cases import CaseRenderer
from bakeoff.web.library import OpenRun
from bakeoff.web.pages import render, run_of
from bakeoff.web.state import State


def _comparison(opened: OpenRun) -> PairResult:
    if not isinstance(opened.result, PairResult):
        raise InputError("Only a comparison's pairs can be labelled.")
    if opened.result.run.status == "running":
        raise InputError("Labels are drawn from the whole run. Wait until it has finished.")
    return opened.result


def _sides(facts: PairFacts) -> str:
    """Left and right. The coin is the end of the pair's hash; the start decides the order of the draw."""
    return "ab" if int(str(facts.pair)[-1], 16) % 2 == facts.flipped else "ba"


def screen(request: Request) -> Response:
    result, state = _comparison(run_of(request)), State(request.query_params)
    position = result.labels.next_to_label()
    human = result.labels.figures()
    row = None if position is None else next(result.rows([position]))
    return render(
        "label.html",
        run=result.run,
        paired=True,
        state=state,
        case=row and CaseRenderer(result, state).case(row, whole=True),
        sides=row and _sides(row.facts),
        human=human,
        agreement=interval(human.agreement if human else None),
        corrected=interval(mirrored(human.corrected_win_rate_a if human else None), mark=0.5),
    )


def give(opened: OpenRun, form: Mapping[str, str]) -> None:
    """`left`, `right`, `tie` and `skip` come from the screen; `a`, `b` and `even` from a picked case."""
    result, choice, given = _comparison(opened), form.get("choice", ""), form.get("position", "")
    facts = result.facts.get(int(given)) if given.isdecimal() else None
    if choice == "undo":
        result.labels.undo()
    elif not facts or not facts.pair:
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
