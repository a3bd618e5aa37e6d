"""A user's helper object as a Bakeoff model."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from bakeoff.compat._shared import version_of
from bakeoff.compat.llm_comparator import model_helper
from bakeoff.core import Cause, InputError
from bakeoff.models import CallError, Model, Reply, Request, resolve
from bakeoff.models.base import Task
from bakeoff.models.local.batching import InProcessModel, Outcome
from bakeoff.models.providers.remote import present

T = TypeVar("T")

_METHODS = {"chat": ("predict", "predict_batch"), "embed": ("embed", "embed_batch")}


def _defines(helper: object, method: str) -> bool:
    """Whether the method is the user's own."""
    return (
        getattr(getattr(helper, method, None), "__module__", model_helper.__name__) != model_helper.__name__
    )


class Caller:
    """Runs a job on another thread, and its helpers' calls on this one, where their authors expect them."""

    def __init__(self) -> None:
        self._errands: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def model(self, helper: Any, task: Task) -> Model:
        if not any(_defines(helper, method) for method in _METHODS[task]):
            if isinstance(
                helper, model_helper.BakeoffGenerationModelHelper | model_helper.BakeoffEmbeddingModelHelper
            ):
                return resolve(helper.model)
            raise InputError(f"{type(helper).__name__} needs a method {' or '.join(_METHODS[task])}.")
        return _HelperModel(_Helper(helper, task, self))

    async def call(self, errand: Callable[[], T]) -> T:
        outcome: Future[T] = Future()
        self._errands.put((errand, outcome))
        return await asyncio.wrap_future(outcome)

    def run(self, job: Coroutine[Any, Any, T]) -> T:
        loop = asyncio.new_event_loop()
        task = loop.create_task(job)
        task.add_done_callback(lambda _: self._errands.put(None))
        thread = threading.Thread(target=loop.run_until_complete, args=(asyncio.wait([task]),), daemon=True)
        thread.start()
        try:
            while waiting := self._errands.get():
                if waiting[1].set_running_or_notify_cancel():
                    waiting[1].set_result(waiting[0]())
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()
            loop.close()
        return task.result()


class _Helper:
    """The runtime of a batching model, and its executor too."""

    def __init__(self, helper: Any, task: Task, caller: Caller) -> None:
        self.helper, self._task, self._caller = helper, task, caller
        self.tasks = frozenset({task})
        self.slots: int = getattr(helper, "bakeoff_concurrency", 1)
        one, many = _METHODS[task]
        self._method = (
            many if _defines(helper, many) and (self.slots == 1 or not _defines(helper, one)) else one
        )
        self.batch_size = 16 if self._method == many else 1

    def prepare(self) -> str | None:
        return version_of(self.helper)

    async def run(self, requests: list[Request]) -> list[Outcome]:
        call = self._caller.call if self.slots == 1 else asyncio.to_thread
        return await call(lambda: self._answer(requests))

    async def aclose(self) -> None:
        """The helper is its owner's to close."""

    def _answer(self, requests: list[Request]) -> list[Outcome]:
        texts = ["\n\n".join(turn.content for turn in request.messages) for request in requests]
        settings = present(temperature=requests[0].temperature, max_output_tokens=requests[0].max_tokens)
        method = getattr(self.helper, self._method)
        try:
            given = list(method(texts, **settings)) if self.batch_size > 1 else [method(texts[0], **settings)]
            if len(given) != len(texts):
                raise ValueError(f"{len(given)} results for {len(texts)} inputs")
            return [
                Reply(each or "") if self._task == "chat" else Reply(values=tuple(map(float, each)))
                for each in given
            ]
        except Exception as error:
            return [
                CallError(Cause.EXCEPTION, f"{self._method} raised {type(error).__name__}: {error}")
            ] * len(texts)


class _HelperModel(InProcessModel):
    def __init__(self, helper: Any) -> None:
        super().__init__(type(helper.helper).__name__, helper)
        self.executor = helper

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return None
