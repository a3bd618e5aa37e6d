"""A Python function from text to text, used as a model."""

import asyncio
import contextvars
import functools
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Generic, TypeVar

from bakeoff.core import Case, Cause, InputError
from bakeoff.models.base import CallError, Reply, Request, Task

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class _Versioned(Generic[_Result]):
    function: Callable[[str], _Result]
    name: str
    version: str

    def __call__(self, text: str) -> _Result:
        return self.function(text)


def cached(fn: Callable[[str], _Result], *, name: str, version: str) -> Callable[[str], _Result]:
    """Let later runs reuse this function's replies. Change `version` whenever its behaviour changes."""
    if not callable(fn) or not name or version in ("", None):
        raise InputError(
            'cached() needs a function, a name and a version: cached(fn, name="rag", version="1")'
        )
    return _Versioned(fn, name, str(version))


class FunctionModel:
    tasks: frozenset[Task] = frozenset({"chat", "complete"})
    concurrency = 8

    def __init__(self, function: Callable[[str], object]) -> None:
        self._identity: str | None = None
        self.version = function.version if isinstance(function, _Versioned) else None
        if isinstance(function, _Versioned):
            self.name = function.name
            self._identity = f"function {function.name!r} {function.version!r}"
            function = function.function
        else:
            named = function.func if isinstance(function, functools.partial) else function
            self.name = getattr(named, "__name__", type(named).__name__)
        self._function = function
        self._is_async = inspect.iscoroutinefunction(function)

    async def open(self) -> str | None:
        return self._identity

    async def call(self, request: Request) -> Reply:
        text = self._text(request)
        try:
            result = self._function(text) if self._is_async else await _in_thread(self._function, text)
            if inspect.isawaitable(result):
                result = await result
        except CallError:
            raise
        except (Exception, SystemExit) as error:
            raise CallError(Cause.EXCEPTION, f"{self.name} raised {type(error).__name__}: {error}") from error
        if not isinstance(result, str):
            returned = "None" if result is None else type(result).__name__
            raise CallError(Cause.EXCEPTION, f"{self.name} returned {returned}; it must return a str.")
        return Reply(text=result)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return None

    async def aclose(self) -> None:
        pass

    def _text(self, request: Request) -> str:
        if request.task not in self.tasks:
            raise CallError(Cause.SETUP, f"{self.name} is a function of text, so it cannot {request.task}.")
        if any(message.images for message in request.messages):
            raise CallError(
                Cause.REJECTED, f"{self.name} is a function of text and takes no images. Name a vision model."
            )
        first, *rest = request.messages
        if not rest and first.role == "user":
            return first.content
        return Case("", request.messages).prompt_text


def _in_thread(function: Callable[[str], object], text: str) -> "asyncio.Future[object]":
    """Unlike an executor's threads, a daemon thread does not hold up exit when the function hangs."""
    future: Future[object] = Future()

    def work() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(function(text))
        except StopIteration as error:  # asyncio cannot carry this one
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return asyncio.wrap_future(future)
