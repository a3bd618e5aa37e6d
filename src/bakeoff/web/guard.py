"""Who may talk to the viewer, and what its pages may load."""

import secrets
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_COLAB = (
    ".colab.googleusercontent.com",
    "-colab.googleusercontent.com",
    ".colab.dev",
    ".codatalab-user-runtimes.internal",
)


@dataclass(frozen=True, slots=True)
class Access:
    host: str
    token: str | None
    """None on loopback, unless a proxy leads there."""
    port: int
    in_notebook: bool = False
    in_colab: bool = False
    root: str = ""
    """The path under which Jupyter's proxy serves the viewer, at a host that is not known here."""

    def knows(self, name: str) -> bool:
        """Another site can point its own name at this machine, but it cannot take over an address."""
        if name in ("localhost", self.host.lower()) or self.is_proxy(name) or (self.root and self.token):
            return True
        try:
            return ip_address(name).is_loopback or self.token is not None
        except ValueError:
            return self.token is not None and name == socket.gethostname().lower()

    def is_proxy(self, name: str) -> bool:
        return self.in_colab and name.endswith(_COLAB)


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


class Guard:
    """A page widens its own policy by setting `request.state.images` or `.connect`."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        root = self._access.root
        if root and scope["path"].startswith(f"{root}/"):  # not every proxy takes it off
            scope = {**scope, "path": scope["path"].removeprefix(root)}
        request = Request(scope)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers(request))
            await send(message)

        await (self._turn_away(request) or self._app)(scope, receive, with_headers)

    def _turn_away(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._access.knows(_host_name(f"//{host}")):
            return PlainTextResponse("The viewer does not answer to this host name.", 403)
        own_origin = origin in (None, f"http://{host}", f"https://{host}") or self._access.is_proxy(
            _host_name(origin or "")
        )
        from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_visit = request.method == "GET" and request.headers.get("sec-fetch-mode") == "navigate"
        if not own_origin or (from_elsewhere and not is_visit):
            return PlainTextResponse("The viewer takes no requests from other sites.", 403)
        return self._without_token(request, self._access.token) if self._access.token else None

    def _without_token(self, request: Request, token: str) -> Response | None:
        cookie = f"bakeoff-{self._access.port}"
        given = request.query_params.get("token")
        if not secrets.compare_digest((given or request.cookies.get(cookie, "")).encode(), token.encode()):
            return PlainTextResponse("Open the address that `bakeoff view` printed: it holds the token.", 403)
        if not given:
            return None
        # Out of the address bar, so that a shared view does not give it away.
        query = urlencode([item for item in request.query_params.multi_items() if item[0] != "token"])
        path = f"{self._access.root}/{request.url.path.lstrip('/')}"
        response = RedirectResponse(f"{path}{'?' * bool(query)}{query}", 303)
        response.set_cookie(cookie, token, httponly=True, samesite="lax")
        return response

    def _headers(self, request: Request) -> dict[str, str]:
        images, connect = (getattr(request.state, name, "") for name in ("images", "connect"))
        policy = (
            f"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' {images}; "
            f"connect-src 'self' {connect}; form-action 'self'; base-uri 'none'"
        )
        return {
            "Content-Security-Policy": policy
            if self._access.in_notebook
            else f"{policy}; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "X-DNS-Prefetch-Control": "off",
            "Referrer-Policy": "same-origin",
            # A browser asks for the icon again at each change of address, which is each filter.
            "Cache-Control": "max-age=86400" if request.url.path == "/static/icon.svg" else "no-cache",
        }
