"""The Messages API, which an eval's judge asks."""

from ant_cli.api.client import Api, Request
from ant_cli.values import JsonObject


async def create_message(api: Api, body: JsonObject) -> JsonObject:
    # It stores nothing, so unlike a create it may be sent again.
    return await api.call(Request("POST", "/v1/messages", json=body))
