"""The pages that show runs."""

from collections.abc import Iterable, Sequence
from functools import cache
from math import ceil
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from bakeoff.core import InputError
from bakeoff.display import html
from bakeoff.display.blocks import Block, Headline, Note, Table
from bakeoff.runs.common_blocks import side_name
from bakeoff.runs.fields import Field, as_words, fields_of
from bakeoff.runs.pairwise.result import HasPairings, PairResult
from bakeoff.web.cases import CaseRenderer, images_of
from bakeoff.web.facets import number_text
from bakeoff.web.library import MOST_CASES_TO_WAIT_FOR, Library, OpenRun
from bakeoff.web.selection import Selection, search_title
from bakeoff.web.sidebar import Sidebar
from bakeoff.web.state import PRELOADED, TEXT_MODES, State
from bakeoff.web.text import is_web_address


@cache
def _environment() -> Environment:
    loader = ChoiceLoader([PackageLoader("bakeoff.web"), PackageLoader("bakeoff.display")])
    jinja = html.environment().overlay(loader=loader, auto_reload=False)
    jinja.filters = {**jinja.filters, "words": as_words, "number": number_text, "search_title": search_title}
    jinja.tests = {**jinja.tests, "web_address": is_web_address}
    return jinja


def render(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(_environment().get_template(template).render(values).encode(errors="replace"), status)


def library_of(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


def run_of(request: Request) -> OpenRun:
    return library_of(request).open(request.path_params["run"])


def summary(request: Request) -> Response:
    run = run_of(request)
    run.forget_summary()  # labels and audits change it
    with run.editing:
        blocks = run.result.shown()
    return render(
        "summary.html", run=run.result.run, paired=isinstance(run.result, PairResult), blocks=blocks
    )


def cases(request: Request) -> Response:
    """A large run's first rows come without its charts, which the page then asks for."""
    opened, state = run_of(request), State(request.query_params)
    result, run = opened.result, opened.result.run
    waits = "x-bakeoff" in request.headers and run.status != "running"
    if opened.is_quick or waits or not state.is_plain:
        values = _explored(opened, state)
    else:
        first = result.first_positions(state.rows)
        values = {"positions": first, "listed": run.finished, "fields": fields_of(result, first), "page": 1}
        values |= {"selection": None, "pages": 1, "function_values": {}, "top": [result.quick_headline()]}
    selection = values["selection"]
    renderer = CaseRenderer(result, state, selection.themes if selection else None)
    remote_images = request.cookies.get("bakeoff-images") == run.id
    request.state.images = "https: http: data:" if remote_images else ""
    if isinstance(result, PairResult):
        values["names"] = {side: side_name(run.details, side) for side in "ab"}
        if state.opened in (result.facts if state.opened >= 0 else ()):
            values["label"] = result.labels.latest().get(state.opened)
    return render(
        "cases.html",
        **values,
        run=run,
        paired=isinstance(result, PairResult),
        state=state,
        cases=[renderer.case(row) for row in result.rows(values["positions"])],
        opened=next((renderer.case(row, whole=True) for row in result.rows([state.opened])), None),
        columns=_columns(values["fields"], isinstance(result, PairResult)),
        sidebar=selection and Sidebar(selection, state, renderer.axis.middle),
        theme_problem=opened.theme_problem,
        remote_images=remote_images,
        text_modes=TEXT_MODES,
        preloaded=[each.name for each in PRELOADED],
    )


def _explored(opened: OpenRun, state: State) -> dict[str, Any]:
    result = opened.result
    if opened.themes is None and (result.run.finished <= MOST_CASES_TO_WAIT_FOR or "theme" in state.filters):
        opened.find_themes()
    selection = Selection(opened, state)
    order, snapshot = selection.order(), selection.index.snapshot
    pages = max(1, ceil(len(order) / state.rows))
    page = min(state.page, pages)
    places = order[(page - 1) * state.rows : page * state.rows]
    positions = snapshot.positions[places].tolist()
    shown = [
        x for name, x in state.functions.items() if x is state.function or state.shows(f"fn:{name}", False)
    ]
    return {
        "selection": selection,
        "positions": positions,
        "listed": len(order),
        "page": page,
        "pages": pages,
        "fields": snapshot.fields,
        "function_values": {
            each.name: dict(zip(positions, snapshot.results_of(each).values[places].tolist(), strict=True))
            for each in shown
            if each.name in selection.functions
        },
        "top": _top(opened.blocks(), result.leading_tables),
    }


def _top(blocks: Sequence[Block], tables: int) -> list[Block]:
    """The verdict and warnings. A comparison has its charts beside it; other jobs, their main tables."""
    verdict = [x for x in blocks if isinstance(x, Headline) or (isinstance(x, Note) and x.warning)]
    return [*verdict, *[x for x in blocks if isinstance(x, Table)][:tables]]


def _columns(fields: Iterable[Field], is_comparison: bool) -> dict[str, tuple[str, bool]]:
    """Each column's title, and whether it is shown by default."""
    own = {
        "a": ("Response A", True),
        "b": ("Response B", True),
        "score": ("Verdict", True),
        "reasons": ("Reasons", True),
        "rationales": ("Rationales", False),
    }
    return {
        "id": ("Id", True),
        "prompt": ("Prompt", True),
        "tags": ("Tags", False),
        **(own if is_comparison else {"responses": ("Responses", True), "remarks": ("Remarks", True)}),
        **{f"field:{x.name}": (x.name, x.declared and x.type != "per_rating_string") for x in fields},
    }


def image(request: Request) -> Response:
    result = run_of(request).result
    rows = result.rows([min(request.path_params["position"], 2**62)])
    images = [found for row in rows for _, found in images_of(row, result.run.details.imported.fields)]
    if request.path_params["number"] >= len(images):
        raise InputError("There is no such image.")
    chosen = images[request.path_params["number"]]
    return Response(chosen.data, media_type=chosen.media_type)


def pairing(request: Request) -> Response:
    opened = run_of(request)
    if not isinstance(opened.result, HasPairings):
        raise InputError("Only a ranking has pairings.")
    with opened.editing:
        comparison = opened.result.comparison(request.path_params["a"], request.path_params["b"])
    return RedirectResponse(f"/runs/{comparison.run.id}", 303)
