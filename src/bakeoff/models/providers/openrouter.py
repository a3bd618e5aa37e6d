"""`openrouter:`."""

from dataclasses import replace
from typing import Any

from bakeoff.models.base import Reply, Request
from bakeoff.models.providers.endpoint import Service
from bakeoff.models.providers.openai import OpenAICompatible


class OpenRouterModel(OpenAICompatible):
    service = Service("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY", "OPENROUTER_KEY"))
    priced_as = "openrouter"

    def request_body(self, request: Request) -> dict[str, Any]:
        body = super().request_body(request)
        if request.temperature is not None:
            # Otherwise a host that lacks the user's setting drops it without a word.
            body["provider"] = {"require_parameters": True}
        return body

    def read_reply(self, body: Any, request: Request) -> Reply:
        reply = super().read_reply(body, request)
        billed = (body.get("usage") or {}).get("cost")  # the price depends on the host that it chose
        return replace(reply, cost=float(billed)) if isinstance(billed, int | float) and billed else reply
