"""`openrouter:`."""

from dataclasses import replace
from typing import Any

from bakeoff.models.base import CallError, Reply, Request
from bakeoff.models.providers.endpoint import Service
from bakeoff.models.providers.openai import OpenAICompatible
from bakeoff.models.providers.params import Body


class OpenRouterModel(OpenAICompatible):
    service = Service("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY", "OPENROUTER_KEY"))
    priced_as = "openrouter"

    def _body(self, request: Request) -> Body:
        body = super()._body(request)
        settings = self.params.given.keys() - {"provider"}
        if settings or request.temperature is not None or request.options:
            # Otherwise a host that lacks the user's setting drops it without a word.
            body["provider"] = {"require_parameters": True}
        return body

    def read_reply(self, body: Any, request: Request) -> Reply:
        reply = super().read_reply(body, request)
        billed = (body.get("usage") or {}).get("cost")  # the price depends on the host that it chose
        if self.prices.given or not billed or not isinstance(billed, int | float):
            return reply
        return replace(reply, cost=float(billed))

    def _is_rejection(self, error: CallError) -> bool:
        return super()._is_rejection(error) or _no_host_takes_it(error)

    def _advice(self, error: CallError) -> str:
        if _no_host_takes_it(error):
            return "Check the model's name, and that one of its hosts takes every setting that you gave."
        return super()._advice(error)


def _no_host_takes_it(error: CallError) -> bool:
    return error.status == 404 and "no endpoints found" in error.message.lower()
