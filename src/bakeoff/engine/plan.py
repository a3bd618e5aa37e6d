"""What a dry run expects to pay, from the requests that it would have sent."""

from collections import defaultdict
from dataclasses import asdict

from bakeoff.core import Usage
from bakeoff.core.spending import DryRun, Forecast, ModelForecast
from bakeoff.models.base import Model, Request

BYTES_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1000
TOKENS_PER_REPLY = 400


class Plan:
    def __init__(self) -> None:
        self._certain: defaultdict[str, Usage] = defaultdict(Usage)
        self._possible: defaultdict[str, Usage] = defaultdict(Usage)

    def add(self, model: Model, request: Request, price_share: float, *, certain: bool) -> None:
        input_tokens = sum(
            len(message.content.encode()) // BYTES_PER_TOKEN + TOKENS_PER_IMAGE * len(message.images)
            for message in request.messages
        )
        writes = request.task in ("chat", "complete")
        output_tokens = min(request.max_tokens or TOKENS_PER_REPLY, TOKENS_PER_REPLY) if writes else 0
        price = model.price(input_tokens, output_tokens)
        usage = Usage(1, input_tokens, output_tokens, price and price * price_share)
        self._possible[model.name].add(usage)
        if certain:
            self._certain[model.name].add(usage)

    def forecast(self) -> DryRun:
        certain, possible = Usage(), Usage()
        models = []
        for name, most in self._possible.items():
            certain.add(self._certain[name])
            possible.add(most)
            models.append(ModelForecast(**asdict(_forecast(self._certain[name], most)), name=name))
        whole = asdict(_forecast(certain, possible))
        return DryRun(**whole, models=tuple(models), assumed_reply_tokens=TOKENS_PER_REPLY)


def _forecast(certain: Usage, possible: Usage) -> Forecast:
    cost = None if possible.cost is None else certain.cost
    return Forecast(
        certain.calls, certain.input_tokens, certain.output_tokens, cost, possible.calls, possible.cost
    )
