"""A session's events, and each thread's: sending, history and streams."""

import heapq
import json
from collections.abc import Iterable
from dataclasses import replace

from ..bodies import read_json
from ..endpoints import Call, Endpoint, Subscription
from ..errors import invalid
from ..queries import Row, choice, choices, page_of, page_size, page_start, period
from ..timeline import QUEUED, Log, Position
from ..turns.inputs import receive
from ..turns.stage import inbox_of
from ..validators import Json, record
from . import playback, verbs
from .session_inputs import sent_events
from .sessions import SESSION, find_open
from .threads import find_thread

_MAX_PAGE = 1000
_AFTER_ANY_TIME = "~"
_SEND = record({"events": sent_events})
_STATUSES = ("idle", "rescheduled", "running", "terminated")
_NAMES = {
    "agent": (
        *("custom_tool_use", "mcp_tool_result", "mcp_tool_use", "tool_result", "tool_use"),
        *(
            "message",
            "thinking",
            "thread_context_compacted",
            "thread_message_received",
            "thread_message_sent",
        ),
    ),
    "session": (
        *("error", "thread_created", "updated", "usage"),
        *(f"{scope}status_{status}" for scope in ("", "thread_") for status in _STATUSES),
    ),
    "span": (
        *("model_request_end", "model_request_start"),
        *("outcome_evaluation_end", "outcome_evaluation_ongoing", "outcome_evaluation_start"),
    ),
    "system": ("message",),
    "user": (
        "custom_tool_result",
        "define_outcome",
        "interrupt",
        "message",
        "tool_confirmation",
        "tool_result",
    ),
    "workflow_run": (
        *("created", "error", "phase_ended", "phase_started"),
        *("status_ended", "status_idle", "status_running"),
    ),
}
_TYPES = [f"{source}.{name}" for source, names in _NAMES.items() for name in names]


def _send(call: Call) -> Json:
    session = find_open(call)
    events = _SEND(call.body, "")["events"]
    with playback.resumed(call, session) as stage:
        return {"data": receive(stage, events)}


def _session_history(call: Call) -> Json:
    session, now = verbs.find(SESSION, call), call.tables.now
    since, until = period(call.query)
    newest_first = choice(call.query, "order", "asc", "desc") == "desc"
    log = Log(session["primary_thread_id"], min(until or now, now), since or "", newest_first=newest_first)
    # The bounds go by `processed_at`, which a queued event does not have.
    queued = [] if since or until else _queued(call)
    return _page(call, log, queued, choices(call.query, "types", *_TYPES))


def _thread_history(call: Call) -> Json:
    thread = find_thread(call)
    for name in call.query:
        if name.partition("[")[0] in ("created_at", "order", "types"):
            raise invalid(name, "a thread's events take only limit and page")
    queued = [] if thread["parent_thread_id"] else _queued(call)
    return _page(call, Log(thread["id"], call.tables.now), queued, types=set())


def _queued(call: Call) -> list[Row]:
    inbox = call.tables.timeline.snapshot(inbox_of(call.path["id"]), call.tables.now).body
    return [(Position(_AFTER_ANY_TIME, serial), event) for serial, event in inbox["queue"]]


def _page(call: Call, log: Log, queued: list[Row], types: set[str]) -> Json:
    size, start = page_size(call.query, _MAX_PAGE), page_start(call.query)

    def stored(selected: Log) -> Iterable[Row]:
        return (
            (place, json.loads(text)) for place, text in call.tables.timeline.scan(selected, size + 1, start)
        )

    def is_wanted(place: Position, event: Json) -> bool:
        is_ahead = start is None or (place < start if log.newest_first else place > start)
        return is_ahead and (not types or event["type"] in types)

    # A scan for each type, so that rare events are found without reading the common ones between them.
    scans = [stored(replace(log, type=each)) for each in types] or [stored(log)]
    waiting = [row for row in (queued[::-1] if log.newest_first else queued) if is_wanted(*row)]
    return page_of(heapq.merge(*scans, waiting, key=lambda row: row[0], reverse=log.newest_first), size)


def _session_stream(call: Call) -> Subscription:
    return _subscription(call, verbs.find(SESSION, call)["primary_thread_id"])


def _thread_stream(call: Call) -> Subscription:
    return _subscription(call, find_thread(call)["id"])


def _subscription(call: Call, thread_id: str) -> Subscription:
    previews = choices(call.query, "event_deltas", "agent.message", "agent.thinking")
    return Subscription(call.path["id"], thread_id, call.tables.now, (QUEUED, *previews))


_SESSION, _THREAD = "/v1/sessions/{id}", "/v1/sessions/{id}/threads/{thread}"

ENDPOINTS = [
    Endpoint("POST", f"{_SESSION}/events", _send, SESSION.beta, read_json),
    Endpoint("GET", f"{_SESSION}/events", _session_history, SESSION.beta, timed=True),
    Endpoint("GET", f"{_SESSION}/events/stream", _session_stream, SESSION.beta, timed=True),
    Endpoint("GET", f"{_THREAD}/events", _thread_history, SESSION.beta, timed=True),
    Endpoint("GET", f"{_THREAD}/stream", _thread_stream, SESSION.beta, timed=True),
]
