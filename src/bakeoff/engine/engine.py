"""Asking a model something once: from the workspace if it is there, and into the workspace if not."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from itertools import chain
from typing import Self, TypeVar
from uuid import uuid4

from bakeoff.core import Cause, Failure, InputError, Usage, WorkspaceError
from bakeoff.engine.halt import Halt
from bakeoff.engine.keys import call_key, other_keys
from bakeoff.engine.lane import Lane
from bakeoff.engine.meter import Meter
from bakeoff.engine.plan import Plan
from bakeoff.engine.settings import EngineSettings
from bakeoff.engine.stored import restore, usage_of
from bakeoff.models.base import CallError, HasSource, Model, Reply, Request
from bakeoff.models.providers.remote import CONTEXT_FULL, RemoteModel
from bakeoff.store import Workspace

T = TypeVar("T")

REPLIES_PER_RUN = 2
"""An unusable reply is asked for once more. After that it is a failure until the next run."""
MORE_ROOM = 4
ROOM_IF_UNCOUNTED = 16_384
_FEWEST_TOKENS_OF_A_DEFAULT_LIMIT = 256


class Engine:
    def __init__(self, workspace: Workspace, settings: EngineSettings) -> None:
        self._workspace = workspace
        self._settings = settings
        self._lanes: dict[int, Lane] = {}
        self._in_flight: dict[bytes, asyncio.Event] = {}
        self._used_keys: list[bytes] = []
        self.halt = Halt()
        self.meter = Meter(settings, self.halt)
        self.plan = Plan() if settings.dry_run else None

    @asynccontextmanager
    async def using(self, models: Iterable[Model]) -> AsyncIterator[Self]:
        """Open every model first, so that nothing is generated for a judge that cannot start."""
        distinct = {id(model): model for model in models}
        for model in distinct.values():
            self.meter.check_priced(model)
        async with AsyncExitStack() as closing:
            self._place(list(distinct.values()), closing)
            for handle, model in distinct.items():
                closing.push_async_callback(model.aclose)
                identity = await self._identify(model) or f"this run only: {uuid4()}"
                lane = self._shared_lane(model, identity)
                if lane is None:
                    lane = self._lane(model, identity)
                    closing.push_async_callback(lane.aclose)
                self._lanes[handle] = lane
            yield self

    def _shared_lane(self, model: Model, identity: str) -> Lane | None:
        """That of an earlier model which is the same in every way, so that they share one rate limit."""
        for lane in self._lanes.values():
            if lane.identity != identity:
                continue
            other = lane.model
            if isinstance(model, HasSource) and isinstance(other, HasSource) and model.source != other.source:
                raise InputError(
                    f"Two different functions are cached as {model.name!r} with one version, so each would "
                    "be given the other's replies. Give each its own name."
                )
            if _account(model) == _account(other):
                return lane
        return None

    def identity(self, model: Model) -> str:
        """Equal for models whose replies are interchangeable. Unique to this run if none can be reused."""
        return self._lanes[id(model)].identity

    def take_used_keys(self) -> list[bytes]:
        """The keys under which replies were stored or found since this was last called."""
        used, self._used_keys = self._used_keys, []
        return used

    def _place(self, models: list[Model], closing: AsyncExitStack) -> None:
        """A flag that would change nothing is refused, since the user counts on its price or speed."""
        if self._settings.batch and models:
            from bakeoff.models.providers.batch_api import batch_api

            if not any(map(batch_api, models)):
                raise InputError("--batch is for openai: and anthropic: models, and this job has none.")
        if self._settings.ray and models:
            from bakeoff.models.local.batching import InProcessModel
            from bakeoff.models.local.ray_cluster import on_ray

            local = [model for model in models if isinstance(model, InProcessModel)]
            if not local:
                raise InputError("--ray is for hf: models and the embedded judge, and this job has none.")
            if not self.plan:
                closing.enter_context(on_ray(local, self._settings.ray))

    def _lane(self, model: Model, identity: str) -> Lane:
        shared = (identity, self._settings, self.meter, self.halt)
        if self._settings.batch:
            from bakeoff.engine.batch_lane import BatchLane
            from bakeoff.models.providers.batch_api import batch_api

            if api := batch_api(model):
                return BatchLane(api, self._workspace, *shared)
        return Lane(model, *shared)

    async def _identify(self, model: Model) -> str | None:
        try:
            return await model.open()
        except CallError as error:
            self.halt.stop(error.cause, f"{model.name}: {error.message}")
            return None

    @property
    def concurrency(self) -> int:
        """The most calls that any one model takes at once."""
        return max((lane.concurrency for lane in self._lanes.values()), default=1)

    async def ask(
        self,
        model: Model,
        request: Request,
        read: Callable[[Reply], T | Failure],
        *,
        repeat: int = 0,
        side: str = "",
        other_sides: Sequence[str] = (),
        about: str = "",
        usage: Usage | None = None,
        certain: bool = True,
    ) -> T | Failure:
        """What `read` makes of the model's reply. A reply that it calls a failure is stored but not reused.

        `repeat` and `side` make equal requests distinct calls, though a reply stored for one of
        `other_sides` is taken rather than pay for a new one. `usage` gains what the reply took: the stored
        one, or this run's attempts. For a dry run, `certain=False` says that a real one might not need this
        call, and `about` tells a judge's prompts apart.
        """
        lane = self._lanes[id(model)]
        if self.plan:
            self.plan.show(model, request, side, about)
        key = call_key(lane.identity, request, repeat, side)
        while twin := self._in_flight.get(key):
            await twin.wait()
        usage = usage or Usage()
        roomier = None
        others = other_keys(lane.identity, request, repeat, side, other_sides)
        for each in chain((key,), others):
            for stored in self._workspace.calls.replies(each):
                reply = restore(stored)
                outcome = _interpret(reply, request, read)
                if not isinstance(outcome, Failure):
                    took = usage_of(reply)
                    usage.add(took)
                    self.meter.reused.add(took)
                    lane.has_worked = True
                    self._used_keys.append(each)
                    return outcome
                roomier = roomier or _with_more_room(request, reply)
        if self.plan:
            self.plan.add(lane.model, request, lane.price_share, certain=certain)
            return Failure(Cause.NOT_RUN, "A dry run makes no call.")
        self._in_flight[key] = asyncio.Event()
        try:
            return await self._call(lane, key, request, roomier, read, usage)
        finally:
            self._in_flight.pop(key).set()

    async def _call(
        self,
        lane: Lane,
        key: bytes,
        request: Request,
        roomier: Request | None,
        read: Callable[[Reply], T | Failure],
        usage: Usage,
    ) -> T | Failure:
        for _ in range(REPLIES_PER_RUN):
            sent = await (lane.send(key, roomier, fallback=request) if roomier else lane.send(key, request))
            if isinstance(sent, Failure):
                return sent
            reply = sent
            try:
                lane.keep(self._workspace, key, reply)
            except WorkspaceError as error:
                self.halt.stop("workspace", str(error))  # at once: each further reply would be lost too
                raise
            self._used_keys.append(key)
            took = usage_of(reply)
            self.meter.fresh.add(took)
            usage.add(took)
            outcome = _interpret(reply, request, read)
            if not isinstance(outcome, Failure) or outcome.cause in (Cause.REFUSAL, Cause.TOO_LONG):
                break
            roomier = roomier or _with_more_room(request, reply)
        return outcome


def _account(model: Model) -> object:
    return model.account if isinstance(model, RemoteModel) else None


def _interpret(reply: Reply, request: Request, read: Callable[[Reply], T | Failure]) -> T | Failure:
    if reply.finish == "refusal":
        message = f"The model refused, or a content filter stopped it. {reply.detail}".strip()
        return Failure(Cause.REFUSAL, message, reply.text)
    if reply.finish == "length" and not request.accept_cut_off:
        if reply.detail.startswith(CONTEXT_FULL):
            return Failure(Cause.TOO_LONG, reply.detail, reply.text)
        return Failure(Cause.CUT_OFF, "The reply ran out of room (see --max-tokens).", reply.text)
    if not (reply.text.strip() or reply.values or reply.tool_calls or reply.response):
        return Failure(Cause.EMPTY, "The reply was empty.")
    return read(reply)


def _with_more_room(request: Request, reply: Reply) -> Request | None:
    if reply.finish != "length" or request.accept_cut_off or reply.detail.startswith(CONTEXT_FULL):
        return None
    if request.max_tokens is None and reply.output_tokens < _FEWEST_TOKENS_OF_A_DEFAULT_LIMIT:
        return replace(request, max_tokens=ROOM_IF_UNCOUNTED)
    return replace(request, max_tokens=MORE_ROOM * (request.max_tokens or reply.output_tokens))
