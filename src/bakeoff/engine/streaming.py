"""Running work over many cases while only a few are in memory."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")

_case: ContextVar[object] = ContextVar("case")


def begin_case() -> None:
    """From here on, the calls of this task and of those that it starts are for one new case."""
    _case.set(object())


def current_case() -> object:
    """A call that is made for no case counts as one of its own."""
    return _case.get(None) or object()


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
            begin_case()
            await work(item)
            await asyncio.sleep(0)  # cached work never waits, and would starve progress and Ctrl-C

    workers = [asyncio.create_task(worker()) for _ in range(width)]
    try:
        await asyncio.gather(*workers)
    finally:
        await _cancel(workers)


async def _cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
