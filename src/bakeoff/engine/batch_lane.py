"""A lane whose calls are gathered into a provider's batches. A batch outlives the process that sent it."""

import asyncio
import secrets
import sys
import time
from collections.abc import Coroutine
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bakeoff.core import Cause
from bakeoff.core.text import count
from bakeoff.engine.halt import Halt
from bakeoff.engine.lane import Lane
from bakeoff.engine.meter import Meter
from bakeoff.engine.settings import EngineSettings
from bakeoff.engine.stored import to_store
from bakeoff.models.base import CallError, Reply, Request
from bakeoff.models.providers.batch_api import PRICE_SHARE, BatchApi, Results
from bakeoff.store import Workspace
from bakeoff.store.batches import Batch

CALLS_IN_FLIGHT = 100_000
QUIET_SECONDS = 1.0
"""A batch is sent once no call has joined it for this long."""
FIRST_POLL, LONGEST_POLL = 1.0, 60.0
ATTEMPTS = 8
_PASSING = (Cause.SERVER, Cause.CONNECTION, Cause.TIMEOUT, Cause.RATE_LIMIT)
_NOT_ANSWERED = CallError(Cause.SERVER, "The batch ended with no reply to this call.")


@dataclass
class _Gathering:
    entries: dict[bytes, bytes] = field(default_factory=dict)
    size: int = 0


class BatchLane(Lane):
    price_share = PRICE_SHARE
    is_timed = False

    def __init__(
        self,
        api: BatchApi,
        workspace: Workspace,
        identity: str,
        settings: EngineSettings,
        meter: Meter,
        halt: Halt,
    ) -> None:
        super().__init__(api.model, identity, replace(settings, concurrency=CALLS_IN_FLIGHT), meter, halt)
        self._timeout = None
        self._api, self._workspace = api, workspace
        self._gathering: dict[str, _Gathering] = {}
        self._waiting: dict[bytes, asyncio.Future[Reply | Exception]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._sent_before = {key: batch for batch in workspace.batches.open(identity) for key in batch.keys}
        """By key, an earlier run's batch that holds the call."""
        self._collecting: set[str] = set()

    def keep(self, workspace: Workspace, key: bytes, reply: Reply) -> None:
        """It was stored with the rest of its batch."""

    async def _exchange(self, key: bytes, request: Request) -> Reply:
        return await self._api.model.call(request, partial(self._join, key))

    async def _join(self, key: bytes, request: Request) -> Reply:
        self._waiting[key] = asyncio.get_running_loop().create_future()
        self._place(key, request)
        outcome = await self._waiting[key]
        if isinstance(outcome, Exception):
            raise copy(outcome)  # many calls share it, and each would lengthen its traceback
        return outcome

    def _place(self, key: bytes, request: Request) -> None:
        if earlier := self._sent_before.get(key):
            if earlier.name not in self._collecting:
                self._collecting.add(earlier.name)
                self._start(self._see_through(earlier, None))
            return
        kind, entry = self._api.entry(key.hex(), request)
        group = self._gathering.get(kind)
        if (
            not group
            or len(group.entries) >= self._api.most_calls
            or group.size + len(entry) > self._api.most_bytes
        ):
            group = self._gathering[kind] = _Gathering()
            self._start(self._send_when_quiet(kind, group))
        group.entries[key] = entry
        group.size += len(entry) + 1

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _send_when_quiet(self, kind: str, group: _Gathering) -> None:
        seen = 0
        while seen < len(group.entries):
            seen = len(group.entries)
            await asyncio.sleep(QUIET_SECONDS)
        if self._gathering.get(kind) is group:
            del self._gathering[kind]
        batch = Batch(
            f"bakeoff-{secrets.token_hex(8)}", self.identity, kind, time.time(), list(group.entries)
        )
        await self._see_through(batch, group)

    async def _see_through(self, batch: Batch, group: _Gathering | None) -> None:
        """`group` is None for an earlier run's batch."""
        outcome: Results | CallError | Exception
        try:
            outcome = await self._collect(batch, group)
            replies = outcome.items() if isinstance(outcome, dict) else ()
            own = {key.hex(): key for key in batch.keys}
            paid = [
                (own[name], to_store(each))
                for name, each in replies
                if name in own and isinstance(each, Reply)
            ]
            self._workspace.batches.close(batch, paid)
        except CallError as error:
            # It stays open in the workspace. Trying its calls again now could pay for them twice.
            cause = error.cause if error.cause in (Cause.AUTH, Cause.QUOTA) else Cause.SETUP
            outcome = CallError(
                cause, f"The batch API failed, and any batch that was sent is kept. {error.message}"
            )
        except Exception as error:  # such as a full disk: the calls that wait must not wait for ever
            outcome = error
        for key in batch.keys:
            self._sent_before.pop(key, None)
            result = outcome.get(key.hex(), _NOT_ANSWERED) if isinstance(outcome, dict) else outcome
            if (waiting := self._waiting.pop(key, None)) and not waiting.done():
                waiting.set_result(result)

    async def _collect(self, batch: Batch, group: _Gathering | None) -> Results | CallError:
        if group:
            self._workspace.batches.save(batch)
        pause, errors, may_exist = FIRST_POLL, 0, group is None
        while True:
            try:
                if batch.id is None:
                    may_exist, looks = True, may_exist
                    if not await self._get_id(batch, group, looks):
                        return {}
                assert batch.id
                if (results := await self._api.results(batch.id, batch.kind)) is not None:
                    return results
                errors = 0
            except CallError as error:
                if batch.id and error.message.startswith("HTTP 404"):  # the provider no longer keeps it
                    return {}
                errors += 1
                if error.cause not in _PASSING or errors >= ATTEMPTS:
                    raise
            await asyncio.sleep(pause)
            pause = min(LONGEST_POLL, 1.5 * pause)

    async def _get_id(self, batch: Batch, group: _Gathering | None, may_exist: bool) -> bool:
        if may_exist:
            batch.id = await self._api.find(
                batch.name, len(batch.keys), batch.created, self._workspace.batches.ids()
            )
        if batch.id is None and group:
            batch.id = await self._api.submit(batch.name, batch.kind, list(group.entries.values()))
            group.entries.clear()
            with suppress(OSError):
                sent = f"Sent {count(len(batch.keys), 'call')} as {batch.id!a}."
                print(
                    f"{sent} It can take a day: you may stop, and run the same command later.",
                    file=sys.stderr,
                )
        self._workspace.batches.save(batch)
        return batch.id is not None
