"""`vllm:`, the user's own vLLM server: chat, raw completions, embeddings and reward models."""

from typing import Any

from bakeoff.models.base import Request, Task
from bakeoff.models.providers import openai_wire
from bakeoff.models.providers.endpoint import Service
from bakeoff.models.providers.openai import OpenAICompatible


class VllmModel(OpenAICompatible):
    service = Service("http://localhost:8000/v1", ("VLLM_API_KEY",), self_hosted=True, needs_key=False)
    tasks: frozenset[Task] = frozenset({"chat", "complete", "embed", "score"})

    def request_body(self, request: Request) -> dict[str, Any]:
        if request.task == "score":
            messages = [openai_wire.chat_message(message) for message in request.messages]
            return {"model": self.model, "messages": messages, "use_activation": False}
        body = super().request_body(request)
        if request.task == "complete":
            # The prompt is already templated. A null limit lifts the default of 16 tokens.
            body |= {"add_special_tokens": False, "max_tokens": request.max_tokens}
        return body

    def _path(self, task: Task) -> str:
        root = self.endpoint.url.removesuffix("/v1")
        return f"{root}/classify" if task == "score" else f"{root}/v1{super()._path(task)}"
