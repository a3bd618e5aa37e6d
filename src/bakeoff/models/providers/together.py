"""`together:`."""

from bakeoff.core import Cause
from bakeoff.models.base import CallError, Request
from bakeoff.models.providers.endpoint import Service
from bakeoff.models.providers.openai import OpenAICompatible


class TogetherModel(OpenAICompatible):
    service = Service("https://api.together.ai/v1", ("TOGETHER_API_KEY",))
    priced_as = "together"

    def explain(self, error: CallError, request: Request | None = None) -> CallError:
        if error.cause is Cause.AUTH and error.message.startswith("HTTP 403"):  # its status for overflow
            error = CallError(Cause.TOO_LONG, error.message)
        return super().explain(error, request)
