"""What a client gives a session: events, mounted resources and a budget."""

from typing import Any

from ..errors import invalid
from ..turns.cues import check_cues, text_of
from ..validators import Json, array, boolean, id_with, integer, matching, one_of, record, tagged, text

_TEXT = record({"text": text(1)})
_FILE = record({"file_id": text(1)})
_SOURCES = {
    "base64": record({"data": text(1), "media_type": text(1)}),
    "file": _FILE,
    "url": record({"url": text(1)}),
}
_PLAIN_TEXT = record({"data": text(), "media_type": one_of("text/plain")})
# The SDK's request type also lists `redacted`, which the API returns but does not accept.
_BLOCKS = {
    "text": _TEXT,
    "image": record({"source": tagged(_SOURCES)}),
    "document": record(
        {"source": tagged({**_SOURCES, "text": _PLAIN_TEXT})}, {"context": text(), "title": text()}
    ),
}
_SEARCH_RESULT = record(
    {
        "citations": record({"enabled": boolean}),
        "content": array(tagged({"text": _TEXT})),
        "source": text(),
        "title": text(),
    }
)
_RUBRIC = tagged({"file": _FILE, "text": record({"content": text(1, 262_144)})})
_PROMPTS = {
    "user.message": record({"content": array(tagged(_BLOCKS), 1)}),
    "user.define_outcome": record(
        {"description": text(1), "rubric": _RUBRIC}, {"max_iterations": integer(1, 20)}
    ),
}
_SYSTEM = {"system.message": record({"content": array(tagged({"text": _TEXT}), 1)})}
# On an answer, the SDK no longer sends this, but older clients do.
_THREAD = {"session_thread_id": id_with("sthr")}
_RESULT = {
    "content": array(tagged({**_BLOCKS, "search_result": _SEARCH_RESULT})),
    "is_error": boolean,
    **_THREAD,
}
_RESULTS = {
    "user.custom_tool_result": record({"custom_tool_use_id": text(1)}, _RESULT),
    "user.tool_result": record({"tool_use_id": text(1)}, _RESULT),
}
_CONTROLS = {
    "user.interrupt": record(optional=_THREAD),
    "user.tool_confirmation": record(
        {"tool_use_id": text(1), "result": one_of("allow", "deny")}, {"deny_message": text(), **_THREAD}
    ),
}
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
_CENTS = matching("[1-9][0-9]{0,17}", 'a string of whole cents above zero, such as "750"')

RESOURCES = array(_RESOURCE, most=500)
BUDGET = tagged({"limit": record({"max_list_cost": record({"amount": _CENTS, "currency": one_of("USD")})})})


def deployment_events(value: Any, path: str) -> list[Json]:
    events: list[Json] = array(tagged(_PROMPTS | _SYSTEM), 1, 50)(value, path)
    _check_system_message(events, path, "user.message")
    return events


def initial_events(value: Any, path: str) -> list[Json]:
    events: list[Json] = array(tagged(_PROMPTS), most=50)(value, path)
    if sum(event["type"] == "user.define_outcome" for event in events) > 1:
        raise invalid(path, "must have at most one user.define_outcome")
    check_prompts(events, path)
    return events


def sent_events(value: Any, path: str) -> list[Json]:
    events: list[Json] = array(tagged(_PROMPTS | _SYSTEM | _RESULTS | _CONTROLS), 1)(value, path)
    _check_system_message(events, path, "user.message", *_RESULTS)
    for index, event in enumerate(events):
        if "deny_message" in event and event["result"] != "deny":
            raise invalid(f"{path}[{index}].deny_message", "is allowed only when result is deny")
    check_prompts(events, path)
    return events


def check_prompts(events: list[Json], path: str) -> None:
    for index, event in enumerate(events):
        if event["type"] in _PROMPTS:
            check_cues(text_of(event), f"{path}[{index}]")


def without_token(resource: Json) -> Json:
    return {name: value for name, value in resource.items() if name != "authorization_token"}


def _check_system_message(events: list[Json], path: str, *may_follow: str) -> None:
    types = [event["type"] for event in events]
    if "system.message" in types:
        index = types.index("system.message")
        if index != len(types) - 1 or index == 0 or types[index - 1] not in may_follow:
            problem = f"a system.message must come last, right after a {' or '.join(may_follow)}"
            raise invalid(f"{path}[{index}]", problem)
