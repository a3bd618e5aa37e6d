"""The pages about several runs: their list, the history of tries on the same cases, and a diff of two."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Literal, cast
from urllib.parse import quote

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from bakeoff.core import InputError
from bakeoff.runs.diff.blocks import leading_blocks
from bakeoff.runs.diff.change import ChangedCase
from bakeoff.runs.diff.result import ChangedTexts
from bakeoff.runs.history import history as history_of
from bakeoff.runs.history import list_runs
from bakeoff.runs.listing import ListedRun, in_order
from bakeoff.web.library import Library
from bakeoff.web.rendering import library_of, redirect, render, render_run, run_of
from bakeoff.web.state import State
from bakeoff.web.text import NO_HIGHLIGHTS, as_diff, as_markdown, as_raw

Order = Literal["date", "name", "result", "cost"]

_RUNS_A_PAGE = 20
_CHARTED = 40
_LONGEST_RESPONSE = 20_000


@dataclass(frozen=True, slots=True)
class RunList:
    """One page of it."""

    runs: Sequence[ListedRun]
    listed: int
    total: int
    page: int
    pages: int


def run_list(library: Library, state: State) -> RunList:
    every, key = list_runs(library.home), state["sort"].removeprefix("-")
    found = [each for each in every if each.mentions(state["q"])] if state["q"] else every
    ordered = in_order(found, cast(Order, key) if key in ("name", "result", "cost") else "date")
    if state["sort"].startswith("-"):
        ordered.reverse()
        ordered.sort(key=lambda each: key in ("name", "result", "cost") and getattr(each, key) is None)
    page, pages, shown = _paged(len(ordered), state.page, _RUNS_A_PAGE)
    return RunList(ordered[shown], len(ordered), len(every), page, pages)


def _paged(size: int, wanted: int, rows: int) -> tuple[int, int, slice]:
    pages = max(1, ceil(size / rows))
    page = min(wanted, pages)
    return page, pages, slice((page - 1) * rows, page * rows)


def history(request: Request) -> Response:
    opened = run_of(request)
    tries = history_of(opened.result.run.id, opened.result.home)
    charted = tries[-_CHARTED:]
    limits = [
        x for each in charted if each.result for x in (each.result.estimate.low, each.result.estimate.high)
    ]
    return render_run(
        request,
        "history.html",
        opened,
        State(request.query_params),
        tries=tries,
        charted=charted,
        span=(min(limits, default=0), max(limits, default=1)),
        comparable=bool(tries and opened.result.tracked()),
    )


def choose_diff(request: Request) -> Response:
    """The two runs that were ticked in the list, the older one first."""
    ticked = request.query_params.getlist("run")
    chosen = [each.run for each in list_runs(library_of(request).home) if each.run in ticked]
    if len(chosen) != 2:
        raise InputError("Tick two runs to see what changed between them.")
    return redirect(request, f"/diff/{quote(chosen[1])}/{quote(chosen[0])}")


@dataclass(frozen=True, slots=True)
class ShownChange:
    case: ChangedCase
    prompt: Markup
    responses: Sequence[Markup]
    is_same_response: bool


def diff(request: Request) -> Response:
    state = State(request.query_params)
    found = library_of(request).diff(request.path_params["before"], request.path_params["after"])
    place = min(state.criterion, len(found.followed) - 1)
    followed = found.followed[place]
    changed = followed.change.changed
    lists = {
        "worse": [case for case in changed if not case.improved],
        "better": [case for case in reversed(changed) if case.improved],
    }
    unmatched = {"added": found.matching.added, "removed": found.matching.removed}
    counts = {name: len(x) for name, x in lists.items()} | {name: len(x) for name, x in unmatched.items()}
    shows = state["show"] if state["show"] in counts else next((x for x in counts if counts[x]), "worse")
    page, pages, shown = _paged(counts[shows], state.page, state.rows)
    cases = lists.get(shows, [])[shown]
    owner = found.before if shows == "removed" else found.after
    return render(
        request,
        "diff.html",
        state=state,
        diff=found,
        blocks=leading_blocks(found),
        place=place,
        followed=followed,
        counts=counts,
        shows=shows,
        page=page,
        pages=pages,
        changes=[
            _shown(x, texts, state) for x, texts in zip(cases, found.texts(followed, cases), strict=True)
        ],
        owner=owner.run,
        unmatched=list(owner.rows(case.position for case in unmatched.get(shows, [])[shown])),
    )


def _shown(case: ChangedCase, texts: ChangedTexts, state: State) -> ShownChange:
    both = [(each or "")[:_LONGEST_RESPONSE] for each in (texts.response_before, texts.response_after)]
    if state.text == "diff":
        responses = as_diff(both, [NO_HIGHLIGHTS] * 2, shared=False)
    else:
        responses = [(as_markdown if state.text == "markdown" else as_raw)(each) for each in both]
    is_same = texts.response_before == texts.response_after
    return ShownChange(case, as_raw(texts.prompt[:_LONGEST_RESPONSE]), responses, is_same)
