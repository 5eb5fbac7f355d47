"""A session's threads and their logs of events: sending, history and streams."""

import json
from dataclasses import replace

from starlette.responses import Response

from ..endpoints import Call, Endpoint, Row, Subscription, page_of, read_json
from ..errors import Refusal, invalid
from ..formats import to_micros
from ..store import Selection, Tables
from ..timeline import QUEUED, EventQuery, Position
from ..turns.player import archive_thread, receive
from ..turns.simulation import THREADS, inbox_of
from ..turns.state import Meter
from ..validators import Json, record
from . import playback
from .session_inputs import sent_events
from .sessions import SESSION, STATUSES, find_open, open_run, run_is_open

_MAX_PAGE = 1000
_AFTER_ANY_TIME = "~"
_SEND = record({"events": sent_events})
_STATUS_WORDS = "idle rescheduled running terminated"
_NAMES_BY_PREFIX = {
    "agent.": "custom_tool_use mcp_tool_result mcp_tool_use message thinking tool_result tool_use",
    "agent.thread_": "context_compacted message_received message_sent",
    "session.": "error thread_created updated usage",
    "session.status_": _STATUS_WORDS,
    "session.thread_status_": _STATUS_WORDS,
    "span.model_request_": "end start",
    "span.outcome_evaluation_": "end ongoing start",
    "system.": "message",
    "user.": "custom_tool_result define_outcome interrupt message tool_confirmation tool_result",
    "workflow_run.": "created error phase_ended phase_started status_ended status_idle status_running",
}
_TYPES = [prefix + name for prefix, names in _NAMES_BY_PREFIX.items() for name in names.split()]


def _find_thread(call: Call) -> Json:
    thread = call.tables.get(THREADS, call.path["thread"])
    if thread is None or thread["session_id"] != call.path["id"] or thread["created_at"] > call.tables.now:
        raise Refusal(404, f"session {call.path['id']} has no thread {call.path['thread']}")
    return thread


def _present_thread(tables: Tables, thread: Json) -> Json:
    updated_at, _, standing = tables.timeline.snapshot(thread["id"], tables.now)
    meter, until = Meter(**standing["meter"]), to_micros(standing["archived_at"] or tables.now)
    stats = meter.stats(to_micros(thread["created_at"]), until) | {"startup_seconds": 0}
    return thread | {
        "status": standing["status"],
        "updated_at": updated_at,
        "archived_at": standing["archived_at"],
        "stats": stats if standing["has_idled"] or standing["status"] != "idle" else None,
        "usage": meter.usage(until, with_runtime=False) if standing["has_idled"] else None,
    }


def _list_threads(call: Call) -> Json:
    tables, statuses = call.tables, call.choices("statuses", *STATUSES) or STATUSES
    selection = Selection(THREADS, SESSION.find(call)["id"], until=tables.now, oldest_first=True)
    rows = (
        (place, _present_thread(tables, thread))
        for place, thread in tables.scan(selection, call.page_start())
    )
    size = call.page_size(_MAX_PAGE, default=_MAX_PAGE)
    return page_of((row for row in rows if row[1]["status"] in statuses), size)


def _retrieve_thread(call: Call) -> Json:
    return _present_thread(call.tables, _find_thread(call))


def _archive_thread(call: Call) -> Json:
    session, thread = find_open(call), _find_thread(call)
    if (run_id := thread["workflow_run_id"]) and run_id == open_run(call.tables, session):
        raise run_is_open(run_id)
    with playback.resumed(call, session) as sim:
        if live := sim.state.threads.get(thread["id"]):
            archive_thread(sim, live)
    return _present_thread(call.tables, thread)


def _send(call: Call) -> Json:
    session = find_open(call)
    events = _SEND(call.body, "")["events"]
    with playback.resumed(call, session) as sim:
        return {"data": receive(sim, events)}


def _session_history(call: Call) -> Response:
    session, now = SESSION.find(call), call.tables.now
    since, until = call.period()
    newest_first = call.choice("order", "asc", "desc") == "desc"
    log = EventQuery(
        session["primary_thread_id"], min(until or now, now), since or "", newest_first=newest_first
    )
    # The bounds go by `processed_at`, which a queued event does not have.
    queued = [] if since or until else _queued(call)
    return _page(call, log, queued, call.choices("types", *_TYPES))


def _thread_history(call: Call) -> Response:
    thread = _find_thread(call)
    for name in call.query:
        if name.partition("[")[0] in ("created_at", "order", "types"):
            raise invalid(name, "a thread's events take only limit and page")
    queued = [] if thread["parent_thread_id"] else _queued(call)
    return _page(call, EventQuery(thread["id"], call.tables.now), queued, types=set())


def _queued(call: Call) -> list[Row]:
    inbox = call.tables.timeline.snapshot(inbox_of(call.path["id"]), call.tables.now).body
    return [(Position(_AFTER_ANY_TIME, serial), event) for serial, event in inbox["queue"]]


def _page(call: Call, log: EventQuery, queued: list[Row], types: set[str]) -> Response:
    """Events go out as the text that they are stored as. Parsing it was most of the work."""
    size, start = call.page_size(_MAX_PAGE), call.page_start()

    def is_wanted(place: Position, event: Json) -> bool:
        is_ahead = start is None or (place < start if log.newest_first else place > start)
        return is_ahead and (not types or event["type"] in types)

    # A scan for each type, so that rare events are found without reading the common ones between them.
    selections = [replace(log, type=each) for each in types] or [log]
    rows = [row for each in selections for row in call.tables.timeline.scan(each, size + 1, start)]
    rows += [(place, json.dumps(event)) for place, event in queued if is_wanted(place, event)]
    page = page_of(sorted(rows, reverse=log.newest_first), size, str)
    text = f'{{"data": [{", ".join(page["data"])}], "next_page": {json.dumps(page["next_page"])}}}'
    return Response(text, media_type="application/json")


def _session_stream(call: Call) -> Subscription:
    return _subscription(call, SESSION.find(call)["primary_thread_id"])


def _thread_stream(call: Call) -> Subscription:
    return _subscription(call, _find_thread(call)["id"])


def _subscription(call: Call, thread_id: str) -> Subscription:
    previews = call.choices("event_deltas", "agent.message", "agent.thinking")
    return Subscription(call.path["id"], thread_id, call.tables.now, (QUEUED, *previews))


_SESSION, _THREAD = "/v1/sessions/{id}", "/v1/sessions/{id}/threads/{thread}"

ENDPOINTS = [
    Endpoint("GET", f"{_SESSION}/threads", _list_threads, SESSION.beta, moves_clock=True),
    Endpoint("GET", _THREAD, _retrieve_thread, SESSION.beta, moves_clock=True),
    Endpoint("POST", f"{_THREAD}/archive", _archive_thread, SESSION.beta),
    Endpoint("POST", f"{_SESSION}/events", _send, SESSION.beta, read_json),
    Endpoint("GET", f"{_SESSION}/events", _session_history, SESSION.beta, moves_clock=True),
    Endpoint("GET", f"{_SESSION}/events/stream", _session_stream, SESSION.beta, moves_clock=True),
    Endpoint("GET", f"{_THREAD}/events", _thread_history, SESSION.beta, moves_clock=True),
    Endpoint("GET", f"{_THREAD}/stream", _thread_stream, SESSION.beta, moves_clock=True),
]
