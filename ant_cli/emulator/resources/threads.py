"""A session's threads."""

from ..endpoints import Call, Endpoint
from ..errors import Refusal
from ..queries import choices, page_of, page_size, page_start
from ..tables import Selection, Tables
from ..timestamps import SECOND, to_micros
from ..turns.inputs import archive_thread
from ..turns.meter import Meter
from ..turns.stage import THREADS
from ..validators import Json
from . import playback, verbs
from .sessions import SESSION, STATUSES, find_open, open_run, run_is_open

_MAX_PAGE = 1000


def find_thread(call: Call) -> Json:
    thread = call.tables.get(THREADS, call.path["thread"])
    if thread is None or thread["session_id"] != call.path["id"] or thread["created_at"] > call.tables.now:
        raise Refusal(404, f"session {call.path['id']} has no thread {call.path['thread']}")
    return thread


def _present(tables: Tables, thread: Json) -> Json:
    updated_at, _, standing = tables.timeline.snapshot(thread["id"], tables.now)
    meter, until = Meter(**standing["meter"]), to_micros(standing["archived_at"] or tables.now)
    stats = {
        "active_seconds": meter.summed_seconds(until),
        "duration_seconds": (until - to_micros(thread["created_at"])) / SECOND,
        "startup_seconds": 0,
    }
    return thread | {
        "status": standing["status"],
        "updated_at": updated_at,
        "archived_at": standing["archived_at"],
        "stats": stats if standing["has_idled"] or standing["status"] != "idle" else None,
        "usage": meter.usage(until, with_runtime=False) if standing["has_idled"] else None,
    }


def _listing(call: Call) -> Json:
    tables, statuses = call.tables, choices(call.query, "statuses", *STATUSES) or STATUSES
    selection = Selection(THREADS, verbs.find(SESSION, call)["id"], until=tables.now, oldest_first=True)
    rows = (
        (place, _present(tables, thread)) for place, thread in tables.scan(selection, page_start(call.query))
    )
    size = page_size(call.query, _MAX_PAGE, default=_MAX_PAGE)
    return page_of((row for row in rows if row[1]["status"] in statuses), size)


def _retrieve(call: Call) -> Json:
    return _present(call.tables, find_thread(call))


def _archive(call: Call) -> Json:
    session, thread = find_open(call), find_thread(call)
    if (run_id := thread["workflow_run_id"]) and run_id == open_run(call.tables, session):
        raise run_is_open(run_id)
    with playback.resumed(call, session) as stage:
        if live := stage.state.threads.get(thread["id"]):
            archive_thread(stage, live)
    return _present(call.tables, thread)


ENDPOINTS = [
    Endpoint("GET", "/v1/sessions/{id}/threads", _listing, SESSION.beta, timed=True),
    Endpoint("GET", "/v1/sessions/{id}/threads/{thread}", _retrieve, SESSION.beta, timed=True),
    Endpoint("POST", "/v1/sessions/{id}/threads/{thread}/archive", _archive, SESSION.beta),
]
