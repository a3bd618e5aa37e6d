"""Running work over many cases while only a few are in memory."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from itertools import islice
from typing import Any, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")


async def together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like `asyncio.gather`, but an error leaves nothing running."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        return [await task for task in tasks]
    except BaseException:
        await _cancel(tasks)
        raise


async def for_each(items: Iterable[Item], work: Callable[[Item], Awaitable[None]], width: int) -> None:
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await work(item)
            await asyncio.sleep(0)  # cached work never waits, and would starve progress and Ctrl-C

    workers = [asyncio.create_task(worker()) for _ in range(width)]
    try:
        await asyncio.gather(*workers)
    finally:
        await _cancel(workers)


async def in_order(
    items: Iterable[Item],
    work: Callable[[Item], Coroutine[Any, Any, T]],
    take: Callable[[T], bool],
    ahead: int,
) -> None:
    """Hand results to `take` in the items' order, until it returns False.

    Work that has started by then is awaited, since it is being paid for, but its results are dropped.
    """
    remaining = iter(items)
    started: deque[asyncio.Task[T]] = deque()
    try:
        while True:
            started.extend(
                asyncio.create_task(work(item)) for item in islice(remaining, ahead - len(started))
            )
            if not started or not take(await started.popleft()):
                break
        await asyncio.gather(*started)
    finally:
        await _cancel(started)


async def _cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
