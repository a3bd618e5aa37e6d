"""How fast one endpoint is called."""

import asyncio
import time
from collections import deque

from bakeoff.engine.halt import Halt


class Throttle:
    """Halves the calls in flight when the server says 429, and wins them back one at a time."""

    def __init__(self, concurrency: int, halt: Halt) -> None:
        self._ceiling = concurrency
        self._limit = float(concurrency)
        self._halt = halt
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._paused_until = 0.0
        self._last_cut = 0.0

    async def __aenter__(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        await turn
        while not self._halt and (pause := self._paused_until - time.monotonic()) > 0:
            await self._halt.sleep(pause)

    async def __aexit__(self, *_: object) -> None:
        self._in_flight -= 1
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._in_flight < int(self._limit):
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._in_flight += 1
                turn.set_result(None)

    def accepted(self) -> None:
        self._limit = min(self._ceiling, self._limit + 1 / self._limit)

    def refused(self, sent_at: float, retry_after: float | None) -> None:
        now = time.monotonic()
        self._paused_until = max(self._paused_until, now + (retry_after or 0))
        # Calls that were already on their way say nothing about the new limit.
        if sent_at > self._last_cut:
            self._limit = max(1.0, self._limit / 2)
            self._last_cut = now
