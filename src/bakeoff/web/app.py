"""The viewer's routes."""

from collections.abc import Awaitable, Callable, Mapping
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from bakeoff.core import BakeoffError, InputError
from bakeoff.display.html import stylesheet
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.themes import edits
from bakeoff.runs.themes.explaining import themes_of
from bakeoff.web import files, labelling, pages
from bakeoff.web.guard import Access, Guard
from bakeoff.web.library import Library, OpenRun

_LONGEST_FORM = 10_000

Change = Callable[[OpenRun, Mapping[str, str]], None]


def make_app(library: Library, access: Access) -> ASGIApp:
    routes = [
        Route("/", files.home),
        Route("/import", files.upload, methods=["POST"]),
        Route("/runs/{run}", pages.cases),
        Route("/runs/{run}/summary", pages.summary),
        Route("/runs/{run}/label", labelling.screen),
        Route("/runs/{run}/labels", _changing(labelling.give), methods=["POST"]),
        Route("/runs/{run}/themes", _changing(_edit_themes), methods=["POST"]),
        Route("/runs/{run}/export/{format}", files.download),
        Route("/runs/{run}/pair/{a:int}/{b:int}", pages.pairing),
        Route("/runs/{run}/cases/{position:int}/images/{number:int}", pages.image),
        Route("/static/blocks.css", lambda _: Response(stylesheet(), media_type="text/css")),
        Mount("/static", StaticFiles(packages=[("bakeoff.web", "static")])),
    ]
    app = Starlette(routes=routes, exception_handlers={BakeoffError: _explain})
    app.state.library = library
    return Guard(app, access)


def _changing(change: Change) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        if not 0 < int(request.headers.get("content-length", 0)) <= _LONGEST_FORM:
            raise InputError("The form is empty or too long.")
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))

        def apply() -> None:
            opened = pages.run_of(request)
            with opened.editing:
                change(opened, form)

        await run_in_threadpool(apply)
        return Response(status_code=204)

    return respond


def _edit_themes(opened: OpenRun, form: Mapping[str, str]) -> None:
    action, title = form.get("action"), form.get("title", "")
    if action == "find":
        opened.find_themes()
        return
    result = opened.result
    if not isinstance(result, PairResult):
        raise InputError("Only a comparison has themes.")
    theme, into = (int(form[key]) if form.get(key, "").isdecimal() else -1 for key in ("theme", "into"))
    # Themes go by their place, which another tab's edit may have changed.
    if action != "add" and form.get("of") != str(len(themes_of(result).titles)):
        raise InputError("The themes have changed. Load the page again.")
    if action == "add":
        edits.add_theme(result, title)
    elif action == "rename":
        edits.rename_theme(result, theme, title)
    elif action == "merge":
        edits.merge_themes(result, into, theme)
    elif action == "remove":
        edits.remove_theme(result, theme)
    else:
        raise InputError(f"There is no action {action!r}.")
    opened.forget_themes()


def _explain(request: Request, error: Exception) -> Response:
    status = 400 if isinstance(error, InputError) else 500
    if request.method == "POST":
        return PlainTextResponse(str(error).encode(errors="replace"), status)
    return pages.render("error.html", status, message=str(error))
