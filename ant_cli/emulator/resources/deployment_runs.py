"""Running a deployment by hand, and the record of each attempt."""

from ..endpoints import Call, Endpoint
from ..errors import Refusal
from ..ids import new_id
from ..queries import choice, page_of, page_size, page_start, period
from ..tables import Selection
from ..validators import Json
from . import sessions, verbs
from .deployments import DEPLOYMENT
from .files import FILES
from .references import Unusable
from .session_inputs import check_prompts

_RUNS = "deployment_run"
_MAX_PAGE = 1000
_PASSED_ON = ("agent", "async_tools", "budget", "environment_id", "resources", "vault_ids")


def _run(call: Call) -> Json:
    deployment = verbs.find_live(DEPLOYMENT, call)
    run = {
        "id": new_id("drun"),
        "type": _RUNS,
        "deployment_id": deployment["id"],
        "agent": deployment["agent"],
        "trigger_context": {"type": "manual"},
        "created_at": call.tables.now,
        **_attempt(call, deployment),
    }
    call.tables.put(_RUNS, run["id"], run, parent=deployment["id"])
    return run


def _attempt(call: Call, deployment: Json) -> Json:
    session_id, events = new_id(sessions.SESSION.prefix), deployment["initial_events"]
    body = {name: deployment[name] for name in _PASSED_ON}
    try:
        check_prompts(events, "initial_events")
        draft = sessions.SESSION.creation(session_id, body, call.tables.now).after
        sessions.start(call, draft | {"deployment_id": deployment["id"], "initial_events": events})
    except Refusal as refusal:
        # This transaction will commit, so it would keep the copies made before a later file was missed.
        call.tables.delete_children(FILES, session_id)
        error_type = refusal.run_error if isinstance(refusal, Unusable) else "session_creation_rejected_error"
        return {"session_id": None, "error": {"type": error_type, "message": str(refusal)}}
    return {"session_id": session_id, "error": None}


def _listing(call: Call) -> Json:
    query = call.query
    since, until = period(query)
    has_error = choice(query, "has_error", "true", "false")
    trigger = choice(query, "trigger_type", "manual", "schedule")

    def matches(run: Json) -> bool:
        failed = "true" if run["error"] else "false"
        return has_error in (None, failed) and trigger in (None, run["trigger_context"]["type"])

    selection = Selection(_RUNS, parent=query.get("deployment_id"), since=since, until=until)
    rows = call.tables.scan(selection, page_start(query))
    return page_of((row for row in rows if matches(row[1])), page_size(query, _MAX_PAGE))


def _retrieve(call: Call) -> Json:
    run = call.tables.get(_RUNS, call.path["id"])
    if run is None:
        raise Refusal(404, f"deployment run {call.path['id']} not found")
    return run


ENDPOINTS = [
    Endpoint("POST", "/v1/deployments/{id}/run", _run, DEPLOYMENT.beta),
    Endpoint("GET", "/v1/deployment_runs", _listing, DEPLOYMENT.beta),
    Endpoint("GET", "/v1/deployment_runs/{id}", _retrieve, DEPLOYMENT.beta),
]
