"""What a call costs, from the price list that ships inside genai-prices. Nothing is downloaded."""


class PriceList:
    def __init__(self, model: str, provider: str | None, *, free: bool = False) -> None:
        self._model, self._provider, self._free = model, provider, free

    def cost(
        self, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0
    ) -> float | None:
        if self._free:
            return 0.0
        from genai_prices import Usage, calc_price

        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_write,
        )
        try:
            return float(calc_price(usage, self._model, provider_id=self._provider).total_price)
        except (LookupError, ValueError):
            return None
