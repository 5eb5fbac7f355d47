"""The Messages API, which an eval's judge asks, and its prices, which it never tells."""

from ant_cli.api.client import Api, Request
from ant_cli.values import JsonObject

# Dollars for a million tokens, in and out.
PRICES = {
    "claude-fable-5-2": (8, 40),
    "claude-opus-5-5": (4, 20),
    "claude-sonnet-5-5": (2, 10),
    "claude-haiku-4-5": (1, 5),
    "claude-haiku-5-5": (0.1, 0.5),
}
# Above this many input tokens, a model's prices are so many times as high.
_LONG_INPUT_RATES = {"claude-haiku-5-5": (100_000, 5)}
DEAREST_REGION, _REGION_RATE = "us", 1.1
# Nothing comes until the whole reply is written.
_REPLY_SECONDS = 600


def cents_for(model: str, input_tokens: int, output_tokens: int, region: object) -> float:
    """A model that is not listed counts as the dearest."""
    price_in, price_out = PRICES.get(model) or max(PRICES.values())
    threshold, long_rate = _LONG_INPUT_RATES.get(model, (0, 1))
    rate = (long_rate if input_tokens > threshold else 1) * (_REGION_RATE if region == DEAREST_REGION else 1)
    return (input_tokens * price_in + output_tokens * price_out) * rate / 10_000


async def create_message(api: Api, body: JsonObject) -> JsonObject:
    # It stores nothing, so unlike a create it may be sent again.
    return await api.call(Request("POST", "/v1/messages", json=body, read_seconds=_REPLY_SECONDS))


async def try_model(api: Api, model: str) -> None:
    """Counting tokens is free, and is refused for a model that does not exist."""
    body = {"model": model, "messages": [{"role": "user", "content": "Hello."}]}
    await api.call(Request("POST", "/v1/messages/count_tokens", json=body))
