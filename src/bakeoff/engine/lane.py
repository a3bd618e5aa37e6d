"""The one retry policy: gets a reply from a model, or decides that the call, or the run, is over."""

import asyncio
import random
from dataclasses import replace

from bakeoff.core import Cause, Failure
from bakeoff.core.text import well_formed
from bakeoff.engine.halt import Halt
from bakeoff.engine.meter import Meter
from bakeoff.engine.settings import EngineSettings
from bakeoff.engine.stored import to_store
from bakeoff.engine.throttle import Throttle
from bakeoff.models.base import CallError, Model, Reply, Request, RunsInProcess
from bakeoff.store import Workspace

DEFAULT_TIMEOUT = 300.0
FIRST_BACKOFF = 0.4
LONGEST_BACKOFF = 20.0
LONGEST_WAIT = 120.0
"""A server that wants more patience than this is out of quota, and the run is better resumed later."""

ATTEMPTS = {Cause.SERVER: 5, Cause.CONNECTION: 5, Cause.TIMEOUT: 2}
FATAL = {Cause.AUTH, Cause.QUOTA, Cause.SETUP}
CALLS_LOST_IN_AN_OUTAGE = 3
REJECTIONS_WITH_NO_SUCCESS = 20
_REFUSED_AS_WRITTEN = {Cause.REJECTED, Cause.SETUP, Cause.TOO_LONG}


class Lane:
    """All the calls to one endpoint and model."""

    price_share = 1.0
    is_timed = True

    def __init__(self, model: Model, identity: str, settings: EngineSettings, meter: Meter, halt: Halt):
        self.model = model
        self.identity = identity
        self.concurrency = settings.concurrency or model.concurrency
        self.in_process = isinstance(model, RunsInProcess) and model.in_process
        self.has_worked = False
        self._timeout = settings.timeout or (None if self.in_process else DEFAULT_TIMEOUT)
        self._meter = meter
        self._halt = halt
        self._throttle = Throttle(self.concurrency, halt)
        self._lost_in_a_row = 0
        self._rejections = 0
        self._last_reply_at = 0.0
        self._refused_since: float | None = None

    async def send(self, key: bytes, request: Request, fallback: Request | None = None) -> Reply | Failure:
        """`fallback` is sent if the server will not take `request` as written."""
        errors: list[Cause] = []
        while True:
            try:
                return await self._attempt(key, request)
            except CallError as error:
                if fallback and error.cause in _REFUSED_AS_WRITTEN:
                    request, fallback = fallback, None
                    continue
                errors.append(error.cause)
                if failure := self._give_up(error, errors):
                    return failure
                backoff = min(LONGEST_BACKOFF, FIRST_BACKOFF * 2 ** min(len(errors) - 1, 10))
                await self._halt.sleep(error.retry_after or backoff * random.uniform(0.5, 1))

    def keep(self, workspace: Workspace, key: bytes, reply: Reply) -> None:
        workspace.calls.add(key, to_store(reply))

    async def aclose(self) -> None:
        """Ends whatever the lane runs in the background."""

    async def _exchange(self, key: bytes, request: Request) -> Reply:
        return await self.model.call(request)

    async def _attempt(self, key: bytes, request: Request) -> Reply | Failure:
        request = self._meter.bounded(self.model, request)
        async with self._throttle:
            turn = await self._throttle.turn()
            reserved = await self._meter.reserve(self.model, request, self.price_share)
            if reserved is None:
                return self._halt.refuse()
            sent_at = _now()
            cost: float | None = None
            try:
                async with asyncio.timeout(self._timeout):
                    reply = await self._exchange(key, request)
                cost = reply.cost if reply.input_tokens else None
            except TimeoutError:
                message = f"No reply within {self._timeout or 0:g} s (see --timeout)."
                raise CallError(Cause.TIMEOUT, message) from None
            except CallError as error:
                cost = None if error.cause is Cause.TIMEOUT else 0.0
                if error.cause is Cause.RATE_LIMIT:
                    self._throttle.refused(turn, sent_at, error.retry_after)
                elif error.cause is Cause.AUTH or error.cause is Cause.QUOTA:
                    # Before the slot is freed, or the next call in line would go out too.
                    self._halt.stop(error.cause, f"{self.model.name}: {error.message}")
                raise
            finally:
                self._meter.settle(reserved, cost)
        self.has_worked, self._lost_in_a_row, self._refused_since = True, 0, None
        if self.in_process:  # Its calls wait for each other, and that wait is not the model's latency.
            sent_at, self._last_reply_at = max(sent_at, self._last_reply_at), _now()
        seconds = max(round(_now() - sent_at, 4), 0.0001) if self.is_timed else None
        return replace(reply, text=well_formed(reply.text), seconds=seconds)

    def _give_up(self, error: CallError, errors: list[Cause]) -> Failure | None:
        """The call's failure, or None to try again."""
        cause = error.cause
        failure = Failure(cause, well_formed(error.message))
        if cause in FATAL:
            return self._stop_run(failure, failure.message)
        if (error.retry_after or 0) > LONGEST_WAIT:
            wait = f"It asks to wait {error.retry_after:,.0f} s. {failure.message}"
            return self._stop_run(replace(failure, cause=Cause.QUOTA), wait)
        if cause is Cause.RATE_LIMIT:
            self._refused_since = self._refused_since or _now()
            if _now() - self._refused_since < LONGEST_WAIT:
                return None
            return self._stop_run(failure, f"It refused every call for minutes. {failure.message}")
        if errors.count(cause) < ATTEMPTS.get(cause, 1):
            return None
        self._lost_in_a_row += cause in ATTEMPTS
        self._rejections += cause in (Cause.REJECTED, Cause.EXCEPTION)
        if self._lost_in_a_row >= CALLS_LOST_IN_AN_OUTAGE or (
            self._rejections >= REJECTIONS_WITH_NO_SUCCESS and not self.has_worked
        ):
            self._halt.stop(cause, f"{self.model.name}: Every call is failing. {failure.message}")
        return failure

    def _stop_run(self, failure: Failure, message: str) -> Failure:
        self._halt.stop(failure.cause, f"{self.model.name}: {message}")
        return self._halt.refuse(failure)


def _now() -> float:
    return asyncio.get_running_loop().time()
