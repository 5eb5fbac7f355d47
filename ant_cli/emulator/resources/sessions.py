"""Sessions. A record holds what the client set; status and usage come from what has been released."""

import re
from dataclasses import replace

from ..endpoints import Call, Endpoint, page_of, read_json
from ..errors import Refusal, invalid
from ..formats import new_id, to_micros
from ..store import Selection, Tables
from ..timeline import Position
from ..turns.player import resume_after_budget
from ..turns.simulation import THREADS, Simulation, inbox_of
from ..turns.state import Meter
from ..validators import Json, id_with, text
from . import playback
from .environments import ENVIRONMENT
from .files import FILES, copy_into, find_file, has_expired
from .kind import MAX_PAGE, Kind, differs
from .memories import MEMORY_STORE
from .references import Unusable, check_references, usable
from .session_inputs import (
    AGENT_CHANGE,
    AGENT_CHOICE,
    BUDGET,
    SESSION_DEFAULTS,
    SESSION_OPTIONS,
    changed_agent,
    check_egress,
    initial_events,
    resolved_agent,
    without_token,
)

STATUSES = ("idle", "rescheduling", "running", "terminated")
_MAX_MEMORY_STORES = 8
_UPLOADS = "/mnt/session/uploads"

SESSION = Kind(
    name="session",
    prefix="sesn",
    required={"agent": AGENT_CHOICE, "environment_id": id_with(ENVIRONMENT.prefix)},
    optional={**SESSION_OPTIONS, "initial_events": initial_events, "title": text()},
    defaults={**SESSION_DEFAULTS, "deployment_id": None, "title": None},
    deletes_children=(THREADS, FILES),
    receipt_repeats_id=False,
    parent=lambda session: session["agent"]["id"],
)
_CHANGES = replace(SESSION, required={}, optional={"agent": AGENT_CHANGE, "budget": BUDGET, "title": text()})


def start(call: Call, draft: Json) -> Json:
    """Check, store and begin a session. `draft` is what `SESSION.creation` gives."""
    tables, session = call.tables, dict(draft)
    events = session.pop("initial_events", [])
    session["agent"] = resolved_agent(tables, session["agent"])
    check_references(tables, session)
    environment = usable(tables, ENVIRONMENT, session["environment_id"], "environment_id")
    check_egress(session["agent"], environment)
    self_hosted = environment["config"]["type"] == "self_hosted"
    session["resources"] = _mounted(tables, session["id"], session["resources"], self_hosted=self_hosted)
    saved = SESSION.save(tables, session | {"primary_thread_id": new_id("sthr")})
    playback.begin(call, saved, events, self_hosted=self_hosted)
    return saved


def _mounted(tables: Tables, session_id: str, resources: list[Json], *, self_hosted: bool) -> list[Json]:
    if resources and self_hosted:
        problem = "resources: a self-hosted environment cannot mount any"
        raise Unusable(400, problem, "self_hosted_resources_unsupported_error")
    if sum(resource["type"] == "memory_store" for resource in resources) > _MAX_MEMORY_STORES:
        raise invalid("resources", f"must have at most {_MAX_MEMORY_STORES} memory stores")
    return [_mount(tables, session_id, each, f"resources[{index}]") for index, each in enumerate(resources)]


def _mount(tables: Tables, session_id: str, resource: Json, path: str) -> Json:
    if resource["type"] == "memory_store":
        store = usable(tables, MEMORY_STORE, resource["memory_store_id"], f"{path}.memory_store_id")
        folder = "-".join(re.findall(r"\w+", store["name"].lower())) or store["id"]
        copied = {"name": store["name"], "description": store["description"]}
        return {"access": "read_write", "mount_path": f"/mnt/memory/{folder}", **copied, **resource}
    common = {"id": new_id("sesrsc"), "created_at": tables.now, "updated_at": tables.now}
    if resource["type"] == "github_repository":
        folder = resource["url"].rstrip("/").rpartition("/")[2].removesuffix(".git")
        return common | {"mount_path": f"/workspace/{folder}"} | without_token(resource)
    file = find_file(tables, resource["file_id"])
    if file is None or has_expired(tables, file):
        raise Unusable(404, f"{path}.file_id: file not found, or expired", "file_not_found_error")
    copy = copy_into(tables, session_id, file)
    return common | {"mount_path": f"{_UPLOADS}/{file['id']}"} | resource | {"file_id": copy["id"]}


def find_open(call: Call) -> Json:
    session = SESSION.find_live(call)
    if _status(call.tables, session) == "terminated":
        raise Refusal(400, f"session {session['id']} has terminated")
    return session


def open_run(tables: Tables, session: Json) -> str | None:
    return tables.timeline.snapshot(session["id"], tables.now).body["open_run"] or None


def run_is_open(run_id: str) -> Refusal:
    return Refusal(400, f"workflow run {run_id} is open; ask the agent to stop it", "workflow_run_open")


def _status(tables: Tables, session: Json) -> str:
    if session["archived_at"]:
        return "terminated"
    return str(tables.timeline.snapshot(session["id"], tables.now).body["status"])


def _check_at_rest(tables: Tables, session: Json) -> None:
    if run_id := open_run(tables, session):
        raise run_is_open(run_id)
    if _status(tables, session) in ("running", "rescheduling"):
        raise Refusal(400, f"session {session['id']} is running; interrupt it or wait until it is idle")


def _present(tables: Tables, session: Json) -> Json:
    snapshot = tables.timeline.snapshot(session["id"], tables.now)
    status, meter = _status(tables, session), Meter(**snapshot.body["meter"])
    updated_at = max(session["updated_at"], snapshot.at)
    until = to_micros(updated_at if status == "terminated" else tables.now)
    return {name: value for name, value in session.items() if name != "primary_thread_id"} | {
        "status": status,
        "updated_at": updated_at,
        "usage": meter.usage(until, with_runtime=True),
        "stats": meter.stats(to_micros(session["created_at"]), until),
        "outcome_evaluations": tables.timeline.snapshot(inbox_of(session["id"]), tables.now).body["outcomes"],
    }


def _create(call: Call) -> Json:
    draft = SESSION.creation(new_id(SESSION.prefix), call.body, call.tables.now).after
    return _present(call.tables, start(call, draft))


def _listing(call: Call) -> Json:
    query, tables = call.query, call.tables
    since, until = call.period()
    selection = Selection(
        SESSION.name,
        parent=query.get("agent_id"),
        include_archived=call.flag("include_archived"),
        since=since,
        until=until,
        oldest_first=call.choice("order", "asc", "desc") == "asc",
    )
    version = call.number("agent_version") if "agent_id" in query else None
    statuses = call.choices("statuses", *STATUSES)

    def matches(session: Json) -> bool:
        stores = (resource.get("memory_store_id") for resource in session["resources"])
        return (
            version in (None, session["agent"]["version"])
            and query.get("deployment_id") in (None, session["deployment_id"])
            and query.get("memory_store_id") in (None, *stores)
            and (not statuses or _status(tables, session) in statuses)
        )

    page = call.two_way_page(selection, MAX_PAGE, matches)
    return page | {"data": [_present(tables, session) for session in page["data"]]}


def _retrieve(call: Call) -> Json:
    return _present(call.tables, SESSION.find(call))


def _update(call: Call) -> Json:
    tables, before = call.tables, find_open(call)
    revision = _CHANGES.revision(before, call.body)
    after = revision.after
    if change := revision.sent.get("agent"):
        _check_at_rest(tables, before)
        after = after | {"agent": changed_agent(tables, before["agent"], change)}
        if environment := tables.get(ENVIRONMENT.name, before["environment_id"]):
            check_egress(after["agent"], environment)
    else:
        after = after | {"agent": before["agent"]}
    if not differs(before, after):
        return _present(tables, before)
    with playback.resumed(call, before) as sim:
        _apply(sim, after)
    return _present(tables, SESSION.save(tables, after))


def _apply(sim: Simulation, after: Json) -> None:
    changes = {name: value for name, value in after.items() if value != sim.session[name]}
    if budget := changes.get("budget"):
        if sim.session["budget"] is None:
            raise invalid("budget", "can be added only when the session is created", "budget_create_only")
        if int(budget["max_list_cost"]["amount"]) <= sim.spent_cents:
            raise invalid("budget", "must be above what the session has spent", "budget_not_raised")
    if changes.get("metadata") == {}:
        del changes["metadata"]
    sim.session = after
    sim.announce("session.updated", **changes)
    if "budget" in changes:
        resume_after_budget(sim)


def _archive(call: Call) -> Json:
    _check_at_rest(call.tables, SESSION.find(call))
    return _present(call.tables, SESSION.archive(call))


def _delete(call: Call) -> Json:
    _check_at_rest(call.tables, SESSION.find(call))
    return SESSION.delete(call)


def _list_resources(call: Call) -> Json:
    session, start = SESSION.find(call), call.page_start()
    rows = [(Position("", index), resource) for index, resource in enumerate(session["resources"])]
    return page_of(rows[start.serial + 1 :] if start else rows, call.page_size(1000, default=1000))


def _retrieve_resource(call: Call) -> Json:
    resources: list[Json] = SESSION.find(call)["resources"]
    for resource in resources:
        if resource.get("id") == call.path["resource"]:
            return resource
    raise Refusal(404, f"session {call.path['id']} has no resource {call.path['resource']}")


ENDPOINTS = [
    Endpoint("POST", "/v1/sessions", _create, SESSION.beta, read_json),
    Endpoint("GET", "/v1/sessions", _listing, SESSION.beta, moves_clock=True),
    Endpoint("GET", "/v1/sessions/{id}", _retrieve, SESSION.beta, moves_clock=True),
    Endpoint("POST", "/v1/sessions/{id}", _update, SESSION.beta, read_json),
    Endpoint("DELETE", "/v1/sessions/{id}", _delete, SESSION.beta),
    Endpoint("POST", "/v1/sessions/{id}/archive", _archive, SESSION.beta),
    Endpoint("GET", "/v1/sessions/{id}/resources", _list_resources, SESSION.beta),
    Endpoint("GET", "/v1/sessions/{id}/resources/{resource}", _retrieve_resource, SESSION.beta),
]
