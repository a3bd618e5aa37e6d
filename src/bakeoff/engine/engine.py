"""Asking a model something once: from the workspace if it is there, and into the workspace if not."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import Self, TypeVar
from uuid import uuid4

from bakeoff.core import Cause, Failure, InputError, Usage, WorkspaceError
from bakeoff.engine.halt import Halt
from bakeoff.engine.keys import call_key
from bakeoff.engine.lane import Lane
from bakeoff.engine.meter import Meter
from bakeoff.engine.plan import Plan
from bakeoff.engine.settings import EngineSettings
from bakeoff.engine.stored import restore, usage_of
from bakeoff.models.base import CallError, Model, Reply, Request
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
            shared: dict[str, Lane] = {}
            for handle, model in distinct.items():
                closing.push_async_callback(model.aclose)
                identity = await self._identify(model) or f"this run only: {uuid4()}"
                if identity not in shared:
                    shared[identity] = self._lane(model, identity)
                    closing.push_async_callback(shared[identity].aclose)
                self._lanes[handle] = shared[identity]
            yield self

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
        usage: Usage | None = None,
        certain: bool = True,
    ) -> T | Failure:
        """What `read` makes of the model's reply. A reply that it calls a failure is stored but not reused.

        `repeat` and `side` make equal requests distinct calls. `usage` gains what the replies took.
        `certain=False` tells a dry run that a real one might not need this call.
        """
        lane = self._lanes[id(model)]
        key = call_key(lane.identity, request, repeat, side)
        while twin := self._in_flight.get(key):
            await twin.wait()
        usage = usage or Usage()
        roomier = None
        for stored in self._workspace.calls.replies(key):
            reply, took = restore(stored)
            usage.add(took)
            outcome = _interpret(reply, request, read)
            if not isinstance(outcome, Failure):
                self.meter.reused.add(took)
                lane.has_worked = True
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
            reply, seconds = sent
            try:
                lane.keep(self._workspace, key, reply, seconds)
            except WorkspaceError as error:
                self.halt.stop("workspace", str(error))  # at once: each further reply would be lost too
                raise
            took = usage_of(reply, seconds)
            self.meter.fresh.add(took)
            usage.add(took)
            outcome = _interpret(reply, request, read)
            if not isinstance(outcome, Failure) or outcome.cause is Cause.REFUSAL:
                break
            roomier = roomier or _with_more_room(request, reply)
        return outcome


def _interpret(reply: Reply, request: Request, read: Callable[[Reply], T | Failure]) -> T | Failure:
    if reply.finish == "refusal":
        return Failure(Cause.REFUSAL, "The model refused, or a content filter stopped it.", reply.text)
    if reply.finish == "length" and not request.accept_cut_off:
        return Failure(Cause.CUT_OFF, "The reply ran out of room (see --max-tokens).", reply.text)
    if not (reply.text.strip() or reply.values or reply.tool_calls or reply.response):
        return Failure(Cause.EMPTY, "The reply was empty.")
    return read(reply)


def _with_more_room(request: Request, reply: Reply) -> Request | None:
    if reply.finish != "length" or request.accept_cut_off:
        return None
    if request.max_tokens is None and reply.output_tokens < _FEWEST_TOKENS_OF_A_DEFAULT_LIMIT:
        return replace(request, max_tokens=ROOM_IF_UNCOUNTED)
    return replace(request, max_tokens=MORE_ROOM * (request.max_tokens or reply.output_tokens))
