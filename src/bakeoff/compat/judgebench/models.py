import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.compat._shared import engine_for, google_model, refuse, succeeded
from bakeoff.core import Message
from bakeoff.models import Request, is_model_name, resolve
from bakeoff.models.base import Task

__all__ = ["ChatAPI", "get_chat_api_from_model"]

_ON_TOGETHER = "meta-llama/Meta-Llama-3.1-405B-Instruct"


def bakeoff_name(model: str) -> str:
    """A Bakeoff name stands as it is. Others go where JudgeBench sends them."""
    if is_model_name(model):
        return model
    if re.match(r"gpt|o\d", model):
        return f"openai:{model}"
    if model.startswith("claude"):
        return f"anthropic:{model}"
    if model.startswith("gemini"):
        return google_model(model)
    return f"together:{model}-turbo" if model == _ON_TOGETHER else f"vllm:{model}"


class ChatAPI:
    """Raises `BakeoffError` where a call fails for good."""

    def __init__(self, model: str) -> None:
        self.model = model
        self._asked: Counter[tuple[Message, ...]] = Counter()

    async def chat(self, messages: Sequence[Mapping[str, str]], **kwargs: Any) -> str:
        return await self._ask(
            "chat", tuple(Message(each["role"], each["content"]) for each in messages), **kwargs
        )

    async def complete(self, prompt: str, **kwargs: Any) -> str:
        return await self._ask("complete", (Message("user", prompt),), **kwargs)

    async def _ask(
        self,
        task: Task,
        turns: tuple[Message, ...],
        temperature: float | None = None,
        max_tokens: int | None = None,
        **others: Any,
    ) -> str:
        refuse(
            {name: value for name, value in others.items() if (name, value) != ("top_p", 1)}, "The chat API"
        )
        model = resolve(bakeoff_name(self.model))
        request = Request(
            turns,
            task,
            None,
            max_tokens,
            temperature or None,
            temperature == 0,
            accept_cut_off=max_tokens is not None,
        )
        self._asked[turns] += 1  # a prompt that is asked again is a new sample
        repeat = self._asked[turns] - 1
        async with engine_for([model]) as engine:
            return succeeded(await engine.ask(model, request, lambda reply: reply.text, repeat=repeat))


def get_chat_api_from_model(model: str) -> ChatAPI:
    return ChatAPI(model)
