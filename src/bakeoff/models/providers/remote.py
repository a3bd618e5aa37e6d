"""What all models behind a server share: fields that a server may refuse, prices, and hiding keys."""

import asyncio
import base64
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar

from bakeoff.core import Cause, Image, Message
from bakeoff.core.text import well_formed
from bakeoff.models.base import CallError, Reply, Request, Task
from bakeoff.models.providers.endpoint import Endpoint, Service, locate
from bakeoff.models.providers.prices import PriceList
from bakeoff.models.spec import ModelSpec

_LONGEST_MESSAGE = 700
# The fields of a request that it can do without, and how a server's complaint names each.
_OPTIONAL_FIELDS = {
    "schema": re.compile(r"schema|format|structured|output_config|grammar|json[ _]mode|mime.?type", re.I),
    "prefer_greedy": re.compile(r"temperature", re.I),
}
_UNSET: Any = {"schema": None, "prefer_greedy": False}

Send = Callable[[Request], Awaitable[Reply]]


class RemoteModel(ABC):
    service: ClassVar[Service]
    priced_as: ClassVar[str | None] = None
    """The provider's id in genai-prices."""
    tasks: frozenset[Task] = frozenset({"chat"})
    concurrency = 16

    def __init__(self, spec: ModelSpec) -> None:
        self.name = str(spec)
        self.model = spec.model
        self.endpoint = self._locate(spec)
        self.prices = PriceList(spec.model, self.priced_as, free=self.service.self_hosted)
        self._provider = spec.provider
        self._granted: set[str] = set()
        self._refused: set[str] = set()

    def _locate(self, spec: ModelSpec) -> Endpoint:
        return locate(spec, self.service)

    @abstractmethod
    def _load(self) -> object:
        """Import the SDK and make its client, if that is not done yet."""

    @abstractmethod
    async def _send(self, request: Request) -> Reply:
        """One exchange with the server, with the request exactly as given."""

    @abstractmethod
    async def aclose(self) -> None:
        """Close connections. A later call opens new ones, in whichever event loop is then running."""

    async def open(self) -> str | None:
        try:
            self._load()  # seconds of imports, which should not count toward a call's timeout
        except CallError as error:
            raise self.explain(error) from None
        return f"{self._provider}:{self.model}@{self.endpoint.identity}"

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self.prices.cost(input_tokens, output_tokens)

    async def call(self, request: Request, send: Send | None = None) -> Reply:
        """`send` takes the place of the exchange with the server, as a batch does."""
        if request.task not in self.tasks:
            can = ", ".join(sorted(self.tasks))
            raise CallError(Cause.SETUP, f"{self.name} cannot do the task '{request.task}', only: {can}.")
        if request.task != "chat" and any(message.images for message in request.messages):
            raise CallError(Cause.REJECTED, f"{self.name} takes no images for the task '{request.task}'.")
        try:
            return await self._negotiate(request, send or self._send)
        except CallError as error:
            raise self.explain(error, request) from None

    async def _negotiate(self, request: Request, send: Send) -> Reply:
        """Send the request, dropping optional fields while the server rejects it."""
        optional = [name for name in _OPTIONAL_FIELDS if getattr(request, name) != _UNSET[name]]
        dropped = self._refused.intersection(optional)
        blamed = None
        while True:
            kept = [name for name in optional if name not in dropped]
            try:
                reply = await send(
                    replace(request, **{name: _UNSET[name] for name in dropped}) if dropped else request
                )
            except CallError as error:
                named = _field_named_in(error, request, kept)
                blamed = named or self._suspect(error, request, kept)
                if blamed is None:
                    raise
                dropped.add(blamed)
                if named and error.cause is not Cause.SERVER and named not in self._granted:
                    self._refused.add(named)
            else:
                # A guess is remembered only once it has proved right.
                if blamed and blamed not in self._granted:
                    self._refused.add(blamed)
                self._granted.update(kept)
                return reply

    def _suspect(self, error: CallError, request: Request, optional: list[str]) -> str | None:
        """Some servers reject a field without naming it."""
        if error.cause is not Cause.REJECTED or _refuses_setting(error, request):
            return None
        return next((name for name in optional if name not in self._granted), None)

    def explain(self, error: CallError, request: Request | None = None) -> CallError:
        """The error as it is stored and shown: one short line with no key, and what to do about it."""
        cause = Cause.SETUP if request and _refuses_setting(error, request) else error.cause
        message = " ".join(self.endpoint.scrub(error.message).split())
        if len(message) > _LONGEST_MESSAGE:
            message = message[:_LONGEST_MESSAGE] + "…"
        if advice := self._advice(error):
            message = f"{message.rstrip('.')}. {advice}"
        return CallError(cause, well_formed(message), error.retry_after)

    def _advice(self, error: CallError) -> str:
        if error.cause is Cause.AUTH:
            return self.endpoint.key_advice
        if error.message.startswith("HTTP 404"):
            return f"Check the model name '{self.model}' and the base URL {self.endpoint.url}."
        return ""

    def unreachable(self, error: BaseException) -> CallError:
        """Judged by the root cause: the SDKs' aiohttp transport calls a dropped connection a timeout."""
        timed_out = False
        detail = ""
        link: BaseException | None = error
        while link and not isinstance(link, asyncio.CancelledError):
            timed_out = isinstance(link, TimeoutError)
            detail = str(link) or type(link).__name__
            link = link.__cause__
        cause = Cause.TIMEOUT if timed_out else Cause.CONNECTION
        return CallError(cause, f"No reply from {self.endpoint.url}: {detail}")


def _field_named_in(error: CallError, request: Request, optional: list[str]) -> str | None:
    if error.cause not in (Cause.REJECTED, Cause.SETUP, Cause.SERVER) or _refuses_setting(error, request):
        return None
    if not error.message.startswith(("HTTP 4", "HTTP 500", "HTTP 501", "The server reported")):
        return None
    return next((name for name in optional if _OPTIONAL_FIELDS[name].search(error.message)), None)


def _refuses_setting(error: CallError, request: Request) -> bool:
    if error.cause is not Cause.REJECTED:
        return False
    message = error.message.lower()
    if request.temperature is not None and "temperature" in message:
        return True
    # A limit that is merely too high may be one call's retry with more room, so it stops nothing.
    return request.max_tokens is not None and bool(re.search(r"unsupported parameter.{0,4}max_", message))


def temperature(request: Request) -> float | None:
    if request.temperature is None and request.prefer_greedy:
        return 0
    return request.temperature


def split_system(request: Request) -> tuple[str | None, list[Message]]:
    """The system prompt and the other turns, for APIs that take them apart."""
    turns = [message for message in request.messages if message.role != "system"]
    if not turns:
        return None, list(request.messages)
    return "\n\n".join(turn.content for turn in request.messages if turn.role == "system") or None, turns


def encoded(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def present(**fields: Any) -> dict[str, Any]:
    """The fields that have a value: a parameter that nobody set is not sent."""
    return {name: value for name, value in fields.items() if value is not None}


def count(usage: Any, *names: str) -> int:
    """The sum of these token counts, any of which may be absent or null."""
    return sum(int((usage or {}).get(name) or 0) for name in names)


def numbers(values: Iterable[Any]) -> tuple[float, ...]:
    result = tuple(map(float, values))
    if isinstance(values, str) or not result or not all(map(math.isfinite, result)):
        raise ValueError("not a list of finite numbers")
    return result
