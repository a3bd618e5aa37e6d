import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers

from bakeoff.models.providers.prices import PriceList


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "google", "groq", "together"])
def test_every_listed_model_costs_what_genai_prices_says(provider):
    [listed] = [each for each in providers if each.id == provider]
    names = [model.id for model in listed.models if model.is_match(model.id.lower())]
    assert names
    for name in names:
        prices = PriceList(name, provider)
        for total, out, read, written in [(1200, 300, 0, 0), (400_000, 900, 50_000, 7000)]:
            usage = Usage(
                input_tokens=total, output_tokens=out, cache_read_tokens=read, cache_write_tokens=written
            )
            expected = float(calc_price(usage, name, provider_id=provider).total_price)
            assert prices.cost(total, out, read, written) == pytest.approx(expected), name


def test_an_unknown_price_or_unreported_usage_is_not_zero():
    assert PriceList("no-such-model", "openai").cost(10, 10) is None
    assert PriceList("gpt-6-luna", "openai").cost(0, 0) is None
