"""What a call costs, from the price list that ships inside genai-prices. Nothing is downloaded."""

import math
import time
from typing import Any

from bakeoff.models.spec import Price

_FRESH_FOR = 60.0  # seconds; some prices depend on the time of day


class PriceList:
    """Looks a model's rates up now and then: `calc_price` on every call would cost half a millisecond."""

    def __init__(
        self, model: str, provider: str | None, *, free: bool = False, given: Price | None = None
    ) -> None:
        """A price that the user has `given` takes the place of the list's."""
        self.given = given
        self._model = model
        self._provider = provider
        self._free = free if given is None else not (given.input or given.output)
        self._rates: Any = None
        self._expires = -math.inf

    def cost(
        self, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0
    ) -> float | None:
        """US dollars, or None if unknown. `input_tokens` includes both cache counts."""
        if self._free:
            return 0.0
        if time.monotonic() > self._expires:
            self._rates, self._expires = self._look_up(), time.monotonic() + _FRESH_FOR
        # A server that reports no usage has not made the call free.
        if self._rates is None or not (input_tokens or output_tokens):
            return None
        fresh = self._rate("input_mtok", input_tokens, 0.0)
        per_million = (
            max(0, input_tokens - cache_read - cache_write) * fresh
            + cache_read * self._rate("cache_read_mtok", input_tokens, fresh)
            + cache_write * self._rate("cache_write_mtok", input_tokens, fresh)
            + output_tokens * self._rate("output_mtok", input_tokens, 0.0)
        )
        return per_million / 1e6 + self._rate("requests_kcount", input_tokens, 0.0) / 1e3

    def _rate(self, name: str, input_tokens: int, default: float) -> float:
        rate = self._rates.get(name)
        if rate is None:
            return default
        if hasattr(rate, "tiers"):  # a long prompt moves the whole call to a dearer tier
            rate = next((tier.price for tier in reversed(rate.tiers) if input_tokens > tier.start), rate.base)
        return float(rate)

    def _look_up(self) -> Any:
        if self.given:
            return {"input_mtok": self.given.input, "output_mtok": self.given.output}
        from genai_prices import Usage, calc_price

        try:
            return vars(
                calc_price(Usage(input_tokens=1), self._model, provider_id=self._provider).model_price
            )
        except LookupError:
            return None
