"""What a dry run expects to pay, from the requests that it would have sent."""

from collections import defaultdict
from typing import Any

from bakeoff.core import Usage
from bakeoff.models.base import Model, Request

BYTES_A_TOKEN = 4
TOKENS_AN_IMAGE = 1000
TOKENS_A_REPLY = 400


class Plan:
    def __init__(self) -> None:
        self._certain: defaultdict[str, Usage] = defaultdict(Usage)
        self._possible: defaultdict[str, Usage] = defaultdict(Usage)

    def add(self, model: Model, request: Request, price_share: float, *, certain: bool) -> None:
        input_tokens = sum(
            len(message.content.encode()) // BYTES_A_TOKEN + TOKENS_AN_IMAGE * len(message.images)
            for message in request.messages
        )
        writes = request.task in ("chat", "complete")
        output_tokens = min(request.max_tokens or TOKENS_A_REPLY, TOKENS_A_REPLY) if writes else 0
        price = model.price(input_tokens, output_tokens)
        usage = Usage(1, input_tokens, output_tokens, price and price * price_share)
        self._possible[model.name].add(usage)
        if certain:
            self._certain[model.name].add(usage)

    def to_dict(self) -> dict[str, Any]:
        certain, possible = Usage(), Usage()
        models = []
        for name, most in self._possible.items():
            certain.add(self._certain[name])
            possible.add(most)
            models.append({"name": name, **_figures(self._certain[name], most)})
        return {**_figures(certain, possible), "models": models, "assumed_reply_tokens": TOKENS_A_REPLY}


def _figures(certain: Usage, possible: Usage) -> dict[str, Any]:
    return {
        "calls": certain.calls,
        "input_tokens": certain.input_tokens,
        "output_tokens": certain.output_tokens,
        "cost": None if possible.cost is None else certain.cost,
        "most_calls": possible.calls,
        "most_cost": possible.cost,
    }
