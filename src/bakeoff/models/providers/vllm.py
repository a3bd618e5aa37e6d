"""`vllm:`, the user's own vLLM server: chat, raw completions, embeddings and reward models."""

import re
from collections.abc import Mapping
from typing import ClassVar

from bakeoff.models.base import Request, Task
from bakeoff.models.providers import openai_wire
from bakeoff.models.providers.endpoint import Service
from bakeoff.models.providers.openai import OpenAICompatible
from bakeoff.models.providers.params import Body
from bakeoff.models.providers.tool_history import linked

_BEGINS_WITH_BOS = re.compile(r"<(s|bos|[|｜](begin.of.(text|sentence)|startoftext)[|｜])>", re.IGNORECASE)


class VllmModel(OpenAICompatible):
    service = Service("http://localhost:8000/v1", ("VLLM_API_KEY",), self_hosted=True, needs_key=False)
    tasks: frozenset[Task] = frozenset({"chat", "complete", "embed", "score"})
    revisions: ClassVar[Mapping[Task, str]] = {"complete": " with a BOS token"}

    def _body(self, request: Request) -> Body:
        if request.task == "score":
            messages = [openai_wire.chat_message(message) for message in linked(request.messages)]
            return {"model": self.model, "messages": messages, "use_activation": False}
        body = super()._body(request)
        if request.task == "complete":
            needs_bos = not _BEGINS_WITH_BOS.match(request.messages[0].content)
            # A null limit lifts the default of 16 tokens.
            body |= {"add_special_tokens": needs_bos, "max_tokens": request.max_tokens}
        return body

    def path(self, task: Task) -> str:
        root = self.endpoint.url.removesuffix("/v1")
        return f"{root}/classify" if task == "score" else f"{root}/v1{super().path(task)}"
