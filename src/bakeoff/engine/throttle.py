"""How many calls one endpoint has in flight, and when each goes out."""

import asyncio

from bakeoff.engine.halt import Halt
from bakeoff.engine.pace import Pace, Stretch


class Throttle:
    """`async with throttle` holds a slot; `turn` then waits until the rate limit has room."""

    def __init__(self, concurrency: int, halt: Halt) -> None:
        self._slots = asyncio.Semaphore(concurrency)
        self._queue = asyncio.Lock()
        self._pace = Pace()
        self._halt = halt

    async def __aenter__(self) -> None:
        await self._slots.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._slots.release()

    async def turn(self) -> Stretch:
        clock = asyncio.get_running_loop().time
        async with self._queue:
            while not self._halt and (wait := self._pace.next_at - clock()) > 0:
                await self._halt.sleep(wait)
            return self._pace.send(clock())

    def refused(self, turn: Stretch, sent_at: float, retry_after: float | None) -> None:
        self._pace.refused(turn, sent_at, asyncio.get_running_loop().time(), retry_after)
