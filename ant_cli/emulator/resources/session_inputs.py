"""What a session is started with: first events, mounted resources and a budget."""

from typing import Any

from ..errors import invalid
from ..shapes import Json, array, id_with, integer, matching, one_of, record, tagged, text

_TEXT = record({"text": text(1)})
_FILE = record({"file_id": text(1)})
_SOURCES = {
    "base64": record({"data": text(1), "media_type": text(1)}),
    "file": _FILE,
    "url": record({"url": text(1)}),
}
_PLAIN_TEXT = record({"data": text(), "media_type": one_of("text/plain")})
# The SDK's request type also lists `redacted`, which the API returns but does not accept.
_CONTENT = tagged(
    {
        "text": _TEXT,
        "image": record({"source": tagged(_SOURCES)}),
        "document": record(
            {"source": tagged({**_SOURCES, "text": _PLAIN_TEXT})}, {"context": text(), "title": text()}
        ),
    }
)
_RUBRIC = tagged({"file": _FILE, "text": record({"content": text(1, 262_144)})})
_EVENT = tagged(
    {
        "user.message": record({"content": array(_CONTENT, 1)}),
        "user.define_outcome": record(
            {"description": text(1), "rubric": _RUBRIC}, {"max_iterations": integer(1, 20)}
        ),
        "system.message": record({"content": array(tagged({"text": _TEXT}), 1)}),
    }
)
_CHECKOUT = tagged({"branch": record({"name": text(1)}), "commit": record({"sha": text(1)})})
_RESOURCE = tagged(
    {
        "file": record({"file_id": text(1)}, {"mount_path": text(1)}),
        "github_repository": record(
            {"url": text(1)}, {"authorization_token": text(), "checkout": _CHECKOUT, "mount_path": text(1)}
        ),
        "memory_store": record(
            {"memory_store_id": id_with("memstore")},
            {"access": one_of("read_only", "read_write"), "instructions": text(most=4096)},
        ),
    }
)
_CENTS = matching("[1-9][0-9]*", 'a string of whole cents above zero, such as "750"')

RESOURCES = array(_RESOURCE, most=500)
BUDGET = tagged({"limit": record({"max_list_cost": record({"amount": _CENTS, "currency": one_of("USD")})})})


def initial_events(value: Any, path: str) -> list[Json]:
    events: list[Json] = array(_EVENT, 1, 50)(value, path)
    types = [event["type"] for event in events]
    if "system.message" in types:
        index = types.index("system.message")
        if index != len(types) - 1 or types[-2:-1] != ["user.message"]:
            raise invalid(f"{path}[{index}]", "a system.message must come last, right after a user.message")
    return events


def without_token(resource: Json) -> Json:
    return {name: value for name, value in resource.items() if name != "authorization_token"}
